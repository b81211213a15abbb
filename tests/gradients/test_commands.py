"""`--grad` on the command line."""

from kgen.ir.gradients import pointwise

PLAIN = "inputs: {x: f32}\noutputs: {y: f32}\ncompute: y = sin(x)"
IN_C = "inputs: {x: f32}\noutputs: {y: f32}\ncuda: '*y = *x;'"


def test_build_writes_a_backward_and_test_checks_that_file(command, write, tmp_path):
    write(PLAIN)
    command("build", "--grad")
    written = {path.name for path in (tmp_path / "generated").glob("op_backward*")}
    assert written == {f"op_backward{end}" for end in (".cu", ".py", ".h", "_launch.cu")}
    command("build", "--grad", "--check")
    passed = command("test", "--grad", "--quick", "--backend", "cpu").output
    assert "ok    op_backward" in passed
    assert "(generated/op_backward.cu)" in passed

    source = tmp_path / "generated" / "op_backward.cu"
    source.write_text(source.read_text().replace("kg::cos", "kg::sin"))
    failed = command("test", "--grad", "--quick", "--backend", "cpu", status=1).output
    assert "replay  kgen test specs/op.yaml --grad" in failed


def test_a_wrong_derivative_fails_its_case(write, monkeypatch):
    from kgen.verify.session import Session
    from kgen.verify.worker import Job

    monkeypatch.setitem(pointwise._SHARES, "sin", ("-g * cos(a)",))
    session = Session()
    agenda = session.plan(Job(write(PLAIN), "op", {}, "cpu", quick=True, grad=True))
    session.compile()
    assert any("is not the gradient" in (session.check(case) or "") for case in agenda.cases)


def test_an_op_with_no_gradient_is_an_error_if_it_is_named(command, write, tmp_path):
    write(PLAIN)
    path = write(IN_C, "raw")
    for name in "build", "test", "explain":
        assert "raw.yaml:3:" in command(name, path, "--grad", status=2).output
    assert not (tmp_path / "generated").exists()
    assert "gives no floats" in command("build", "argmax", "--grad", status=2).output

    assert "No gradient for raw: " in command("build", "--grad").output
    built = {path.stem for path in (tmp_path / "generated").glob("*.py")}
    assert built == {"op", "op_backward", "raw"}


def test_a_backward_does_not_overwrite_an_op_of_that_name(command, write):
    write(PLAIN)
    write(PLAIN, "op_backward")
    assert "also the name of the backward of 'op'" in command("build", "--grad", status=2).output


def test_a_softmax_and_a_loss_take_one_kernel_each(command):
    for name in "softmax", "cross_entropy", "swiglu":
        assert "workspace" not in command("explain", name, "--grad").output
