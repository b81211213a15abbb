"""Loops that carry a state. PyTorch takes a long one in chunks, or step by step."""

import torch
from torch import Tensor
from torch.nn import functional

from benchmarks.workload import Draw, Size, Workload, own_op
from benchmarks.workloads.rows import sixty_fourths
from kgen import ops

bf16, f32 = torch.bfloat16, torch.float32
_CHUNK = 64


def delta_inputs(draw: Draw) -> tuple[Tensor, ...]:
    batch, length, heads, width = draw.shape
    q, k = (functional.normalize(draw.normal(), dim=-1) for _ in range(2))
    log_decay = -functional.softplus(draw.normal(batch, length, heads, dtype=f32) - 3)
    beta = draw.normal(batch, length, heads).sigmoid()
    return q, k, draw.normal(), log_decay, beta, draw.normal(batch, heads, width, width, dtype=f32)


def peer_delta_step(*inputs: Tensor) -> tuple[Tensor, Tensor]:
    q, k, v, log_decay, beta = (x[:, 0, :, ..., None].float() for x in inputs[:5])
    state = inputs[5] * log_decay[..., None].exp()
    state = state + k * (beta * (v[..., 0] - (state * k).sum(-2)))[..., None, :]
    return ((state * q).sum(-2) * q.shape[-2] ** -0.5)[:, None].to(inputs[2].dtype), state


def peer_delta_chunked(*inputs: Tensor) -> tuple[Tensor, Tensor]:
    """In matrix products, with one triangular solve for all chunks."""
    q, k, v, log_decay, beta = (
        x.transpose(1, 2).float().unflatten(2, (-1, _CHUNK)) for x in inputs[:5]
    )
    fallen, beta = log_decay.cumsum(-1)[..., None], beta[..., None]
    fade = (fallen - fallen.mT).tril().exp().tril()
    sides = torch.cat([beta * fallen.exp() * k, beta * v], -1)
    solved = torch.linalg.solve_triangular(
        beta * fade * (k @ k.mT), sides, upper=False, unitriangular=True
    )
    weights, targets = solved.split([k.shape[-1], v.shape[-1]], -1)
    scores, last = fade * (q @ k.mT), fallen[..., -1:, :]
    queries, keys, state = q * fallen.exp(), k * (last - fallen).exp(), inputs[5]
    parts = []
    for chunk in range(q.shape[2]):
        correction = targets[:, :, chunk] - weights[:, :, chunk] @ state
        parts.append(queries[:, :, chunk] @ state + scores[:, :, chunk] @ correction)
        state = state * last[:, :, chunk].exp() + keys[:, :, chunk].mT @ correction
    y = torch.cat(parts, 2).transpose(1, 2) * q.shape[-1] ** -0.5
    return y.to(inputs[2].dtype), state


def scan_inputs(draw: Draw) -> tuple[Tensor, ...]:
    batch, length, channels = draw.shape
    delta = functional.softplus(draw.normal() - 2)
    rates = -draw.normal(channels, 16, dtype=f32).exp()
    b, c = (draw.normal(batch, length, 16) for _ in range(2))
    return draw.normal(), delta, rates, b, c


def peer_selective_scan(*inputs: Tensor) -> tuple[Tensor, Tensor]:
    """Only the recurrence itself goes step by step."""
    x, delta, a, b, c = (tensor.float() for tensor in inputs)
    decay = (delta[..., None] * a).exp()
    states = (delta * x)[..., None] * b[:, :, None]
    for t in range(1, x.shape[1]):
        states[:, t].addcmul_(decay[:, t], states[:, t - 1])
    return (states @ c[..., None])[..., 0].to(inputs[0].dtype), states[:, -1]


def peer_sinkhorn(logits: Tensor) -> Tensor:
    for dim in [-1, -2] * 20:
        logits = logits.log_softmax(dim)
    return logits.exp()


def mixing_inputs(draw: Draw) -> tuple[Tensor, ...]:
    tokens, count, width = draw.shape
    weights = draw.normal(tokens, count, count), draw.normal(tokens, count)
    return draw.normal(), weights[0], draw.normal(tokens, width), weights[1]


_PREFILL = Size((1, 4096, 32, 128), bf16)
_SMALL_PREFILL = Size((1, 64, 2, 16), bf16)

WORKLOADS = (
    Workload(
        "gated_delta_decode",
        peer=peer_delta_step,
        ours=ops.gated_delta_rule,
        inputs=delta_inputs,
        target=85,
        size=Size((256, 1, 32, 128), bf16),
        nearby=(Size((200, 1, 48, 96), bf16), Size((512, 1, 64, 64), bf16)),
        tolerance=2**-16,
        small=Size((2, 1, 2, 16), bf16),
    ),
    Workload(
        "gated_delta_prefill",
        peer=peer_delta_chunked,
        ours=ops.gated_delta_rule,
        inputs=delta_inputs,
        target=None,
        size=_PREFILL,
        peers=("eager",),
        tolerance=2**-14,
        small=_SMALL_PREFILL,
    ),
    Workload(
        "gated_delta_chunked",
        peer=peer_delta_chunked,
        ours=ops.gated_delta_chunked,
        inputs=delta_inputs,
        target=None,
        size=_PREFILL,
        peers=("eager",),
        tolerance=2**-14,
        small=_SMALL_PREFILL,
    ),
    Workload(
        "selective_scan",
        peer=peer_selective_scan,
        ours=ops.selective_scan,
        inputs=scan_inputs,
        target=None,
        size=Size((4, 2048, 4096), bf16),
        peers=("eager",),
        tolerance=2**-14,
        small=Size((2, 20, 8), bf16),
    ),
    Workload(
        "sinkhorn",
        peer=peer_sinkhorn,
        ours=ops.sinkhorn,
        inputs=lambda draw: (draw.normal(),),
        target=None,
        size=Size((65536, 4, 4), f32),
        peers=("eager",),
        tolerance=2**-16,
        small=Size((5, 4, 4), f32),
    ),
    Workload(
        "hyper_connection_mix",
        peer=lambda streams, mixing, x, write: mixing @ streams + write[..., None] * x[:, None],
        ours=ops.hyper_connection_mix,
        inputs=mixing_inputs,
        target=None,
        size=Size((8192, 4, 4096), bf16),
        peers=("eager",),
        tolerance=2**-16,
        small=Size((3, 4, 16), bf16),
    ),
    Workload(
        "row_and_column_sums",
        peer=lambda x: (x.sum(1), x.sum(0)),
        ours=lambda x: own_op("row_and_column_sums")(x),
        inputs=sixty_fourths,
        target=None,
        size=Size((32768, 8192), bf16),
    ),
)
