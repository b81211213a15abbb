"""Each method against f64 PyTorch, at lengths around every tile's edge."""

import itertools

import numpy as np
import pytest
from attention.reference import (
    METHODS,
    assert_close,
    attend,
    bf16,
    cases,
    normal,
    op_named,
    products,
    steps_back,
    torch,
    wide,
)

import kgen
from kgen.runtime.arrays.view import Abstract
from kgen.runtime.backends import base, nvrtc
from kgen.runtime.tuning import posing

EDGES = [edge + step for edge in (16, 32, 64, 128, 256) for step in (-1, 0, 1)]


def draw(dtype, queries, keys, depth=32, width=32, seed=0):
    shapes = (2, 4, queries, depth), (2, 2, keys, depth), (2, 2, keys, width)
    return normal(np.random.default_rng(seed), dtype, *shapes)


def causal(q, k, v):
    q, k, v = wide(q, k, v)
    return attend(products(q, k), v, steps_back(q.shape[2], k.shape[2]) >= 0)


def fused(arrays, device):
    dtype = getattr(torch, arrays[0].dtype.name)
    q, k, v = (tensor.to(device, dtype) for tensor in wide(*arrays))
    mask = steps_back(q.shape[2], k.shape[2]).to(device) >= 0
    k, v = (x.repeat_interleave(2, 1) for x in (k, v))
    return (
        torch.nn.functional.scaled_dot_product_attention(q, k, v, mask).cpu().double().nan_to_num()
    )


@cases(
    "method, dtype",
    [(method, "bfloat16") for method in METHODS],
    [("mapped", "float16"), ("prefill", "float16"), ("plain", "float32")],
    pycuda=3,
)
def test_as_close_as_fused_attention(backend, method, dtype):
    op, on_cpu = op_named("attention", backend, method), backend.name == "cpu"
    # Two heads share a tile, so the queries meet its edge at half as many.
    lengths = zip([8, 9, 32, 33, 63, 64, 65], itertools.cycle(EDGES[::-2]), strict=False)
    for queries, keys in lengths if on_cpu else itertools.product([4, 5, *EDGES[::2]], EDGES):
        arrays = draw(dtype, queries, keys)
        expected, _ = causal(*arrays)
        (result,) = wide(op(*arrays, causal=True))
        ours, theirs = result - expected, fused(arrays, "cpu" if on_cpu else "cuda") - expected
        assert ours.norm() <= 1.5 * theirs.norm(), (queries, keys)
        assert ours.abs().max() <= 3 * theirs.abs().max(), (queries, keys)


@cases(
    "method, dtype, depth, width, queries, keys",
    [
        ("mapped", "float16", 200, 136, 70, 150),
        ("decode", "float16", 40, 264, 2, 530),
        ("prefill", "bfloat16", 21, 9, 20, 70),
        ("plain", "float32", 37, 131, 3, 530),
    ],
    [
        *(("mapped", "bfloat16", d, e, 333, 700) for d, e in [(64, 64), (96, 96), (192, 128)]),
        ("gathered", "bfloat16", 256, 256, 333, 700),
        ("prefill", "bfloat16", 21, 9, 200, 700),
        ("plain", "float32", 37, 131, 30, 530),
        ("decode", "bfloat16", 576, 512, 8, 2000),
        ("decode", "bfloat16", 128, 128, 4, 40000),
        ("prefill", "float16", 256, 256, 100, 3000),
        ("prefill", "float16", 576, 512, 100, 300),
    ],
    again=False,
)
def test_head_sizes(backend, method, dtype, depth, width, queries, keys):
    arrays = draw(dtype, queries, keys, depth, width)
    op = op_named(
        "attention_lse", backend, method, **({} if keys < 512 or queries > 300 else {"splits": 3})
    )
    y, lse = op(*arrays, causal=True)
    expected, expected_lse = causal(*arrays)
    assert_close(y, expected)
    assert_close(lse, expected_lse)
    assert y.tobytes() == op(*arrays, causal=True)[0].tobytes()


@cases("method", ["decode"], ["gathered", "decode"], again=False)
def test_64_bit_indices_and_no_mask(backend, method):
    arrays = draw(bf16, 70, 200)
    q, k, v = wide(*arrays)
    result = op_named("attention", backend, method, index_bits=64)(*arrays)
    assert_close(result, attend(products(q, k), v)[0])


@cases("dtype", ["bfloat16"], ["float64"])
def test_any_strides(backend, dtype):
    q, k, v = draw(dtype, 20, 70, 17, 17)
    arrays = (
        np.asfortranarray(q[..., 1:]),
        k[:, :, ::-1, 1:],
        np.broadcast_to(v[:1, ..., ::-1], v.shape),
    )
    assert_close(op_named("attention", backend)(*arrays, causal=True), causal(*arrays)[0])


@cases("method", ["prefill"], ["plain"])
def test_operands_and_results_may_be_formulas(backend, method):
    (qkv,) = normal(np.random.default_rng(0), np.float16, (2, 70, 3, 2, 16))
    q, k, v = wide(qkv)[0].permute(2, 0, 3, 1, 4)
    mean, expected_lse = attend(products(q, k), v)
    y, lse = op_named("packed", backend, method)(qkv)
    assert_close(y, (mean * 2 + expected_lse[..., None]).transpose(1, 2))
    assert_close(lse, expected_lse.transpose(1, 2))


@cases("dtype", ["float64"], ["float16"])
def test_a_score_with_no_dot(backend, dtype):
    arrays = normal(np.random.default_rng(0), dtype, (19, 70), (70,))
    score, v = wide(*arrays)
    expected, _ = attend(score, v[:, None], sink=torch.tensor(0.5).double())
    assert_close(op_named("no_dot", backend)(*arrays), expected[:, 0])


@cases("keys", [70])
def test_a_mask_may_use_a_dot_of_integers(backend, keys):
    q, k = (np.random.default_rng(n).integers(-9, 9, (n, 24), np.int8) for n in (19, keys))
    v = np.ones((keys, 3), np.float32)
    product = wide(q)[0] @ wide(k)[0].T
    _, expected = attend(product / 64, *wide(v), product > 0)
    assert_close(op_named("only_lse", backend)(q, k, v), expected)


def plan_for(target, queries, keys, dtype="bf16", heads=32, depth=128, **keywords):
    q, k = Abstract((4, heads, queries, depth), dtype), Abstract((4, 8, keys, depth), dtype)
    return posing(kgen.ops.attention, target).plan(q, k, k, **keywords)


A100 = base.Target(80, 108, 166_912)
SMALL = base.Target(86, 84, 101_376)


@pytest.mark.parametrize(
    "target, queries, dtype, depth, kernels",
    [
        (base.H100, 4096, "bf16", 128, "mapped"),
        (base.H100, 1, "f16", 128, "mma merge"),
        (base.H100, 4096, "f32", 128, "plain"),
        (A100, 4096, "bf16", 128, "mma"),
        (SMALL, 4096, "bf16", 256, "mma"),
        (SMALL, 1, "bf16", 256, "mma merge"),
    ],
)
def test_choice_of_kernels(target, queries, dtype, depth, kernels):
    plan = plan_for(target, queries, 4096, dtype, depth=depth)
    assert [launch.variant.kernel for launch in plan.launches] == kernels.split()


def test_memory_is_linear_in_the_length():
    short, long = (plan_for(base.H100, n, n, causal=True).workspace_bytes for n in (2**15, 2**17))
    output_bytes = 4 * 32 * 2**17 * 128 * 2
    assert 0 < long <= 4 * short < output_bytes / 100


@pytest.mark.parametrize("arch", ["sm_80", "sm_90a", "sm_100"])
def test_compiles_for(nvrtc_log, arch):
    plan = plan_for(base.H100, 4096, 4096, depth=32, causal=True)
    names = [launch.instantiation for launch in plan.launches if launch.variant.kernel == "mapped"]
    names += [launch.instantiation for launch in plan_for(A100, 1, 4096, depth=16).launches]
    assert len(nvrtc.compile_cubin(plan.source, names, arch).symbols) == 3


@cases(
    "method, stored, depth, width",
    [("prefill", "float8_e5m2", 48, 256)],
    [("decode", "float8_e4m3fn", 128, 80)],
)
def test_fp8_is_widened_exactly(backend, method, stored, depth, width):
    """With one key to a sequence, the result is its value: here, every code that is finite."""
    codes = np.arange(256, dtype=np.uint8).view(stored)
    v = np.resize(codes[np.isfinite(codes)], (4, 1, 1, width))
    q, k = np.ones((4, 1, 1, depth), bf16), np.ones((4, 1, 1, depth), stored)
    table, lengths = np.arange(4, dtype=np.int32)[:, None], np.ones(4, np.int32)
    y = op_named("paged_attention", backend, method)(q, k, v, table, lengths)
    np.testing.assert_array_equal(y.astype(float), v.astype(float))
