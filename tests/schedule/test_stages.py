"""How formulas are cut into stages, and what is left for the kernel to check."""

import pytest
import yaml

from kgen import limits
from kgen.errors import SpecError
from kgen.ir.forms import forms_of
from kgen.manifest import Line
from kgen.schedule.stages import plan_stages
from kgen.spec.library import Library

ROW = "T[..., n]"


@pytest.fixture
def plan(tmp_path):
    def make(compute, **keys):
        keys = {"inputs": {"x": ROW}, "outputs": {"y": ROW}, "scalars": {"k": 1}} | keys
        path = tmp_path / "op.yaml"
        path.write_text(yaml.safe_dump({k: v for k, v in keys.items() if v} | {"compute": compute}))
        library = Library()
        (spec,) = library.read(path)
        return plan_stages(spec, forms_of(spec, library)[0].program)

    return make


def operations(stage):
    return {stage.program.nodes[index].op for index in stage.order}


@pytest.mark.parametrize(
    ("position", "line"),
    [
        ("size(n) - 1 - n", Line("size(n) - 1", {"n": "-1"})),
        ("k * (n + 2)", Line("k * 2", {"n": "k"})),
        ("0", Line("0")),
    ],
)
def test_a_linear_position_becomes_strides(plan, position, line):
    (stage,) = plan(f"y = x.at(n={position})").stages
    assert not stage.is_indexed
    assert stage.tensors[0].view.mapped == {"n": line}
    assert [found.axis for found in stage.ranges] == ["n"]


@pytest.mark.parametrize(
    "position", ["n // k", "(n + k) % size(n)", "clamp(n * n, 0, size(n) - 1)", "minimum(n, 3)"]
)
def test_the_host_checks_what_it_can(plan, position):
    (stage,) = plan(f"y = x.at(n={position})").stages
    assert not stage.checks
    assert not operations(stage) & {"inside", "check"}
    assert stage.ranges


@pytest.mark.parametrize("position", ["n ^ 1", "n * n - n", "n - n // 2 * 2 + k"])
def test_the_kernel_checks_the_rest(plan, position):
    (stage,) = plan(f"y = x.at(n={position})").stages
    assert (stage.checks, stage.ranges) == (("n",), ())


def test_a_reduction_that_threads_would_repeat_gets_a_stage(plan):
    keys = {"axes": {"r": 3}, "outputs": {"y": "T[..., n]"}}
    repeated = plan("y = x - max(sum(x.at(n=n + r, outside=0), over=r), over=n)", **keys)
    own = plan("y = x - sum(x.at(n=n + r, outside=0), over=r)", **keys)
    assert (len(repeated.stages), len(repeated.workspaces)) == (2, 1)
    assert (len(own.stages), len(own.workspaces)) == (1, 0)


@pytest.mark.parametrize(
    ("formula", "copies"),
    [
        ("x = x * 2", []),
        ("x = x - max(x, over=n)", []),
        ("x.put(1, n=k)", []),
        ("x.put(x.at(n=0), n=k)", []),
        ("x = x.at(n=n + k, outside=wrap)", ["old_x"]),
    ],
)
def test_an_update_is_copied_only_if_it_must_be(plan, formula, copies):
    workspaces = plan(formula, inputs=None, outputs=None, updates={"x": ROW}).workspaces
    assert [w.name for w in workspaces if "n" in w.axes] == copies


def test_what_reads_an_update_runs_before_what_changes_it(plan):
    keys = {"inputs": None, "updates": {"x": ROW}, "outputs": {"y": "T[...]"}}
    made = plan("y = x.at(n=0)\nx = x + 1", **keys)
    assert [stage.written for stage in made.stages] == [("y",), ("x",)]
    assert not made.workspaces


def test_a_repeated_stencil_grows_by_stages_not_by_doubling(plan):
    step = "  y = y.at(n=n - 1, outside=0) + y.at(n=n + 1, outside=0)"
    stages = plan(f"y = x\nfor _ in range(20):\n{step}").stages
    assert len(stages) == 10
    assert max(len(stage.order) for stage in stages) < 100


def test_a_long_chain_needs_no_deep_stack(plan):
    (stage,) = plan("y = x\nfor i in range(9000):\n  y = y * y + i\ny = y.at(n=n // 2)").stages
    assert len(stage.order) > 18_000


def test_the_limit_on_steps_that_move_data(plan):
    def repeated(count):
        return plan(f"y = x\nfor i in range({count}):\n  y = i - max(y, over=n) + y")

    assert len(repeated(limits.MOVEMENT_DEPTH).stages) == 1
    with pytest.raises(SpecError, match=f"more than {limits.MOVEMENT_DEPTH} "):
        repeated(limits.MOVEMENT_DEPTH + 1)
