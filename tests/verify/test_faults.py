"""Faults are planted in kernels, and the default cases must find each one."""

import re
import shlex

import pytest

from kgen.verify.case import parse_case
from kgen.verify.layouts import element_count

PRODUCT = """
    dtypes: {T: [f32]}
    inputs: {x: T, z: T}
    outputs: {y: T}
    compute: y = x * z
"""
TAIL = "if (first < count % Vec) {"


def replacing(old, new):
    def edit(text):
        assert old in text
        return text.replace(old, new)

    return edit


def after_the_result(statement):
    def edit(text):
        edited, count = re.subn(r"\by_out = [^;]*;", rf"\g<0> {statement}", text)
        assert count
        return edited

    return edit


THREE_ULPS = "if (kg::isfinite(y_out)) y_out = kg::bitcast<T>(kg::bitcast<int>(y_out) + 3);"
FAULTS = {
    "a wrong stride": (
        replacing("(x, x_strides, slices[item])", "(x, z_strides, slices[item])"),
        "high_rank",
        "differs from the formula",
    ),
    "a dropped tail": (replacing(TAIL, "if (false) {"), "dense", "got     nan"),
    "a NaN": (after_the_result("if (x > 3.9f) y_out = kg::nan<T>;"), "dense", "got     nan"),
    "a number for a NaN": (after_the_result("if (x != x) y_out = 0;"), "dense", "wanted  nan"),
    "three ulps": (after_the_result(THREE_ULPS), "dense", "differs from the formula"),
    "a flushed subnormal": (
        after_the_result("y_out = kg::approx::flush(y_out);"),
        "dense",
        "differs from the formula",
    ),
    "a missing barrier": (replacing("__syncthreads();", ""), "transposed", "differs"),
    "a changed input": (
        replacing("y[rest]);", "y[rest]); const_cast<T*>(z)[rest] = 9;"),
        "dense",
        "wrote to the input 'z'",
    ),
    "a write between rows": (
        replacing("if (!slice.exists) continue;", "if (!slice.exists) continue; y[1] = 0;"),
        "spaced",
        "wrote outside 'y', 1 elements on",
    ),
    "a read of the output": (
        replacing(TAIL, TAIL + " if (y[count - 1 - first] > 1e9f) return;"),
        "dense",
        "Only the second run",
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_found(subject, first_problem, fault):
    edit, layout, message = FAULTS[fault]
    assert message in first_problem(subject(PRODUCT, edit), layout)


def test_the_same_kernels_pass_with_no_fault(subject, first_problem):
    assert first_problem(subject(PRODUCT)) is None


@pytest.mark.parametrize(
    "backend", ["host", *(pytest.param(name, marks=pytest.mark.gpu) for name in ("cuda", "pycuda"))]
)
def test_canaries_around_device_buffers(subject, first_problem, backend):
    assert first_problem(subject(PRODUCT, backend=backend), backend=backend) is None
    overrun = subject(PRODUCT, replacing(TAIL, TAIL + " y[count] = 0;"), backend)
    assert "wrote outside 'y'" in first_problem(overrun, "dense", backend=backend)


@pytest.fixture
def edit_generated(kgen, write, tmp_path):
    def edit(old, new):
        write(PRODUCT)
        kgen("build")
        source = tmp_path / "generated" / "op.cu"
        source.write_text(replacing(old, new)(source.read_text()))

    return edit


@pytest.mark.parametrize("stray", ["y[count] = 0;", "(void)*(volatile const T*)(x - 1);"])
def test_a_crash_is_a_failure_of_its_case(kgen, edit_generated, stray):
    edit_generated(TAIL, f"if (first == 0) {stray} {TAIL}")
    output = kgen("test", "--case", "dense:8:ordinary:T=f32", status=1)
    assert "touched memory outside its tensors" in output
    assert "generated/op.cu, edited by hand" in output


def test_a_write_one_past_the_end_is_seen_short_of_the_guard_page(subject, first_problem):
    overrun = subject(PRODUCT, replacing(TAIL, TAIL + " y[count] = 0;"))
    assert "wrote outside 'y', 1 elements on" in first_problem(overrun, "dense")


def test_a_hang_is_a_failure_of_its_case(kgen, edit_generated):
    edit_generated(TAIL, f"for (volatile int spin = 1; spin;) {{}} {TAIL}")
    output = kgen("test", "--case", "dense:8:ordinary:T=f32", "--timeout", 1, status=1)
    assert "still running after 1 seconds" in output


def test_a_hand_edit_fails_with_a_small_case_that_replays(kgen, edit_generated, subject):
    edit_generated("y_out = ", "y_out = (x > 3.9f) + ")
    output = kgen("test", "--seed", 3, status=1)
    for label in ("inputs  x = 3.9", "got ", "wanted ", "bound ", "kernel  op_"):
        assert label in output
    case = parse_case(re.search(r"case    (\S+)", output)[1])
    assert element_count(subject(PRODUCT).trial(case).call) < 200
    command = shlex.split(re.search(r"replay  (.*)", output)[1])
    assert command[:2] == ["kgen", "test"]
    assert kgen(*command[1:], status=1).splitlines()[1:-1] == output.splitlines()[1:-1]


def test_an_edit_that_does_not_compile_fails(kgen, edit_generated):
    edit_generated("y_out = ", "y_out = missing + ")
    output = kgen("test", "--case", "dense:8:ordinary:T=f32", status=1)
    assert "op.cu does not compile" in output
