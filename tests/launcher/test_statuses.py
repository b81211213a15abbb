"""A bad call gets its status, and nothing is written."""

import ctypes

import numpy as np
import pytest
from launcher.harness import ABI, STATUSES, Launcher, int64s, tensor

SPEC = """
dtypes: {T: [i8]}
inputs:
  x: T[..., n]
  weight: i32[n]
outputs:
  y: i32[..., n]
scalars: {offset: 0, limit: 1.0}
constants: {way: up, times: 2}
build: {way: [down]}
require: ["size(n) % 2 == 0", "1 / limit > 0"]
compute: |
  y = (x + offset) * weight * (times if way == "up" else -times)
"""


@pytest.fixture(scope="module")
def op(tmp_path_factory):
    launcher = Launcher(tmp_path_factory.mktemp("op"), SPEC)
    return launcher.on_cpu(**{launcher.manifest.constants[1].macro: "5"})


def good_call():
    x, weight = np.ones((3, 4), np.int8), np.arange(4, dtype=np.int32)
    y = np.full((3, 4), -1, np.int32)
    return {"x": x, "weight": weight, "y": y, "offset": 1, "limit": 1.0, "way": "up"}


@pytest.mark.parametrize(("way", "factor"), [("up", 10), (None, 10), ("down", -10)])
def test_words_are_passed_and_numbers_are_compiled_in(op, way, factor):
    call = good_call() | {"way": way}
    assert op(*call.values()) == "OK"
    assert np.array_equal(call["y"], [factor * call["weight"]] * 3)


BAD_CALLS = {
    "no input": ("NULL_ARGUMENT", lambda x, w, y: {"x": None}),
    "no output": ("NULL_ARGUMENT", lambda x, w, y: {"y": None}),
    "no data": ("NULL_ARGUMENT", lambda x, w, y: {"x": tensor(x, data=None)}),
    "no sizes": ("NULL_ARGUMENT", lambda x, w, y: {"x": tensor(x, sizes=None)}),
    "unset dtype": ("BAD_DTYPE", lambda x, w, y: {"x": tensor(x, dtype=0)}),
    "dtype not listed": ("BAD_DTYPE", lambda x, w, y: {"x": x.view(np.uint8)}),
    "output's dtype": ("BAD_DTYPE", lambda x, w, y: {"y": y.view(np.float32)}),
    "rank 17": ("BAD_SHAPE", lambda x, w, y: {"x": x.reshape((1,) * 15 + x.shape)}),
    "negative rank": ("BAD_SHAPE", lambda x, w, y: {"x": tensor(x, rank=-1)}),
    "rank too low": ("BAD_SHAPE", lambda x, w, y: {"x": x[0, 0, ...]}),
    "rank too high": ("BAD_SHAPE", lambda x, w, y: {"weight": w[None]}),
    "negative size": ("BAD_SHAPE", lambda x, w, y: {"x": tensor(x, sizes=int64s([-3, 4]))}),
    "too many": ("BAD_SHAPE", lambda x, w, y: {"x": tensor(x, sizes=int64s([2**62, 4]))}),
    "named axes do not broadcast": ("BAD_SHAPE", lambda x, w, y: {"weight": w[:1]}),
    "output too small": ("BAD_SHAPE", lambda x, w, y: {"y": y[:2]}),
    "output too large": ("BAD_SHAPE", lambda x, w, y: {"x": x[:1]}),
    "misaligned": ("BAD_LAYOUT", lambda x, w, y: {"weight": tensor(w, offset=1)}),
    "too far": ("BAD_LAYOUT", lambda x, w, y: {"y": tensor(y, strides=int64s([-(2**63), 1]))}),
    "size condition": (
        "BAD_VALUE",
        lambda x, w, y: {"x": x[:, 1:], "weight": w[1:], "y": y[:, 1:]},
    ),
    "scalar condition": ("BAD_VALUE", lambda x, w, y: {"limit": -1.0}),
    "condition with no value": ("BAD_VALUE", lambda x, w, y: {"limit": 0.0}),
    "scalar out of range": ("BAD_VALUE", lambda x, w, y: {"offset": 128}),
    "broadcast output": ("OVERLAP", lambda x, w, y: {"y": np.broadcast_to(y[0], y.shape)}),
    "no workspace": ("SMALL_WORKSPACE", lambda x, w, y: {"weight": y[0]}),
    "word not built": ("NOT_BUILT", lambda x, w, y: {"way": "sideways"}),
}


@pytest.mark.parametrize(("status", "change"), BAD_CALLS.values(), ids=list(BAD_CALLS))
def test_a_bad_call(op, status, change):
    call = good_call()
    assert op(*(call | change(call["x"], call["weight"], call["y"])).values()) == status
    assert (call["y"] == -1).all()


def test_the_workspace_is_checked(op):
    call = good_call()
    y = call["y"]
    arguments = (call | {"weight": y[0]}).values()
    size = op.workspace_size(*arguments)
    assert op(*arguments, workspace=np.zeros(size - 1, np.uint8)) == "SMALL_WORKSPACE"
    assert op(*arguments, workspace_size=size) == "NULL_ARGUMENT"
    assert op(*arguments, workspace=y) == "OVERLAP"
    assert (y == -1).all()
    assert op(*arguments, workspace=np.zeros(size, np.uint8)) == "OK"
    assert (y == -10).all()


def test_the_size_query_launches_nothing_and_needs_a_place_for_its_answer(op):
    call = good_call()
    assert op.workspace_size(*call.values()) == 0
    assert (call["y"] == -1).all()
    tensors = [ctypes.byref(tensor(call[name])) for name in ("x", "weight", "y")]
    scalars = ctypes.c_int64(0), ctypes.c_double(1), None
    assert STATUSES[op.library.kgen_op_workspace_size(*tensors, *scalars, None)] == "NULL_ARGUMENT"


def test_the_numbers_of_the_abi_never_change():
    dtypes = "BOOL I8 I16 I32 I64 U8 U16 U32 U64 F8E4M3 F8E5M2 F16 BF16 F32 F64"
    statuses = (
        "OK NULL_ARGUMENT BAD_DTYPE BAD_SHAPE BAD_LAYOUT BAD_VALUE OVERLAP SMALL_WORKSPACE "
        "NOT_BUILT CUDA_ERROR BAD_INDEX"
    )
    assert [ABI[name] for name in dtypes.split()] == list(range(1, 16))
    assert [ABI[name] for name in statuses.split()] == list(range(11))
