"""Each output element comes from elsewhere in the inputs, or from a few neighbours."""

import torch
from torch import Tensor
from torch.nn import functional

from benchmarks.workload import Draw, Size, Workload, own_op
from kgen import ops

f16, bf16, f32, u8 = torch.float16, torch.bfloat16, torch.float32, torch.uint8


def peer_swiglu(x: Tensor) -> Tensor:
    gate, up = x.chunk(2, -1)
    return functional.silu(gate) * up


def peer_hwc_to_chw(x: Tensor) -> Tensor:
    normalised = (x.permute(0, 3, 1, 2).float() - 127) / 58
    return normalised.to(f16, memory_format=torch.contiguous_format)


def narrow_parts(draw: Draw) -> list[Tensor]:
    rows, width = draw.shape
    return [draw.normal(rows, part) for part in (3, 5, width - 8)]


def qkv_sizes(x: Tensor) -> list[int]:
    """Four query heads share each key and value."""
    shared = x.shape[1] // 6
    return [x.shape[1] - 2 * shared, shared, shared]


def distinct_ids_and_table(draw: Draw) -> tuple[Tensor, Tensor]:
    vocabulary, tokens, width = draw.shape
    return draw.permutation(vocabulary)[:tokens], draw.normal(vocabulary, width)


def heads_and_tables(draw: Draw) -> tuple[Tensor, ...]:
    _, tokens, _, width = draw.shape
    return draw.normal(), *(draw.normal(tokens, 1, width // 2, dtype=f32) for _ in range(2))


def peer_rope(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    first, second = x.float().chunk(2, -1)
    return torch.cat([first * cos - second * sin, second * cos + first * sin], -1).to(x.dtype)


def peer_causal_conv1d(x: Tensor, weight: Tensor) -> Tensor:
    channels, _, width = weight.shape
    padded = functional.conv1d(x, weight, padding=width - 1, groups=channels)
    return functional.silu(padded[..., : x.shape[-1]])


WORKLOADS = (
    Workload(
        "swiglu",
        peer=peer_swiglu,
        ours=lambda x: ops.swiglu(x),
        inputs=lambda draw: (draw.normal(),),
        target=99,
        size=Size((8192, 28672), bf16),
        nearby=(Size((8192, 28678), bf16), Size((12000, 22016), f16)),
    ),
    Workload(
        "nchw_to_nhwc",
        peer=lambda x: x.permute(0, 2, 3, 1).contiguous(),
        ours=lambda x: ops.nchw_to_nhwc(x),
        inputs=lambda draw: (draw.normal(),),
        target=98,
        size=Size((256, 64, 112, 112), f16),
        nearby=(Size((256, 64, 111, 111), f16), Size((200, 96, 104, 104), bf16)),
    ),
    Workload(
        "hwc_to_chw",
        peer=peer_hwc_to_chw,
        ours=lambda x: own_op("hwc_to_chw")(x),
        inputs=lambda draw: (draw.below(255),),
        target=88,
        size=Size((256, 512, 512, 3), u8),
        nearby=(Size((256, 511, 509, 3), u8), Size((200, 480, 640, 3), u8)),
    ),
    Workload(
        "concat_rows",
        peer=lambda *parts: torch.cat(parts, 0),
        ours=lambda *parts: ops.concat(parts, axis=0),
        inputs=lambda draw: [draw.normal() for _ in range(4)],
        target=98,
        size=Size((16384, 4096), f16),
        nearby=(Size((16383, 4099), f16), Size((12000, 4104), bf16)),
    ),
    Workload(
        "concat_narrow",
        peer=lambda *parts: torch.cat(parts, 1),
        ours=lambda *parts: ops.concat(parts, axis=1),
        inputs=narrow_parts,
        target=98,
        size=Size((2**22, 32), f32),
        nearby=(Size((2**22 - 3, 31), f32), Size((3 * 2**21, 40), f16)),
    ),
    Workload(
        "concat_100",
        peer=lambda *parts: torch.cat(parts, 1),
        ours=lambda *parts: ops.concat(parts, axis=1),
        inputs=lambda draw: [draw.normal() for _ in range(100)],
        target=92,
        size=Size((32768, 48), f16),
        nearby=(Size((32768, 47), f16), Size((25000, 56), bf16)),
    ),
    Workload(
        "split_qkv",
        peer=lambda x: [part.contiguous() for part in x.split(qkv_sizes(x), 1)],
        ours=lambda x: ops.split(x, qkv_sizes(x), axis=1),
        inputs=lambda draw: (draw.normal(),),
        target=95,
        size=Size((32768, 6144), bf16),
        nearby=(Size((32768, 6150), bf16), Size((40000, 4608), f16)),
    ),
    Workload(
        "pad_reflect",
        peer=lambda x: functional.pad(x, (3, 3, 3, 3), "reflect"),
        ours=lambda x: ops.pad2d(x, 3, 3, 3, 3, mode="reflect"),
        inputs=lambda draw: (draw.normal(),),
        target=95,
        size=Size((64, 64, 224, 224), f16),
        nearby=(Size((64, 64, 223, 227), f16), Size((50, 64, 256, 256), bf16)),
    ),
    Workload(
        "embedding",
        peer=functional.embedding,
        ours=lambda ids, table: ops.embedding(ids, table),
        inputs=distinct_ids_and_table,
        target=95,
        size=Size((128256, 65536, 4096), bf16),
        nearby=(Size((128256, 65536, 4099), bf16), Size((151936, 50000, 3584), f16)),
        bytes_read=lambda ids, table: ids.nbytes + len(ids) * table[0].nbytes,
    ),
    Workload(
        "rope",
        peer=peer_rope,
        ours=lambda x, cos, sin: ops.rope(x, cos[:, 0], sin[:, 0]),
        inputs=heads_and_tables,
        target=95,
        size=Size((16, 4096, 32, 128), bf16),
        nearby=(Size((16, 4093, 28, 128), bf16), Size((20, 4096, 32, 96), f16)),
    ),
    Workload(
        "max_pool",
        peer=lambda x: functional.max_pool2d(x, 3, 2, 1),
        ours=lambda x: ops.max_pool2d(x, 3, 2, 1),
        inputs=lambda draw: (draw.normal(),),
        target=85,
        size=Size((256, 64, 112, 112), f16),
        nearby=(Size((256, 64, 111, 113), f16), Size((200, 64, 128, 128), bf16)),
    ),
    Workload(
        "causal_conv1d",
        peer=peer_causal_conv1d,
        ours=lambda x, weight: ops.causal_conv1d(x, weight[:, 0], activation="silu"),
        inputs=lambda draw: (draw.normal(), draw.normal(draw.shape[1], 1, 4)),
        target=95,
        size=Size((8, 4096, 4096), bf16),
        nearby=(Size((8, 4096, 4093), bf16), Size((6, 5120, 4104), f16)),
    ),
)
