"""The catalogue's products and convolutions agree with PyTorch."""

from functools import partial

import pytest

from kgen import ops

torch = pytest.importorskip("torch")
F = torch.nn.functional
FP8 = torch.float8_e4m3fn


def normal(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape)))


def codes(*shape, dtype=torch.int8):
    return (normal(*shape) * 30).clamp(-127, 127).to(dtype)


def ints(*values):
    return torch.tensor(values, dtype=torch.int32)


def spread(scale, like):
    for axis in (-2, -1):
        scale = scale.repeat_interleave(like.shape[axis] // scale.shape[axis], axis)
    return like.float() * scale


def int4(x, packed, scale, zero_point):
    whole = torch.stack([packed % 16, packed // 16], -1).flatten(1)
    return x @ spread(scale, whole - zero_point.float().repeat_interleave(8, 1)).T


def per_expert(x, weight, experts):
    return (x.unflatten(0, (len(experts), -1)) @ weight[experts].mT).flatten(0, 1)


def glu(both):
    gate, up = both.chunk(2, -1)
    return F.silu(gate) * up


def call(name, peer, *tensors, **keywords):
    return pytest.param(name, peer, tensors, keywords, id=name)


def convolution(name, x, weight, **keywords):
    """A keyword that is a tuple is one for each axis, as PyTorch has it."""
    own = {}
    for key, value in keywords.items():
        values = value[::-1] if isinstance(value, tuple) else [value]
        own |= dict(zip((key, f"{key}_h", f"{key}_d"), values, strict=False))
    bias = normal(weight[1] * keywords.get("groups", 1) if "transpose" in name else weight[0])
    peer = partial(getattr(F, name), **keywords)
    return call(name, peer, normal(*x), normal(*weight), bias, **own)


X, WEIGHT, BIAS, MATRICES = normal(3, 16), normal(6, 16), normal(6), normal(3, 16, 5)
EXPERTS, TOKENS = ints(2, 0), ints(1, 2, 0, 0)
CALLS = [
    call("matmul", torch.matmul, normal(2, 1, 4, 16), MATRICES),
    call(
        "linear",
        lambda *t: F.gelu(F.linear(*t), approximate="tanh"),
        X,
        WEIGHT,
        BIAS,
        activation="gelu",
    ),
    call("gated_linear", lambda x, w: glu(x @ w.T), X, WEIGHT),
    call(
        "addmm", partial(torch.addmm, beta=2, alpha=-3), normal(3, 6), X, WEIGHT.T, beta=2, alpha=-3
    ),
    call("mv", torch.mv, WEIGHT, X[0]),
    call(
        "masked_matmul",
        lambda a, b, n: a @ b * (torch.arange(2)[:, None] < n[:, None, None]),
        normal(3, 2, 16),
        MATRICES,
        ints(2, 0, 1),
    ),
    call("grouped_matmul", lambda a, b, index: a @ b[index], normal(2, 4, 16), MATRICES, EXPERTS),
    call(
        "ragged_matmul",
        lambda a, b, _: torch.cat([a[:130] @ b[0], a[130:] @ b[2]]),
        normal(140, 16),
        MATRICES,
        ints(130, 130, 140),
    ),
    convolution("conv1d", (2, 4, 11), (6, 2, 3), stride=2, padding=2, dilation=2, groups=2),
    convolution(
        "conv2d", (2, 3, 7, 9), (5, 3, 3, 2), stride=(2, 1), padding=(0, 1), dilation=(1, 3)
    ),
    convolution(
        "conv3d", (2, 4, 5, 6), (4, 1, 2, 3, 2), stride=(1, 2, 3), padding=(1, 0, 2), groups=2
    ),
    convolution(
        "conv_transpose1d", (2, 4, 5), (4, 3, 3), stride=3, padding=1, output_padding=2, groups=2
    ),
    convolution(
        "conv_transpose2d",
        (1, 3, 4, 5),
        (3, 2, 3, 2),
        stride=(2, 3),
        output_padding=(1, 0),
        dilation=(2, 1),
    ),
    convolution(
        "conv_transpose3d", (1, 2, 3, 2, 4), (2, 3, 2, 2, 3), stride=(2, 1, 2), padding=(1, 0, 1)
    ),
    call("int_matmul", torch._int_mm, codes(17, 16), codes(16, 8)),
    call(
        "scaled_linear",
        lambda x, w, p, q, bias: F.linear(x * p[:, None], w * q[:, None], bias),
        codes(3, 16),
        codes(6, 16),
        normal(3),
        normal(6),
        BIAS,
        dtype=torch.float32,
    ),
    call(
        "block_scaled_linear",
        lambda x, w, p, q: spread(p, x) @ spread(q, w).T,
        codes(3, 16, dtype=FP8),
        codes(6, 16, dtype=FP8),
        normal(3, 2),
        normal(2, 2),
        dtype=torch.float32,
    ),
    call(
        "linear_int8",
        lambda x, w, scale, bias: F.linear(x, spread(scale, w), bias),
        X,
        codes(6, 16),
        normal(6, 2),
        BIAS,
    ),
    call(
        "linear_int4",
        int4,
        X,
        codes(6, 8).view(torch.uint8),
        normal(6, 2),
        codes(6, 2).view(torch.uint8) % 16,
    ),
    call(
        "moe_matmul",
        lambda x, w, e, t: per_expert(x[t], w, e),
        X,
        normal(3, 6, 16),
        EXPERTS,
        TOKENS,
        block_rows=2,
    ),
    call(
        "moe_gated_matmul",
        lambda x, w, e, t: glu(per_expert(x[t], w, e)),
        X,
        normal(3, 6, 16),
        EXPERTS,
        TOKENS,
        block_rows=2,
    ),
    call(
        "moe_block_scaled_matmul",
        lambda x, w, p, q, e, t: per_expert(spread(p, x)[t], spread(q, w), e),
        codes(3, 16, dtype=FP8),
        codes(3, 6, 16, dtype=FP8),
        normal(3, 2),
        normal(3, 2, 2),
        EXPERTS,
        TOKENS,
        block_rows=2,
        dtype=torch.float32,
    ),
    call("rms_norm_linear", lambda x, w: F.rms_norm(x, [16], eps=1e-6) @ w.T, X, WEIGHT),
]


def assert_close(ours, theirs, tolerance=1e-6):
    torch.testing.assert_close(ours, theirs, rtol=0, atol=tolerance * theirs.abs().max().item())


@pytest.mark.parametrize(("name", "peer", "tensors", "keywords"), CALLS)
def test_op(name, peer, tensors, keywords):
    assert_close(getattr(ops, name)(*tensors, **keywords), peer(*tensors))


def expert_layer(x, logits, gate_and_up, down, rows):
    weights, chosen = ops.moe_route(logits, top_k=2)
    places, tokens, owners, _ = ops.moe_group(chosen, len(down), block_rows=rows)
    hidden = ops.moe_gated_matmul(x, gate_and_up, owners, tokens, block_rows=rows)
    return ops.moe_combine(ops.moe_matmul(hidden, down, owners, block_rows=rows), places, weights)


def every_expert_then_the_chosen(x, logits, gate_and_up, down):
    best, chosen = logits.topk(2)
    weights = torch.zeros_like(logits).scatter(1, chosen, best.softmax(-1))
    return torch.einsum("te,etd->td", weights, glu(x @ gate_and_up.mT) @ down.mT)


def layer_inputs(tokens, width):
    return normal(tokens, width), normal(tokens, 5), normal(5, 48, width), normal(5, width, 24)


def test_an_expert_layer():
    inputs = layer_inputs(9, 16)
    assert_close(expert_layer(*inputs, 2), every_expert_then_the_chosen(*inputs), 1e-5)


@pytest.mark.gpu
@pytest.mark.parametrize(("tokens", "rows"), [(20, 16), (700, 128)])
def test_an_expert_layer_never_waits_for_the_host(tokens, rows):
    """If it did, it could not be captured, nor follow a new routing when replayed."""
    inputs = [tensor.cuda().bfloat16() for tensor in layer_inputs(tokens, 128)]
    inputs[1] = normal(tokens, 5).cuda()
    expert_layer(*inputs, rows)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        y = expert_layer(*inputs, rows)
    inputs[1].neg_()
    graph.replay()
    assert_close(y.float(), every_expert_then_the_chosen(*(t.float() for t in inputs)), 2**-6)
