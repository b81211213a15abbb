"""A formula, and a call of it for every schedule, on views that lie against pages that fault."""

import numpy as np

from kgen.verify.layouts import Placement
from kgen.verify.memory import guarded

# The variant, and the shape, strides and first element's misalignment of the rows that it takes.
CALLS = [
    ("held", (37, 4), (4, 1), 0),
    ("held", (70, 7), (9, 1), 1),
    ("held_staged", (149, 17), (17, 1), 0),
    ("held_staged", (21, 63), (63, 1), 0),
    ("held", (3, 1300), (1304, 1), 0),
    ("held", (2, 3, 50), (-400, 120, -2), 0),
    ("held_small", (3, 601), (601, 1), 1),
    ("held_peeled", (9, 131), (131, 1), 0),
    ("held_peeled", (4, 2501), (2503, 1), 3),
    ("held_peeled", (32, 8301), (8301, 1), 0),
    ("clustered", (2, 16400), (16400, 1), 0),
    ("clustered_peeled", (3, 40001), (40001, 1), 1),
    ("streamed", (2, 20000), (20000, 1), 0),
    ("streamed_peeled", (3, 20001), (20001, 1), 3),
    ("split", (2, 20000), (20000, 1), 0),
    ("split_peeled", (3, 20001), (20001, 1), 2),
    ("columns_held", (3, 50, 5), (250, 1, 50), 0),
    ("columns_held", (45, 75), (1, 47), 1),
    ("columns_streamed", (35, 300), (1, 35), 0),
    ("columns_split", (33, 2100), (1, 33), 0),
    ("columns_split", (3, 17000), (1, 3), 0),
]
# Two passes that reduce, with every kind of accumulator, and results at both levels.
FORMULA = """
e = exp(x - max(x, over=n))
centred = (x - mean(x, over=n)) * rsqrt(var(x, over=n) + 1)
y = e / sum(e, over=n) + centred * w
total = sum(abs(centred), over=n) + min(x, over=n)
place = argmax(x, over=n)
"""
KEYS = {
    "inputs": {"x": "T[..., n]", "w": "T[n]"},
    "outputs": {"y": "T[..., n]", "total": "T[...]", "place": "i64[...]"},
}


def expected(x, w):
    x = x.astype(float)
    e = np.exp(x - x.max(-1, keepdims=True))
    centred = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1)
    y = e / e.sum(-1, keepdims=True) + centred * w
    return y, np.abs(centred).sum(-1) + x.min(-1), x.argmax(-1)


def place(values, strides, skew, against_end):
    buffer = guarded(Placement(values.shape, strides, skew), "f32", against_end=against_end)
    buffer.fill(0xFF, values)
    return buffer


def draw(number):
    _, shape, strides, skew = CALLS[number]
    rng = np.random.default_rng(number)
    x, w = (rng.integers(-40, 40, own).astype("f4") / 8 for own in (shape, shape[-1:]))
    buffers = [place(x, strides, skew, number % 2), place(w, (1,), 0, number % 2 == 0)]
    buffers.append(place(x * 0, strides, skew, number % 2 == 0))
    results = buffers[2].view, np.empty(shape[:-1], "f4"), np.empty(shape[:-1], "i8")
    return buffers, results, expected(x, w)


SCAN_CALLS = [
    ("held", (70, 7), (9, 1), 1),
    ("held", (3, 1300), (1304, 1), 0),
    ("held_staged", (21, 63), (63, 1), 0),
    ("held_small", (3, 601), (601, 1), 1),
    ("held_peeled", (9, 131), (131, 1), 0),
    ("held_peeled", (4, 2501), (2503, 1), 3),
    ("clustered", (2, 16400), (16400, 1), 0),
    ("clustered_peeled", (3, 9001), (9001, 1), 1),
    ("streamed", (2, 5000), (5000, 1), 0),
    ("streamed_peeled", (3, 5001), (5001, 1), 3),
    ("chained", (2, 40000), (40000, 1), 0),
    ("chained_peeled", (3, 8193), (8193, 1), 2),
    ("columns_held", (45, 55), (1, 47), 1),
    ("columns_streamed", (35, 300), (1, 35), 0),
    ("columns_chained", (33, 2100), (1, 33), 0),
]
# A reduction, and then a scan of a scan.
SCANS = """
running = cumsum(x - max(x, over=n) + 8, over=n)
y = cummax(running, over=n) - running
"""


def scanned(x):
    running = (x - x.max(-1, keepdims=True) + 8).cumsum(-1)
    return np.maximum.accumulate(running, -1) - running


# As CALLS, and then how many values are wanted.
TOPK_CALLS = [
    ("ranked_in_registers", (37, 128), (128, 1), 0, 8),
    ("ranked_in_registers", (70, 7), (1, 70), 1, 7),
    ("ranked_in_registers", (5, 501), (503, 1), 1, 19),
    ("sieved", (6, 200), (200, 1), 0, 200),
    ("sieved", (2, 5000), (-5000, -1), 0, 50),
    ("sieved_peeled", (2, 9001), (9001, 1), 3, 500),
    ("sieved_split", (2, 30000), (30000, 1), 0, 50),
    ("sieved_split_peeled", (2, 30001), (30001, 1), 2, 300),
    ("merged", (2, 5000), (5000, 1), 0, 2100),
    ("merged", (1, 4101), (4101, 1), 1, 4101),
]
# A reduction before it; and after it a reduction, a scan, a position and a gather.
TOPK = """
top, ids = topk(x - min(x, over=n), over=n, into=k)
values = cumsum(top - min(top, over=k), over=k) + k * x.at(n=ids)
"""
TOPK_KEYS = {
    "scalars": {"count": "int"},
    "outputs": {"values": "T[..., k]", "ids": "i64[..., k]"},
    "axes": {"k": "count"},
}


def ranked(x, count):
    ids = np.argsort(-x, -1, kind="stable")[..., :count]
    top = np.take_along_axis(x, ids, -1)
    return (top - top[..., -1:]).cumsum(-1) + np.arange(count) * top, ids
