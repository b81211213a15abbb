"""Calls of the ops that reduce, normalise or quantise, each with the PyTorch that it must match."""

from functools import partial

import numpy as np
import torch
import torch.nn.functional as F
from catalogue import token_table
from catalogue.movement_table import floats, ints
from catalogue.torch_table import Call

CALLS = []
ROWS, OTHER, IMAGES = floats(2, 3, 40), floats(2, 3, 40), floats(2, 6, 5, 7)
WEIGHT, BIAS, CHANNELS = floats(40), floats(40), [floats(6) for _ in range(4)]
FP8 = torch.float8_e4m3fn


def add(name, peer, *arrays, atol=2e-6, **keywords):
    """The peer is not given the keywords. Sums of terms near 1 cancel, hence `atol`."""
    CALLS.append(Call(name, peer, arrays, keywords, atol))


def reduction():
    same = ["sum", "prod", "mean", "var", "std", "var_mean", "argmax", "argmin", "logsumexp"]
    for name, peer in [*zip(same, same, strict=True), ("max", "amax"), ("min", "amin")]:
        add(name, partial(getattr(torch, peer), dim=-1), ROWS)
    add("sum", lambda x: x.sum(1), ints(2**40, 3, 9), axis=1)
    add("var", lambda x: x.var((0, 2, 3), correction=0), IMAGES, correction=0, axis=(0, 2, 3))
    add("any", lambda x: x.any(-1), ints(2, 30, 2) > 0)
    add("all", lambda x: x.all(-1), ints(3, 30, 2))
    add("norm", lambda x: x.norm(dim=-1), ROWS)
    for p in 0, 1, 3, np.inf, -np.inf:
        add("norm", partial(torch.norm, p=p, dim=-1), ROWS.clip(-1.5) + 1.5, p=p)


def scans_and_ranks():
    for name in "cumsum", "cumprod", "cummax", "cummin":
        add(name, partial(getattr(torch, name), dim=-1), ROWS)
    add("cumsum", lambda x: x.cumsum(0), ints(2**40, 9, 3), axis=0)
    add("cumsum", lambda x: x.flatten().cumsum(0).view(x.shape), ints(99, 3, 9), axis=None)
    tied = np.where(floats(3, 40) > 1.8, np.nan, floats(3, 40).round())
    add("cummax", lambda x: x.cummax(1), tied)
    add("cummin", lambda x: x.cummin(0), tied, axis=0)
    add("topk", lambda x: x.topk(5), ROWS, k=5)
    add("topk", lambda x: x.topk(6, 1, largest=False), IMAGES, k=6, largest=False, axis=1)
    for dtype in np.int8, np.uint8:  # in full, as torch may choose any of a tie
        x = np.arange(0, 2560, 10).astype(dtype)[:128]
        add("topk", lambda x: x.sort(), x, k=128, largest=False)


def softmax():
    for name in "softmax", "log_softmax", "softmin":
        add(name, partial(getattr(F, name), dim=-1), ROWS)
    add("softmax", lambda x: x.softmax(1), IMAGES, axis=1)
    add("softmax_lse", lambda x: ((x * 3).softmax(-1), (x * 3).logsumexp(-1)), ROWS, scale=3)

    def masked(x, mask, bias):
        return (x * 0.5 + bias).masked_fill(~mask, -torch.inf).softmax(-1).nan_to_num()

    add("masked_softmax", masked, ROWS, floats(3, 40) > [[0], [9], [-1]], BIAS, scale=0.5)

    def sparsemax(x):
        ranked = x.sort(descending=True).values
        excess = ranked.cumsum(-1) - 1
        kept = (ranked * torch.arange(1, x.shape[-1] + 1) > excess).sum(-1, keepdim=True)
        return (x - excess.gather(-1, kept - 1) / kept).relu()

    add("sparsemax", sparsemax, ROWS / 3)
    loss = partial(F.cross_entropy, reduction="none")
    add("cross_entropy", loss, ROWS[0], np.array([39, -100, 0]))
    add("cross_entropy", loss, IMAGES, ints(6, 2, 5, 7), axis=1)


def rms(x, weight=None, eps=1e-6):
    return F.rms_norm(x, x.shape[-1:], weight, eps)


def normalization():
    add("layer_norm", lambda x, w, b: F.layer_norm(x, w.shape, w, b), ROWS, WEIGHT, BIAS)
    add("layer_norm", lambda x: F.layer_norm(x, (5, 7)), IMAGES / 100, axis=(2, 3))
    add("rms_norm", lambda x, w: F.rms_norm(x, w.shape, w), ROWS / 1000, WEIGHT)
    add(
        "rms_norm", lambda x, w, b: rms(x, 1 + w) + b, ROWS, WEIGHT, BIAS, eps=1e-6, weight_offset=1
    )

    def weighted(x, other, weight):
        return F.layer_norm(2 * x + other, weight.shape, weight)

    add("add_layer_norm", weighted, ROWS, OTHER, WEIGHT, alpha=2)
    add("group_norm", lambda x: F.group_norm(x, 2), IMAGES / 100, num_groups=2)

    def with_silu(x, weight, bias):
        return F.silu(F.group_norm(x, 3, weight, bias))

    add("group_norm", with_silu, IMAGES, *CHANNELS[:2], num_groups=3, activation="silu")
    add("batch_norm", F.batch_norm, IMAGES, CHANNELS[0], abs(CHANNELS[1]), *CHANNELS[2:])
    add("normalize", F.normalize, IMAGES * (ints(2, 5, 7) > 0), axis=1)


def fused():
    add("add_rms_norm", lambda x, r, w: (rms(x + r, w), x + r), ROWS, OTHER, WEIGHT)
    gated = ROWS, OTHER, WEIGHT
    add("gated_rms_norm", lambda x, g, w: rms(x, w) * F.silu(g), *gated)
    add("gated_rms_norm", lambda x, g, w: rms(x * F.silu(g), w), *gated, norm_before_gate=False)
    heads = ROWS, floats(2, 2, 40), WEIGHT, BIAS
    add("rms_norm_qk", lambda q, k, qw, kw: (rms(q, qw), rms(k, kw)), *heads)
    add("rms_norm_fp8", lambda x, w: by_magnitude(rms(x, w)), ROWS, WEIGHT, dtype=FP8)


def moe():
    def route(logits, bias=0, scoring="softmax", renormalize=True, scale=1):
        score = logits.softmax(-1) if scoring == "softmax" else logits.sigmoid()
        experts = (score + bias).topk(4).indices
        weights = score.gather(-1, experts)
        return scale * (F.normalize(weights, 1, -1) if renormalize else weights), experts.int()

    for options in {}, {"renormalize": False}, {"scoring": "sigmoid", "scale": 2.5}:
        add("moe_route", partial(route, **options), ROWS, top_k=4, **options)
        add("moe_route", partial(route, **options), ROWS, BIAS / 10, top_k=4, **options)

    def group(experts):
        flat, blocks = experts.flatten(), (experts.numel() + 9 * 15) // 16
        counts = flat.bincount(minlength=9)
        padding = -counts % 16
        order = flat.argsort(stable=True)
        rows = (order.argsort() + (padding.cumsum(0) - padding)[flat]).view_as(experts)
        tokens = torch.full([blocks * 16], -1).index_put([rows], torch.arange(len(rows))[:, None])
        owners = torch.arange(9).repeat_interleave((counts + padding) // 16)
        owners = F.pad(owners, (0, blocks - len(owners)), value=-1)
        return rows.int(), tokens.int(), owners.int(), counts.int()

    add("moe_group", group, ints(8, 150, 3), num_experts=9, block_rows=16)

    def combine(x, rows, weights):
        return torch.einsum("tkd,tk->td", x[rows], weights * (rows >= 0))

    add("moe_combine", combine, floats(9, 40), ints(10, 6, 4) - 1, floats(6, 4))


def by_magnitude(x, dims=(-1,), dtype=FP8, power_of_two=False):
    top = torch.finfo(dtype).max if dtype.is_floating_point else 127
    scale = x.abs().amax(dims, keepdim=True) / top
    scale = scale.log2().ceil().exp2() if power_of_two else scale
    steps = x / scale if dtype.is_floating_point else (x / scale).round()
    return steps.to(dtype), scale.squeeze(dims)


def faked(x, scale, zero_point, low, high):
    """The codes of PyTorch's quantisation, with a scale for each row."""
    rounded = torch.fake_quantize_per_channel_affine(x, scale, zero_point, 0, low, high)
    return (rounded / scale[:, None]).round() + zero_point[:, None]


def quantization():
    scale, zero = abs(floats(3, 1)) / 50, ints(100, 3, 1, dtype=np.int32)

    def static(x, scale, zero_point):
        return faked(x, scale[:, 0], zero_point[:, 0], 0, 255).to(torch.uint8)

    add("quantize", static, ROWS[0], scale, zero, dtype="u8")
    add("quantize", lambda x, s: (x / s).to(FP8), ROWS, np.array(0.1, "f4"), dtype=FP8)
    codes = ints(256, 3, 40, dtype=np.uint8)
    add("dequantize", lambda q, s, z: (q - z) * s, codes, scale, zero, dtype="f32")
    add("quantize_rows", by_magnitude, ROWS, dtype=FP8)
    per_channel = partial(by_magnitude, dims=(0, 2, 3), dtype=torch.int8, power_of_two=True)
    add("quantize_rows", per_channel, IMAGES, power_of_two=True, dtype="i8", axis=(0, 2, 3))

    def asymmetric(x):
        low, high = x.amin(1).clamp(max=0), x.amax(1).clamp(min=0)
        scale = (high - low) / 255
        zero_point = (-low / scale).round().int()
        return faked(x, scale, zero_point, 0, 255).to(torch.uint8), scale, zero_point

    add("quantize_asymmetric", asymmetric, ROWS[0] + np.float32([[0], [3], [-3]]))

    def cut(x, shape, dims):
        codes, scale = by_magnitude(x.view(shape), dims)
        return codes.view(x.shape), scale

    add("quantize_groups", partial(cut, shape=(3, 2, 128), dims=(2,)), floats(3, 256), dtype=FP8)
    blocks = partial(cut, shape=(2, 3, 5, 8), dims=(1, 3))
    add("quantize_blocks", blocks, floats(6, 40), block_rows=3, block_columns=8, dtype=FP8)

    def spread(codes, scale):
        return codes * torch.kron(scale, torch.ones(len(codes) // len(scale), 8))

    add("dequantize_groups", spread, codes, floats(3, 5), dtype="f32")
    add("dequantize_blocks", spread, codes.view(np.int8), floats(1, 5), dtype="f32")
    add("pack_int4", lambda x: x[:, ::2] & 15 | x[:, 1::2] << 4, codes)
    add("pack_int4", lambda x: x[:, ::2] << 4 | x[:, 1::2] & 15, codes, high_first=True)

    def unpacked(x, dtype, shifts):
        return torch.stack([(x << n).view(dtype) >> 4 for n in shifts], -1).flatten(-2)

    add("unpack_int4", partial(unpacked, dtype=torch.int8, shifts=(4, 0)), codes, dtype="i8")
    high_first = partial(unpacked, dtype=torch.uint8, shifts=(0, 4))
    add("unpack_int4", high_first, codes, high_first=True, dtype="u8")

    def rope_fp8(x, cos, sin, scale):
        return (token_table.rope(x, cos, sin) / scale).to(FP8)

    add("rope_fp8", rope_fp8, token_table.Q, *token_table.TABLES, np.array(0.1, "f4"), dtype=FP8)


for family in reduction, scans_and_ranks, softmax, normalization, fused, moe, quantization:
    family()
