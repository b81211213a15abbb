"""Ops that move data, each with a way to draw a call on random views, and NumPy's result.

A draw gives the C arguments, and a list of each written view with what it must hold.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

_WRITTEN = ["dense"] * 4 + ["transposed", "fortran", "padded", "sliced", "reversed", "stepped"]


class Draw:
    def __init__(self, rng, arena):
        self.rng, self.arena = rng, arena
        self.is_plain = rng.random() < 0.25
        self.group = tuple(self.pick(2, 3) for _ in range(self.pick(0, 1, 1, 2, 2, 5)))

    def pick(self, *among):
        return among[self.rng.integers(len(among))]

    def length(self):
        return self.pick(1, 3, 7) if len(self.group) > 2 else self.pick(1, 3, 8, 17, 48, 67, 300)

    def view(self, shape, dtype=np.int32, low=None, high=None):
        kind = "dense" if self.is_plain or not shape or 0 in shape else self.pick(*_WRITTEN)
        view = self.arena.view(
            shape or (1,), dtype, kind, 0 if self.is_plain else self.pick(0, 0, 1)
        )
        view = view.reshape(shape) if not shape else view
        if high is not None:
            view[...] = self.rng.integers(low, high, shape)
        return view


@dataclass
class Case:
    spec: str
    draw: Callable
    constants: dict = field(default_factory=dict)


CASES = {}


def case(spec, **constants):
    def register(draw):
        CASES[draw.__name__] = Case(f"name: {draw.__name__}\n{spec}", draw, constants)

    return register


@case("""
inputs: {x: "i32[..., n]"}
outputs: {y: "i32[..., m]"}
scalars: {start: int, step: int, length: int}
axes: {m: length}
compute: y = x.at(n=start + m * step) - x.at(n=0)
""")
def mapped(d):
    x, step = d.view((*d.group, d.length())), d.pick(1, 1, 2, -1, -3)
    start = int(d.rng.integers(x.shape[-1]))
    wanted = x[..., start::step] - x[..., :1]
    y = d.view(wanted.shape)
    return [x, y, start, step, y.shape[-1]], [(y, wanted)]


@case("""
inputs: {x: "i32[..., n]", index: "i64[..., k]"}
outputs: {y: "i32[..., k]"}
compute: y = x.at(n=index)
""")
def gather(d):
    x, y = d.view((*d.group, d.length())), d.view((*d.group, d.length()))
    index = d.view(y.shape[d.pick(0, -1) :], np.int64, 0, x.shape[-1])
    return [x, index, y], [(y, np.take_along_axis(x, np.broadcast_to(index, y.shape), -1))]


@case(
    """
inputs: {x: "i32[..., n]"}
outputs: {y: "i32[..., i]"}
constants: {window: int, stride: int}
axes: {r: window, i: (size(n) + 2 - window) // stride + 1}
compute: y = max(x.at(n=i * stride + r - 1, outside=0), over=r)
""",
    window=3,
    stride=2,
)
def pool(d):
    x = d.view((*d.group, d.length() * 2 - d.pick(0, 1)))
    padded = np.pad(x, [(0, 0)] * len(d.group) + [(1, 1)])
    wanted = np.lib.stride_tricks.sliding_window_view(padded, 3, -1)[..., ::2, :].max(-1)
    y = d.view(wanted.shape)
    return [x, y], [(y, wanted)]


@case("""
inputs: {x: "i32[..., n]"}
outputs: {y: "i32[..., n]", top: "i32[n]"}
compute: |
  y = x - min(x, over=n)
  top = max(x - min(x, over=n), over=...)
""")
def reductions(d):
    shape = (*d.group, d.length())
    x, top = d.view(shape), d.view(shape[-1:])
    y = d.pick(x, d.view(shape), d.view(shape))
    above = x - x.min(-1, keepdims=True)
    return [x, y, top], [(y, above), (top, above.reshape(-1, shape[-1]).max(0))]


@case("""
inputs: {index: "i32[..., k]", src: "f32[..., k]"}
updates: {x: "f32[..., n]"}
compute: x.put(src, n=index, combine=add, deterministic=True)
""")
def scatter(d):
    x = d.view((*d.group, d.length()), np.float32, -99, 99)
    src = d.view((*d.group, d.length()), np.float32, -99, 99)
    index, wanted = d.view(src.shape, np.int32, 0, x.shape[-1]), x.copy()
    np.add.at(wanted, (*np.indices(x.shape, sparse=True)[:-1], index), src)
    return [index, src, x], [(x, wanted)]


@case("""
inputs: {x: "i16[..., n]"}
outputs: {y: "i16[..., n]"}
scalars: {shifts: int}
compute: y = x.at(n=n - shifts, outside=wrap)
""")
def roll(d):
    x, shifts = d.view((*d.group, d.length()), np.int16), d.pick(0, 1, -5, 1000, 2**40)
    y = d.pick(x, d.view(x.shape, np.int16))
    return [x, y, shifts], [(y, np.roll(x, shifts, -1))]


def _widths(d):
    count = d.pick(1, 2, 5) if len(d.group) > 2 else d.pick(1, 2, 5, 130, 300)
    among = d.pick([8], [0, 8, 16], [0, 1, 3, 21])
    return [d.pick(*among) for _ in range(count)]


def _pieces(d, widths):
    """And the axis along which they were laid out, which a C caller moves to the end."""
    axis = d.pick(len(d.group), 0)
    shapes = ((*d.group[:axis], width, *d.group[axis:]) for width in [sum(widths), *widths])
    return [np.moveaxis(d.view(shape), axis, -1) for shape in shapes]


@case("""
inputs: {parts: "list[i32[..., n]]"}
outputs: {y: "i32[..., m]"}
compute: y = concat(parts, over=n, into=m)
""")
def concat(d):
    y, *parts = _pieces(d, _widths(d))
    if d.rng.random() < 0.2:
        parts[-1] = y[..., : parts[-1].shape[-1]]
    return [parts, y], [(y, np.concatenate(parts, -1))]


@case("""
inputs: {x: "i32[..., m]"}
outputs: {parts: "list[i32[..., n]]"}
scalars: {sizes: "list[int]"}
axes: {m: sum(sizes)}
compute: parts = split(x + cast(m, i32), over=m, into=n, sizes=sizes)
""")
def split(d):
    x, *parts = _pieces(d, sizes := _widths(d))
    wanted = np.split(x + np.arange(sum(sizes), dtype=np.int32), np.cumsum(sizes)[:-1], -1)
    return [x, parts, sizes], list(zip(parts, wanted, strict=True))


@case("""
inputs: {parts: "list[i32]"}
outputs: {y: "i32[..., m]"}
compute: y = concat(parts, into=m)
""")
def stack(d):
    parts = [d.view(d.group) for _ in range(d.pick(1, 4, 9, 140))]
    y = np.moveaxis(d.view((len(parts), *d.group)), 0, -1)
    y = d.pick(y, d.view(y.shape))
    return [parts, y], [(y, np.stack(parts, -1))]


def draw_call(name, rng, arena):
    """The arguments, and what the arena must hold after the call."""
    arguments, results = CASES[name].draw(Draw(rng, arena))
    wanted = arena.bytes.copy()
    for view, values in results:
        if view.size:
            arena.twin(view, wanted)[...] = values
    return arguments, wanted
