"""Each output element depends on a whole row, column or group of the input."""

import torch
from torch import Tensor
from torch.nn import functional

from benchmarks.workload import Draw, Size, Workload
from kgen import ops

f16, bf16, f32, fp8 = torch.float16, torch.bfloat16, torch.float32, torch.float8_e4m3fn


def one(draw: Draw) -> tuple[Tensor]:
    return (draw.normal(),)


def sixty_fourths(draw: Draw) -> tuple[Tensor]:
    """These add up exactly in any order, so even one that is left out shows."""
    return (draw.normal().mul_(64).round_().div_(64),)


def with_weight_and_bias(draw: Draw) -> tuple[Tensor, ...]:
    return draw.normal(), draw.normal(draw.shape[1]), draw.normal(draw.shape[1])


def logits_and_targets(draw: Draw) -> tuple[Tensor, Tensor]:
    rows, classes = draw.shape
    return draw.normal(), draw.below(classes, rows, dtype=torch.int64)


def peer_add_rms_norm(x: Tensor, residual: Tensor, weight: Tensor) -> tuple[Tensor, Tensor]:
    total = x + residual
    return functional.rms_norm(total, weight.shape, weight, 1e-6), total


def peer_quantize(x: Tensor, top: int | Tensor = 448) -> tuple[Tensor, Tensor]:
    scale = x.float().abs().amax(-1, keepdim=True).clamp_min(1e-12) / top
    return (x.float() / scale).to(fp8), scale


def exact_quantize(x: Tensor) -> tuple[Tensor, Tensor]:
    """On a GPU torch divides by a number through its reciprocal, which moves codes at ties."""
    return peer_quantize(x, x.new_full([1], 448))


def quantize(x: Tensor) -> tuple[Tensor, Tensor]:
    codes, scale = ops.quantize_rows(x, dtype=fp8)
    return codes, scale[..., None]


def peer_route(x: Tensor) -> tuple[Tensor, Tensor]:
    weight, expert = x.softmax(-1).topk(8)
    return weight / weight.sum(-1, keepdim=True), expert.int()


def exact_route(x: Tensor) -> tuple[Tensor, Tensor]:
    """torch's topk breaks ties as it likes, and its softmax rounds some unequal logits to one."""
    logits, expert = x.sort(dim=-1, descending=True, stable=True)
    return logits[:, :8].softmax(-1), expert[:, :8].int()


def cumsum(name: str, target: int, size: Size, *nearby: Size) -> Workload:
    return Workload(
        name,
        peer=lambda x: x.cumsum(-1),
        ours=lambda x: ops.cumsum(x),
        inputs=sixty_fourths,
        target=target,
        size=size,
        nearby=nearby,
    )


def softmax(name: str, target: int, size: Size, *nearby: Size) -> Workload:
    return Workload(
        name,
        peer=lambda x: x.softmax(1),
        ours=lambda x: ops.softmax(x, axis=1),
        inputs=one,
        target=target,
        size=size,
        nearby=nearby,
    )


WORKLOADS = (
    Workload(
        "sum_all",
        peer=torch.sum,
        ours=lambda x: ops.sum(x, axis=None),
        inputs=sixty_fourths,
        target=103,
        size=Size((2**28,), f32),
        nearby=(Size((2**28 - 3,), f32), Size((400_000_000,), bf16)),
    ),
    Workload(
        "sum_rows",
        peer=lambda x: x.sum(1),
        ours=lambda x: ops.sum(x, axis=1),
        inputs=one,
        target=103,
        size=Size((32768, 8192), bf16),
        nearby=(Size((32768, 8191), bf16), Size((50000, 6144), f16)),
    ),
    Workload(
        "sum_columns",
        peer=lambda x: x.sum(0),
        ours=lambda x: ops.sum(x, axis=0),
        inputs=one,
        target=99,
        size=Size((32768, 8192), bf16),
        nearby=(Size((32768, 8191), bf16), Size((50000, 6144), f16)),
    ),
    Workload(
        "max_short_rows",
        peer=lambda x: x.amax(1),
        ours=lambda x: ops.max(x, axis=1),
        inputs=one,
        target=100,
        size=Size((2**24, 8), f32),
        nearby=(Size((2**24, 7), f32), Size((12_000_000, 24), f16)),
    ),
    Workload(
        "argmax_vocab",
        peer=lambda x: x.argmax(1),
        ours=lambda x: ops.argmax(x, axis=1),
        inputs=one,
        target=95,
        size=Size((8192, 50257), bf16),
        nearby=(Size((12000, 32000), f16), Size((2500, 151936), bf16)),
    ),
    Workload(
        "channel_moments",
        peer=lambda x: torch.var_mean(x, (0, 2, 3)),
        ours=lambda x: ops.var_mean(x, axis=(0, 2, 3)),
        inputs=one,
        target=92,
        size=Size((256, 256, 56, 56), f16),
        nearby=(Size((256, 256, 55, 55), f16), Size((200, 96, 112, 112), bf16)),
    ),
    cumsum(
        "cumsum_rows",
        95,
        Size((16384, 8192), f32),
        Size((16384, 8191), f32),
        Size((40000, 6144), bf16),
    ),
    cumsum("cumsum_flat", 80, Size((2**27,), f32), Size((10**8 + 7,), f32)),
    softmax(
        "softmax_64",
        98,
        Size((2**22, 64), bf16),
        Size((2**22, 63), bf16),
        Size((3 * 10**6, 80), f16),
    ),
    softmax(
        "softmax_4k",
        97,
        Size((65536, 4096), bf16),
        Size((65536, 4099), bf16),
        Size((50000, 5120), f16),
    ),
    softmax("softmax_50257", 88, Size((4096, 50257), bf16), Size((6000, 32003), f16)),
    softmax("softmax_128k", 85, Size((2048, 131072), bf16), Size((1800, 151936), f16)),
    softmax(
        "softmax_channels",
        88,
        Size((32, 21, 512, 512), f32),
        Size((32, 19, 511, 513), f32),
        Size((12, 150, 384, 384), f16),
    ),
    Workload(
        "layer_norm",
        peer=lambda x, weight, bias: functional.layer_norm(x, weight.shape, weight, bias),
        ours=lambda x, weight, bias: ops.layer_norm(x, weight, bias),
        inputs=with_weight_and_bias,
        target=95,
        size=Size((65536, 4096), bf16),
        nearby=(Size((65536, 4099), bf16), Size((50000, 5120), f16)),
    ),
    Workload(
        "add_rms_norm",
        peer=peer_add_rms_norm,
        ours=lambda x, residual, weight: ops.add_rms_norm(x, residual, weight),
        inputs=lambda draw: (draw.normal(), draw.normal(), draw.normal(draw.shape[1])),
        target=96,
        size=Size((32768, 4096), bf16),
        nearby=(Size((32768, 4099), bf16), Size((20000, 7168), f16)),
    ),
    Workload(
        "group_norm_silu",
        peer=lambda x, weight, bias: functional.silu(functional.group_norm(x, 32, weight, bias)),
        ours=lambda x, weight, bias: ops.group_norm(x, weight, bias, 32, activation="silu"),
        inputs=with_weight_and_bias,
        target=88,
        size=Size((128, 320, 64, 64), f16),
        nearby=(Size((128, 320, 63, 65), f16), Size((100, 640, 48, 48), bf16)),
    ),
    Workload(
        "cross_entropy",
        peer=lambda x, target: functional.cross_entropy(x.float(), target, reduction="none"),
        ours=lambda x, target: ops.cross_entropy(x, target),
        inputs=logits_and_targets,
        target=92,
        size=Size((4096, 128256), bf16),
        nearby=(Size((8192, 50257), bf16), Size((3000, 151936), f16)),
    ),
    Workload(
        "quantize_rows",
        peer=peer_quantize,
        ours=quantize,
        inputs=one,
        exact=exact_quantize,
        target=100,
        size=Size((32768, 7168), bf16),
        nearby=(Size((32768, 7170), bf16), Size((50000, 5120), f16)),
    ),
    Workload(
        "quantize_groups",
        peer=peer_quantize,
        ours=quantize,
        inputs=one,
        exact=exact_quantize,
        target=99,
        size=Size((32768, 56, 128), bf16),
        nearby=(Size((50000, 40, 128), f16), Size((32768, 224, 32), bf16)),
    ),
    Workload(
        "moe_route",
        peer=peer_route,
        ours=lambda x: ops.moe_route(x, top_k=8),
        inputs=one,
        exact=exact_route,
        target=50,
        size=Size((2**19, 128), f32),
        nearby=(Size((2**18, 256), f32), Size((400_000, 160), f32)),
        small=Size((13, 20), f32),
    ),
)
