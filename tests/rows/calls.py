"""A formula, and a call of it for every schedule, on views that lie against pages that fault."""

import numpy as np

from kgen.verify.layouts import Placement
from kgen.verify.memory import guarded

# The variant, and the shape, strides and first element's misalignment of the rows that it takes.
CALLS = [
    ("held", (37, 4), (4, 1), 0),
    ("held", (70, 7), (9, 1), 1),
    ("held", (3, 1300), (1304, 1), 0),
    ("held", (2, 3, 50), (-400, 120, -2), 0),
    ("held_peeled", (9, 67), (67, 1), 0),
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
