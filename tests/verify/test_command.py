"""`kgen test` itself. One case, or a pinned layout, keeps the compiling short."""

import re
import shlex
from xml.etree import ElementTree

import pytest

from kgen.runtime.backends import choose

SPEC = "dtypes: {T: [f16, f32]}\ninputs: {x: T}\noutputs: {y: T}\ncompute: y = x + 1\n"
PINNED = SPEC + "layout: {shape: [8]}\n"
CASE = ("--case", "dense:9:special:T=f32")


def test_statuses_and_junit(kgen, write, tmp_path):
    write(PINNED, "good")
    write(PINNED + "reference: y = x - 1", "wrong")
    write("inputs: {x: f32}\noutputs: {y: f32}\ncuda: '*y = *x;'", "unexplained")
    write("inputs: [", "broken")
    output = kgen("test", "--jobs", 2, "--dtype", "f32", "--junit", "reports/all.xml", status=2)
    assert "on the cpu back end" in output
    assert "1 passed, 1 failed, 2 could not be tested" in output
    assert "add 'reference:'" in output

    suite = ElementTree.parse(tmp_path / "reports" / "all.xml").find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "errors")] == ["4", "1", "2"]
    assert "replay  kgen test" in suite.find("testcase[@name='wrong']/failure").text


def test_a_replay_survives_the_shell_and_a_file_of_several(kgen, write):
    path = write(f"name: a\n{PINNED}---\nname: b\n{PINNED}reference: y = x", "it's $two")
    output = kgen("test", path, "--dtype", "f32", status=1)
    replayed = kgen(*shlex.split(re.search(r"replay  kgen (.*)", output)[1]), status=1)
    assert "0 passed, 1 failed" in replayed


def test_generated_files_are_tested_unless_stale(kgen, write):
    write(SPEC)
    kgen("build", "-o", "out", "--dtype", "f32")
    assert "(out/op.cu)" in kgen("test", "-o", "out", "--dtype", "f32", *CASE)
    write(SPEC.replace("+ 1", "+ 2"))  # which leaves the manifest as it was
    assert "out/op.cu is stale" in kgen("test", "-o", "out", "--dtype", "f32", *CASE)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("addd",), "did you mean 'add'"),
        (("add", "sub", *CASE), "--case is for one op"),
        (("add", "--case", "dense:9:special:T=f31"), "one that it has is dense:9:special:T="),
        (("add", "--name", "sub"), "no spec named 'sub'"),
        (("add", "-o", "nowhere"), "does not exist"),
        (("add", "--seed", "-1"), "--seed"),
    ],
)
def test_bad_usage(kgen, arguments, message):
    assert message in kgen("test", *arguments, status=2)


def test_a_missing_back_end_is_not_replaced_by_another(kgen):
    if choose.has_gpu():
        pytest.skip("needs a machine with no GPU")
    assert "needs an NVIDIA GPU" in kgen("test", "add", "--backend", "cuda", status=2)


@pytest.mark.gpu
@pytest.mark.parametrize("backend", ["cuda", "pycuda"])
def test_on_a_gpu(kgen, backend):
    output = kgen("test", "elu", "adam", "eye", "--backend", backend, "--jobs", 3)
    assert f"3 passed, 0 failed, on {backend}" in output
