"""Every catalogue op gives what PyTorch gives, or what a composition of PyTorch ops does."""

import re
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import kgen
from kgen.resources import CATALOGUE

torch = pytest.importorskip("torch")

from catalogue import movement_table, rows_table, token_table  # noqa: E402 (they import torch)
from catalogue.torch_table import CALLS  # noqa: E402

# Ops that do not fit a row of the table; each has its tests below.
TESTED_APART = {"adam", "adamw", "bitcast", "cast", "gated_fp8"}
TESTED_WITH_LISTS = {"chunk", "concat", "split", "stack"}  # in tests/lists
TESTED_WITH_LOOPS = {"gated_delta_step"}  # in tests/loops

FP8 = [(ml_dtypes.float8_e4m3fn, torch.float8_e4m3fn), (ml_dtypes.float8_e5m2, torch.float8_e5m2)]


def assert_agrees(result, expected, atol=0.0):
    expected = expected.numpy()
    assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
    if expected.dtype.kind == "f":
        # Each side may be a few ulps from the truth, subnormal ulps included.
        info = np.finfo(expected.dtype)
        atol = max(atol, 4 * info.smallest_subnormal)
        np.testing.assert_allclose(result, expected, rtol=8 * info.eps, atol=atol)
    else:
        np.testing.assert_array_equal(result, expected)


def bits(tensor):
    return tensor.view(torch.uint8).numpy()


def test_every_op_is_compared():
    calls = CALLS + movement_table.CALLS + token_table.CALLS + rows_table.CALLS
    compared = {call.name for call in calls} | TESTED_APART | TESTED_WITH_LISTS | TESTED_WITH_LOOPS
    names = {path.stem for path in CATALOGUE.glob("*/*.yaml")}
    assert compared <= names
    # The families that have kernels of their own are compared beside the tests of those.
    texts = (path.read_text("utf-8") for path in Path(__file__).parents[1].glob("*/*.py"))
    beside = "".join(text for text in texts if re.search("torch|np.fft", text))
    assert {n for n in names - compared if not re.search(rf'(ops\.|"){n}\b', beside)} == set()


@pytest.mark.parametrize("call", CALLS, ids=str)
def test_op(call):
    results = getattr(kgen.ops, call.name)(*call.arrays, **call.keywords)
    expected = call.peer(*map(torch.tensor, call.arrays), **call.keywords)
    if not isinstance(expected, tuple):
        results, expected = (results,), (expected,)
    for result, wanted in zip(results, expected, strict=True):
        assert_agrees(result, wanted, call.atol)


@pytest.mark.parametrize(
    ("name", "optimizer", "extra"),
    [("adam", torch.optim.Adam, {}), ("adamw", torch.optim.AdamW, {"weight_decay": 0.3})],
)
@pytest.mark.parametrize("tuned", [False, True], ids=["defaults", "tuned"])
def test_optimizer_steps(name, optimizer, extra, tuned):
    shared = {"lr": 0.1, "eps": 0.01, **extra} if tuned else {}
    ours, theirs = ({"beta1": 0.7, "beta2": 0.8}, {"betas": (0.7, 0.8)}) if tuned else ({}, {})
    rng = np.random.default_rng(0)
    param = rng.uniform(1, 2, 100).astype(np.float32)
    m, v = np.zeros_like(param), np.zeros_like(param)
    peer = torch.tensor(param)
    stepper = optimizer([peer], **shared, **theirs)
    for step in range(1, 4):
        grad = rng.standard_normal(100, np.float32)
        grad[0] = 0
        getattr(kgen.ops, name)(grad, param, m, v, step=step, **shared, **ours)
        peer.grad = torch.tensor(grad)
        stepper.step()
    assert_agrees(param, peer)
    assert_agrees(m, stepper.state[peer]["exp_avg"], atol=1e-7)
    assert_agrees(v, stepper.state[peer]["exp_avg_sq"])


@pytest.mark.parametrize("source", ["bool", "uint8", "int64", "float16", "float32", "float64"])
@pytest.mark.parametrize("target", ["bool", "int8", "float16", "float32"])
def test_cast_of_values_in_range(source, target):
    x = np.array([0, 0.1, 0.5, 1, 1.5, 2.5, 99.99, 127]).astype(source)
    expected = torch.tensor(x).to(getattr(torch, target)).numpy()
    np.testing.assert_array_equal(kgen.ops.cast(x, dtype=np.dtype(target)), expected, strict=True)


@pytest.mark.parametrize(
    ("ours", "theirs"), [(np.float16, torch.float16), (ml_dtypes.bfloat16, torch.bfloat16), *FP8]
)
def test_cast_rounds_to_nearest_even(ours, theirs):
    # Thirteen significant bits give each narrow type its ties and their neighbours.
    x = np.outer([-(2**-30), 2**-20, -(2**-12), 2**-5], np.arange(8192)).astype(np.float32)
    result = kgen.ops.cast(x, dtype=ours)
    np.testing.assert_array_equal(result.view(np.uint8), bits(torch.tensor(x).to(theirs)))


@pytest.mark.parametrize("target", ["int8", "uint8", "int32", "uint32"])
def test_cast_to_an_integer_saturates(target):
    x = np.array([np.nan, -np.inf, -1e20, -300, -1, -0.9, 300, 1e20, np.inf], np.float32)
    limits = np.iinfo(target)
    held = torch.tensor(x).double().nan_to_num().clamp(limits.min, limits.max)
    assert_agrees(kgen.ops.cast(x, dtype=np.dtype(target)), held.to(getattr(torch, target)))


@pytest.mark.parametrize(("ours", "theirs"), FP8)
def test_cast_to_fp8_saturates(ours, theirs):
    x = np.array([np.nan, -np.inf, -1e6, 448, 464, 465, 1000, 61440, np.inf], np.float32)
    top = torch.finfo(theirs).max
    expected = torch.tensor(x).clamp(-top, top).to(theirs).float()
    assert_agrees(kgen.ops.cast(x, dtype=ours).astype(np.float32), expected)


@pytest.mark.parametrize(
    ("source", "target"),
    [("float32", "int32"), ("int16", "float16"), ("int64", "float64"), ("uint8", "int8")],
)
def test_bitcast(source, target):
    x = np.random.default_rng(0).integers(0, 256, 4096, np.uint8).view(source)
    result = kgen.ops.bitcast(x, dtype=np.dtype(target))
    assert result.dtype == target
    expected = torch.tensor(x).view(getattr(torch, target))
    np.testing.assert_array_equal(result.view(np.uint8), bits(expected))


@pytest.mark.parametrize(("ours", "theirs"), FP8)
def test_gated_fp8(ours, theirs):
    gate, up = np.random.default_rng(0).uniform(-6, 6, (2, 3, 50)).astype(np.float32)
    scale = np.array([[1e-4], [0.05], [2]], np.float32)
    top = torch.finfo(theirs).max
    value = torch.nn.functional.silu(torch.tensor(gate)) * torch.tensor(up) / torch.tensor(scale)
    result = kgen.ops.gated_fp8(gate, up, scale, dtype=ours)
    np.testing.assert_array_equal(result.view(np.uint8), bits(value.clamp(-top, top).to(theirs)))
