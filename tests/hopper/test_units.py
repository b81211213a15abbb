"""Hopper's units and their CPU twins give the same, exact, answers; and the twins catch misuse."""

from functools import cache
from itertools import accumulate
from pathlib import Path
from struct import Struct

import ml_dtypes  # noqa: F401  (it names the narrow floats for NumPy)
import numpy as np
import pytest

from kgen.dtypes import DTYPES
from kgen.errors import BackendError
from kgen.resources import device_headers
from kgen.runtime.backends import choose
from kgen.runtime.backends.base import LaunchShape, Source
from kgen.runtime.tensor_maps import MapShape

SOURCE = Source("units.cu", Path(__file__).with_name("units.cu").read_text(), device_headers(), {})
PARTNERS = {"u8": "i8", "f8e5m2": "f8e4m3"}

# The type of a, N, the depth, and where a and b are.
PRODUCTS = [
    ("bf16", 256, 128, "by_rows", "by_rows"),
    ("f16", 128, 64, "by_columns", "by_columns"),
    ("bf16", 96, 96, "in_registers", "by_columns"),
    ("f16", 80, 48, "by_rows", "by_columns"),
    ("f16", 176, 32, "in_registers", "by_rows"),
    ("f32", 16, 32, "by_rows", "by_rows"),
    ("i8", 48, 128, "in_registers", "by_rows"),
    ("u8", 32, 64, "by_rows", "by_rows"),
    ("f8e4m3", 64, 32, "by_rows", "by_rows"),
    ("f8e5m2", 16, 64, "in_registers", "by_rows"),
]
WIDTHS = [48, 96, 128]
MISTAKES = {
    "deadlock": "is deadlocked: thread 0 waits at",
    "unbegun": "does not start with wgmma::begin",
    "unfinished": "ends without waiting for its wgmma",
    "uneven_barrier": "disagree on a barrier's count",
    "overrun": "writes past its 2048 bytes",
}


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def backend(request):
    backend = choose.get(request.param)
    if backend.target.arch != 90:
        pytest.skip("needs sm_90")
    return backend


@cache
def kernels(backend):
    names = {case: "product<kg::{}, {}, {}, {}, {}>".format(*case) for case in PRODUCTS}
    names |= {width: f"numbered<{width}>" for width in WIDTHS}
    if backend.name == "cpu":
        names |= {mistake: f"mistaken<{mistake}>" for mistake in MISTAKES}
    return dict(zip(names, backend.compile(SOURCE, list(names.values())), strict=True))


def launch(backend, case, threads, tiled, plain=()):
    """`tiled` has arrays, each with the rows and columns of its tile. All arrays are updated."""
    arrays = [array for array, _, _ in tiled] + list(plain)
    addresses = [array.ctypes.data for array in arrays]
    if backend.name != "cpu":
        addresses = [backend.allocate(array.nbytes, 0) for array in arrays]
        for array, address in zip(arrays, addresses, strict=True):
            backend.upload(address, array.ctypes.data, array.nbytes, 0)
    values = list(addresses)
    for place, (array, rows, columns) in enumerate(tiled):
        size = array.itemsize
        swizzle = next(width for width in (128, 64, 32) if columns * size % width == 0)
        box = (swizzle // size, rows)
        shape = MapShape(size, array.shape[::-1], array.strides[:1], box, swizzle)
        values[place] = backend.map_encoder(shape)(addresses[place])
    packing = Struct("128s" * len(tiled) + "Q" * len(plain))
    offsets = tuple(accumulate([128] * (len(arrays) - 1), initial=0))
    shape = LaunchShape(1, threads, packing, offsets, shared_bytes=100 << 10)
    kernels(backend)[case].launcher(shape)(values, 0)
    if backend.name != "cpu":
        for array, address in zip(arrays, addresses, strict=True):
            backend.download(array.ctypes.data, address, array.nbytes, 0)
            backend.free(address, 0)


@pytest.mark.parametrize("case", PRODUCTS, ids=str)
def test_products_are_exact_and_boxes_are_zero_outside(backend, case):
    dtype, columns, depth, *forms = case
    random = np.random.default_rng(0)
    operands, tiled = [], []
    for name, edge, form in zip(
        (dtype, PARTNERS.get(dtype, dtype)), (128, columns), forms, strict=True
    ):
        low, high = DTYPES[name].bounds if DTYPES[name].kind == "int" else (-4, 4)
        operand = random.integers(low, high + 1, (edge, depth))
        operand[-8:] = 0
        operands.append(operand)
        array = operand[:-8].astype(DTYPES[name].numpy_name)
        is_turned = form == "by_columns"
        tiled.append((array.T.copy(), depth, edge) if is_turned else (array, edge, depth))
    result = np.full((128, columns), -1, "i4" if DTYPES[dtype].kind == "int" else "f4")
    launch(backend, case, 256, tiled, [result])
    np.testing.assert_array_equal(result, operands[0] @ operands[1].T)


@pytest.mark.parametrize("width", WIDTHS)
def test_stores_stop_at_the_edges(backend, width):
    array = np.zeros((60, width), np.uint16)
    launch(backend, width, 128, [(array, 64, width)])
    expected = np.zeros_like(array)
    expected[3:, 8:] = 256 * np.arange(57)[:, None] + np.arange(width - 8)
    np.testing.assert_array_equal(array, expected)


@pytest.mark.parametrize("mistake", MISTAKES)
def test_the_twins_catch(mistake):
    shape = LaunchShape(1, 128, Struct(""), (), shared_bytes=2048)
    with pytest.raises(BackendError, match=MISTAKES[mistake]):
        kernels(choose.get("cpu"))[mistake].launcher(shape)([], 0)
