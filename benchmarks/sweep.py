"""Softmax and RMS norm over rows of every size, to show any cliff between schedules."""

from dataclasses import replace

import torch
from torch.nn import functional

from benchmarks.workload import Ratio, Size, Workload
from kgen import ops

_WIDTHS = (8, 63, 256, 1023, 4096, 12289, 32768, 50257, 131072, 262144)
_ROWS = (1, 32, 1024, 65536)
_MOST_ELEMENTS = 1 << 29  # so the widest rows are fewer

_SIZES = [
    Size((min(rows, _MOST_ELEMENTS // width), width), torch.bfloat16)
    for rows in _ROWS
    for width in _WIDTHS
]
_OPS = (
    Workload(
        "sweep_softmax",
        peer=lambda x: x.softmax(1),
        ours=lambda x: ops.softmax(x),
        inputs=lambda draw: (draw.normal(),),
        target=Ratio(0.9),
        size=_SIZES[0],
    ),
    Workload(
        "sweep_rms_norm",
        peer=lambda x, weight: functional.rms_norm(x, weight.shape, weight, 1e-6),
        ours=lambda x, weight: ops.rms_norm(x, weight, eps=1e-6),
        inputs=lambda draw: (draw.normal(), draw.normal(draw.shape[1])),
        target=Ratio(0.9),
        size=_SIZES[0],
    ),
)

WORKLOADS = tuple(replace(op, size=size) for op in _OPS for size in _SIZES)
