"""Calls of catalogue ops, each with the PyTorch expression that it must agree with."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
import torch.nn.functional as F


@dataclass(frozen=True)
class Call:
    name: str
    peer: Callable  # takes the arrays as tensors, and the same keywords as the op
    arrays: tuple
    keywords: dict
    atol: float

    def __str__(self):
        types = [array.dtype.name for array in self.arrays[-1:]]
        keywords = [f"{k}={getattr(v, '__name__', v)}" for k, v in self.keywords.items()]
        return "-".join([self.name, *types, *keywords])


CALLS = []


def add(name, peer, *arrays, atol=0.0, **keywords):
    CALLS.append(Call(name, peer, arrays, keywords, atol))


def every_combination(*values):
    return [grid.ravel() for grid in np.meshgrid(*values, indexing="ij")]


def in_f64(peer):
    """For a peer whose own f32 form overflows, cancels or approximates."""
    return lambda *tensors, **keywords: peer(*(t.double() for t in tensors), **keywords).float()


def in_dtype(peer):
    """For a peer that creates a tensor: kgen's default type is always f32."""
    return lambda dtype=np.float32, **keywords: peer(
        dtype=getattr(torch, np.dtype(dtype).name), **keywords
    )


# An absolute allowance, for sums whose terms of up to about 10 may cancel.
CANCELS = 2e-6

SPECIAL = [0.0, -0.0, np.inf, -np.inf, np.nan]
PLAIN = [-7, -3, -2.5, -1, -0.5, -0.3, 0.1, 0.5, 0.75, 1, 1.5, 2, 3, 6.25]
FEW = np.array(SPECIAL + PLAIN, np.float32)
EXTREME = [1e-40, 1e-20, 1e-4, 21, 100, 1e30, 3e38]
FLOATS = np.concatenate(
    [FEW, EXTREME, np.negative(EXTREME), np.linspace(-9, 9, 101)], dtype=np.float32
)
INTS = np.array([-(2**31), -46341, -7, -2, -1, 0, 1, 2, 3, 7, 31, 46341, 2**31 - 1], np.int32)
BOOLS = np.array([False, True])
# Dividing by these traps in PyTorch, or in C.
DIVISORS = INTS[(INTS != 0) & (INTS != -1)]
COUNTS = np.array([0, 1, 2, 5, 31, 32, 40, -1], np.int32)

_rng = np.random.default_rng(0)
A, B, C = _rng.uniform(-2, 2, (3, 5, 37)).astype(np.float32)
A_INT, B_INT, C_INT = _rng.integers(-(2**31), 2**31, (3, 5, 37), np.int32)
MASK = _rng.random((5, 37)) < 0.5

GELU = partial(F.gelu, approximate="tanh")
FUNCTIONS = {
    "identity": torch.clone,
    "gelu": GELU,
    "gelu_erf": F.gelu,
    "silu": F.silu,
    **{name: getattr(torch, name) for name in ("relu", "sigmoid", "tanh", "neg", "exp")},
}


def words(text):
    return text.split()


def unary():
    for name in words("""sqrt rsqrt reciprocal exp exp2 expm1 log log2 log10 log1p sin cos tan asin
            acos atan sinh cosh tanh asinh acosh atanh erf erfc frac deg2rad rad2deg"""):
        add(name, in_f64(getattr(torch, name)), FLOATS)
    for x in FLOATS, INTS:
        for name in words("""neg abs sign square ceil floor trunc round
                isnan isinf isposinf isneginf isfinite signbit"""):
            add(name, getattr(torch, name), x)
        add("identity", torch.clone, x)
        add("iszero", lambda x: x == 0, x)
    add("cbrt", in_f64(lambda x: x.abs().pow(1 / 3).copysign(x)), FLOATS)
    add("exp10", in_f64(lambda x: 10**x), FLOATS)
    add("isnormal", lambda x: x.isfinite() & (x.abs() >= 2.0**-126), FLOATS)
    add("issubnormal", lambda x: (x != 0) & (x.abs() < 2.0**-126), FLOATS)
    add("nan_to_num", torch.nan_to_num, FLOATS)
    replace = partial(torch.nan_to_num, nan=2.0, posinf=np.inf, neginf=-5.0)
    add("nan_to_num", lambda x, **_: replace(x), FLOATS, nan_value=2.0, posinf=np.inf, neginf=-5.0)
    add("bitwise_not", torch.bitwise_not, INTS)
    add("bitwise_not", torch.bitwise_not, BOOLS)


def activation():
    for name in words("""sigmoid softplus hardsigmoid hardswish selu celu elu softsign
            logsigmoid leaky_relu hardshrink softshrink hardtanh"""):
        add(name, in_f64(getattr(F, name)), FLOATS)
    # At x = -100 the gate is subnormal, and x multiplies its rounding error.
    for name in "silu", "mish":
        add(name, in_f64(getattr(F, name)), FLOATS, atol=100 * 2.0**-149)
    # Far below zero, 1 + erf and 1 + tanh cancel in PyTorch, and ours magnify their argument's
    # rounding; test_accuracy.py holds those tails to a relative bound.
    add("gelu", in_f64(GELU), FLOATS, atol=2e-8)
    add("gelu_erf", in_f64(F.gelu), FLOATS, atol=2e-8)
    add("tanhshrink", in_f64(F.tanhshrink), FLOATS, atol=2e-7)
    for x in FLOATS, INTS:
        add("relu", F.relu, x)
        add("relu6", F.relu6, x)
        add("threshold", F.threshold, x, threshold=1, value=-4)
    add("softplus", in_f64(F.softplus), FLOATS, beta=2.0, threshold=3.0)
    add("elu", in_f64(torch.ops.aten.elu), FLOATS, alpha=0.5, scale=1.125, input_scale=2.5)
    add("celu", in_f64(F.celu), FLOATS, alpha=0.3)
    add("leaky_relu", F.leaky_relu, FLOATS, negative_slope=1.1)
    add("hardshrink", F.hardshrink, FLOATS, lambd=1.5)
    add("softshrink", F.softshrink, FLOATS, lambd=1.5)
    add("hardtanh", F.hardtanh, FLOATS, min_val=-0.25, max_val=2.0)


def binary(name, operands, peer=None, mirrored=False, atol=0.0):
    """The op on two tensors, and against a scalar: on the right, and if mirrored on the left."""
    peer = peer or getattr(torch, name)
    for left, right, scalar in operands:
        add(name, peer, *every_combination(left, right), atol=atol)
        on_right = partial(lambda f, x, alpha: f(x, torch.full_like(x, alpha)), peer)
        add(f"scalar_{name}", on_right, left, alpha=scalar, atol=atol)
        if mirrored:
            on_left = partial(lambda f, x, alpha: f(torch.full_like(x, alpha), x), peer)
            add(f"scalar_r{name}", on_left, right, alpha=scalar, atol=atol)


def elementwise_and_scalar():
    floats, ints, bools = (FEW, FEW, 1.5), (INTS, INTS, -7), (BOOLS, BOOLS, True)
    for name in words("add mul minimum maximum"):
        binary(name, [floats, ints, bools])
    for name in words("eq ne lt le gt ge"):
        binary(name, [floats, ints])
    for name in words("bitwise_and bitwise_or bitwise_xor"):
        binary(name, [ints, bools])
    for name in words("floor_divide remainder fmod"):
        binary(name, [floats, (INTS, DIVISORS, -7)], mirrored=True)
    for name in words("bitwise_left_shift bitwise_right_shift"):
        binary(name, [(INTS, COUNTS, 3)], mirrored=True)
    for name in words("div atan2 xlogy"):
        binary(name, [floats, (FEW, FEW, 0.0)], mirrored=True)
    binary("sub", [floats, ints], mirrored=True)
    binary("pow", [floats, (INTS, COUNTS, 3)], mirrored=True)
    binary("hypot", [floats])
    binary("logaddexp", [floats], atol=2e-7)
    binary("squared_difference", [floats, ints], lambda a, b: (a - b).square())

    for values in FEW, INTS:
        add("clamp", torch.clamp, *every_combination(values, values, values))
        add("clamp", torch.clamp, *every_combination(values, values))
        add("scalar_clamp", torch.clamp, values, min=-1, max=2)
        add("scalar_clamp", torch.clamp, values, min=3, max=2)
        add("where", torch.where, *every_combination(BOOLS, values, values))
    add("masked_fill", torch.masked_fill, A, MASK[0], value=-np.inf)
    add("masked_fill", torch.masked_fill, A_INT, MASK, value=2**31 - 1)
    add("fma", in_f64(lambda a, b, c: a * b + c), *every_combination(FEW, FEW, FEW))
    add("lerp", torch.lerp, A, B, C, atol=CANCELS)
    for weight in 0.25, 1.0:
        add("scalar_lerp", torch.lerp, A, B, weight=weight, atol=CANCELS)


def creation():
    def full(shape, fill_value, dtype):
        return torch.full(shape, fill_value, dtype=dtype)

    for typed in {}, {"dtype": np.int64}:
        add("full", in_dtype(full), shape=(3, 5), fill_value=2**53 + 1, **typed)
        add("zeros", in_dtype(partial(full, fill_value=0)), shape=(3, 5), **typed)
        add("ones", in_dtype(partial(full, fill_value=1)), shape=(3, 5), **typed)
        add("arange", in_dtype(torch.arange), start=-3, end=70, step=1, **typed)
        add("arange", in_dtype(torch.arange), start=70, end=-3, step=-4, **typed)
        add("eye", in_dtype(torch.eye), n=5, **typed)
        add("eye", in_dtype(torch.eye), n=5, m=3, **typed)
    add("arange", in_dtype(torch.arange), start=4, end=4, step=1)
    add("arange", in_dtype(torch.arange), start=0.5, end=4.5, step=0.1)
    for steps in 0, 1, 2, 37:
        add("linspace", in_dtype(torch.linspace), start=0.1, end=7.3, steps=steps)


def mask():
    def causal(queries, keys):
        return torch.ones(queries, keys, dtype=torch.bool).tril(keys - queries)

    def sequence(lengths, max_length):
        return torch.arange(max_length) < lengths[..., None]

    def both(lengths, queries, keys):
        return causal(queries, keys) & sequence(lengths, keys)[..., None, :]

    def fill(x, value=-np.inf):
        return x.masked_fill(~causal(*x.shape[-2:]), value)

    for values in FEW, INTS, BOOLS:
        add("logical_not", torch.logical_not, values)
        for name in words("logical_and logical_or logical_xor"):
            add(name, getattr(torch, name), *every_combination(values, values))
    for name in "tril", "triu":
        add(name, getattr(torch, name), np.resize(FEW, (2, 5, 7)))
        add(name, getattr(torch, name), A, diagonal=2)
        add(name, getattr(torch, name), A_INT, diagonal=-2)
    lengths = np.array([-1, 0, 3, 7, 9], np.int32)
    add("sequence_mask", sequence, lengths, max_length=7)
    for queries, keys in (3, 7), (7, 3):
        add("causal_mask", causal, queries=queries, keys=keys)
        add("causal_sequence_mask", both, lengths, queries=queries, keys=keys)
    add("causal_fill", fill, np.resize(FEW, (2, 5, 7)))
    add("causal_fill", fill, np.resize(FEW, (2, 7, 5)), value=-9.0)


def with_activation(name, formula, arrays, default, other, **scalars):
    def peer(*tensors, activation=default, **keywords):
        return formula(FUNCTIONS[activation], *tensors, **keywords)

    add(name, in_f64(peer), *arrays, atol=CANCELS)
    add(name, in_f64(peer), *arrays, atol=CANCELS, activation=other, **scalars)


def fused():
    def affine(f, x, scale=1.0, bias=0.0):
        return f(x * scale + bias)

    def unary_where(condition, x, function="relu"):
        return torch.where(condition, FUNCTIONS[function](x), x)

    def binary_where(condition, x, other, function="add"):
        return torch.where(condition, getattr(torch, function)(x, other), x)

    def gates(read, write, read_scale, write_scale, read_bias, write_bias, eps=1e-6):
        return (
            torch.sigmoid(read * read_scale + read_bias) + eps,
            torch.sigmoid(write * write_scale + write_bias) * 2,
        )

    with_activation("gated", lambda f, a, b: f(a) * b, (A, B), "silu", "gelu_erf")
    with_activation("gated_residual", lambda f, a, b, c: f(a) * b + c, (A, B, C), "silu", "gelu")
    with_activation("affine", affine, (A, B[:, :1], C[0]), "identity", "relu")
    with_activation("scalar_affine", affine, (A,), "identity", "tanh", scale=1.5, bias=-0.3)
    with_activation("bias_activation", lambda f, x, b: f(x + b), (A, B[0]), "gelu", "silu")
    with_activation("add_activation", lambda f, a, b: f(a + b), (A, B), "relu", "sigmoid")
    for a, b, c in (A, B, C), (A_INT, B_INT, C_INT):
        add("mul_add", lambda a, b, c: a * b + c, a, b, c, atol=CANCELS)
        add("mul_sub", lambda a, b, c: a * b - c, a, b, c, atol=CANCELS)
        add("add_mul", lambda a, b, c: (a + b) * c, a, b, c)
        add("add_scaled", torch.add, a, b, alpha=-3, atol=CANCELS)
        add("axpby", lambda a, b, alpha, beta: alpha * a + beta * b, a, b, alpha=2, beta=-4)
        add("binary_where", binary_where, MASK, a, b)
    add("binary_where", binary_where, MASK, A, B, function="mul")
    add("unary_where", unary_where, *every_combination(BOOLS, FEW))
    add("unary_where", unary_where, MASK, A, function="exp")
    for keywords in {}, {"value": -0.3}:
        add("addcmul", torch.addcmul, A, B, C, atol=CANCELS, **keywords)
        add("addcdiv", torch.addcdiv, A, B, C, atol=CANCELS, **keywords)
    scales = np.array(0.5, np.float32), np.array(-1.25, np.float32)
    add("hyper_connection_gates", gates, A, B, *scales, C[0], C[1])
    add("hyper_connection_gates", gates, A, B, *scales, C[0], C[1], eps=0.01)


for family in unary, activation, elementwise_and_scalar, creation, mask, fused:
    family()
