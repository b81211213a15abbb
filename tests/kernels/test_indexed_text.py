"""The code that an indexed stage gets, and the kernel that a layout chooses."""

import re
import shutil
import subprocess

import pytest

import kgen
from kgen.emit.unit import render_unit
from kgen.resources import TEMPLATES
from kgen.runtime.arrays import Abstract
from kgen.schedule import indexed
from kgen.spec.library import Library

POOL = {
    "inputs": {"x": "T[h, w]"},
    "constants": {"window": 3, "stride": 2},
    "outputs": {"y": "T[i, j]"},
    "axes": {"r": "window", "s": "window", "i": "size(h) // stride", "j": "size(w) // stride"},
    "compute": "patch = x.at(h=i * stride + r - 1, w=j * stride + s - 1, outside=-inf)\n"
    "y = max(exp(patch), over=(r, s))",
}
ROW_SUM = {"inputs": {"x": "T[b, n]"}, "outputs": {"y": "T[b]"}, "compute": "y = sum(x, over=n)"}


def body_of(spec):
    """The formula's operator()."""
    text = render_unit(spec, Library()).cuda
    return text[text.index("operator()") : text.index("\n};")]


def f16(*shape, strides=None):
    return Abstract(shape, "f16", strides)


def test_a_pool_needs_no_check_division_or_wide_integer(spec_of):
    body = body_of(spec_of(**POOL))
    assert not re.search(r"checks|i64|divide|remainder|kg::(add|mul)|[/%]", body)
    assert "h[lane] = i[lane] * Index(stride) + r - 1;" in body


def test_maths_inside_a_loop_is_as_fast_as_its_result_allows(spec_of):
    assert "kg::exp<T>(" in body_of(spec_of(**POOL))
    coarse = "y = {}(tanh(x), over=n)"
    assert "kg::tanh<T>(" in body_of(spec_of(**ROW_SUM | {"compute": coarse.format("max")}))
    assert "kg::tanh(" in body_of(spec_of(**ROW_SUM | {"compute": coarse.format("sum")}))


def test_a_value_stays_outside_the_loops_that_do_not_move_it(spec_of):
    compute = "y = sum(x.at(n=n + b, outside=0) * exp(gain), over=n)"
    keys = {"inputs": {"x": "T[b, n]", "gain": "T[b]"}, "compute": compute}
    body = body_of(spec_of(**ROW_SUM | keys))
    assert body.index("kg::exp") < body.index("for (Index n")


def test_a_position_that_the_host_can_bound_is_not_tested(spec_of):
    keys = {"outputs": {"y": "T[b, n]"}, "compute": "y = x.at(n=n // 2)"}
    assert not re.search("inside|checks|read_if", body_of(spec_of(**ROW_SUM | keys)))


def test_a_narrow_table_moves_whole_vectors_whatever_its_ids():
    (launch,) = kgen.ops.embedding.plan(weight=f16(999, 64), ids=Abstract((50,), "i64")).launches
    assert (launch.values["vec"], launch.access["weight"]) == (8, "aligned")


@pytest.mark.parametrize(
    ("x", "y", "access"),
    [
        (f16(64, 112), f16(32, 56), "sliding_aligned"),
        (f16(64, 113), f16(32, 56), "sliding"),
        (f16(64, 112, strides=(1, 64)), f16(32, 56), "picked"),
    ],
)
def test_a_window_slides_only_along_a_contiguous_row(op_of, x, y, access):
    assert op_of(**POOL).plan(x, out=y).launches[0].access["x"] == access


@pytest.mark.parametrize(("window", "extents"), [(3, [3, 3]), (9, [0, 9]), (40, [0, 0])])
def test_unrolling_is_bounded(op_of, window, extents):
    (launch,) = op_of(**POOL).plan(f16(64, 64), window=window).launches
    assert launch.values["extents"] == extents


@pytest.mark.parametrize(
    ("x", "is_slow"),
    [
        (f16(8, 4096), True),
        (f16(2**16, 4096), True),
        (f16(2**16, 4096, strides=(1, 2**16)), False),
        (f16(8, 12), False),
    ],
)
def test_a_long_walk_is_called_slow(op_of, x, is_slow):
    window = {"axes": {"r": 1}, "compute": "y = sum(x * x.at(b=b + r, n=0), over=(r, n))"}
    (launch,) = op_of(**ROW_SUM | window).plan(x).launches
    assert (launch.variant.name in indexed.SLOW) == is_slow


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_nvcc_has_no_warning(spec_of, op_of, tmp_path):
    ids = Abstract((16,), "i64")
    table = {"inputs": {"x": "T[v, d]", "ids": "i64[n]"}, "outputs": {"y": "T[n, d]"}}
    scatter = {"inputs": {"x": "f32[n, d]", "ids": "i64[n]"}, "updates": {"y": "f32[v, d]"}}
    rows = Abstract((16, 64), "f32")
    pad = {"outputs": {"y": "T[b, n]"}, "compute": "y = x.at(n=n - 3, outside=reflect)"}
    group = {"inputs": {"x": "T[b, ...]"}, "compute": "y = var(x, over=...)"}
    cases = [
        (POOL, [f16(64, 112)]),
        (POOL, [f16(64, 110)]),
        (table | {"compute": "y = x.at(v=ids)"}, [f16(9, 64), ids]),
        (ROW_SUM | pad, [f16(9, 230)]),
        (ROW_SUM | pad, [f16(9, 11)]),
        (ROW_SUM | group, [f16(8, 3, 5)]),
        (
            scatter | {"compute": "y.put(x, v=ids)"},
            [rows, ids, Abstract((9, 64), "f32", None, 2**20)],
        ),
    ]
    parts = []
    for number, (keys, arguments) in enumerate(cases):
        keys = keys | {"name": f"op{number}"}
        parts.append(render_unit(spec_of(**keys), Library()).cuda)
        (launch,) = op_of(**keys).plan(*arguments).launches
        parts.append(f"void* kernel{number} = (void*){launch.instantiation};")
    # A window's stride need have no value until a kernel is instantiated.
    required = POOL | {"constants": {"window": "int", "stride": "int"}}
    parts.append(render_unit(spec_of(**required), Library()).cuda)
    source = tmp_path / "all.cu"
    source.write_text("\n".join(parts))
    command = ["nvcc", "-std=c++17", f"-I{TEMPLATES}", "-ptx", source, "-o", tmp_path / "all.ptx"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    # An array that a loop indexes would be in local memory, if that loop were not unrolled.
    assert ".local" not in (tmp_path / "all.ptx").read_text()
