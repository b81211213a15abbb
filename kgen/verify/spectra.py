"""Bounds on transforms and on products of complex numbers, along the last dimension.

Each takes the one or two parts of its terms, and gives a disc as a complex middle and a radius.
"""

from collections.abc import Sequence
from math import log2

import numpy as np

from kgen.verify import numbers
from kgen.verify.bounds import Bounds, anything, between, choose
from kgen.verify.numbers import Array
from kgen.verify.products import Ball

Disc = tuple[Array, Array]  # whose radius is not finite if nothing can be said


def _disc(parts: Sequence[Bounds]) -> Disc:
    balls = [Ball.of(part) for part in parts]
    middle = balls[0].middle + 1j * balls[1].middle if len(balls) == 2 else balls[0].middle
    radius = sum(
        np.where(part.nan | np.isinf(part.low) | np.isinf(part.high), np.inf, ball.radius)
        for part, ball in zip(parts, balls, strict=True)
    )
    return middle, radius


def part_of(disc: Disc, number: int, dtype: str) -> Bounds:
    middle, radius = (disc[0].real, disc[0].imag)[number], disc[1]
    low, high = middle - radius, middle + radius
    result = between(np.where(low == 0, -0.0, low), np.where(high == 0, 0.0, high), True)
    return choose(np.isfinite(radius), result, anything(dtype))


def transform(kind: str, parts: Sequence[Bounds], count: int, dtype: str) -> Disc:
    """`count` is the size of the result. Each halving may lose an ulp or two of its largest bin."""
    (middle, radius), info = _disc(parts), numbers.float_info(dtype)
    length = count if kind == "irfft" else middle.shape[-1]
    if kind == "irfft":
        middle, radius = middle[..., : length // 2 + 1], 2 * radius[..., : length // 2 + 1]
    if 0 in (length, middle.size):
        return np.zeros((*middle.shape[:-1], count)), np.zeros(())
    result = getattr(np.fft, kind)(middle, length)
    levels, scale = log2(length) + 3, 1 / length if kind.startswith("i") else 1
    error = scale * radius.sum(-1, keepdims=True)
    peak = np.abs(result).max(-1, keepdims=True) + error
    error += 2 * levels * (float(info.eps) * peak + length * float(info.smallest_subnormal))
    # A convolution that stands for an awkward length is longer, and is scaled only at its end.
    overflows = ~(np.abs(middle).sum(-1, keepdims=True) * 8 * length < float(info.max))
    return result, np.where(overflows, np.inf, error)


def product(parts: Sequence[Bounds], dtype: str, running: bool) -> Disc:
    (middle, radius), info = _disc(parts), numbers.float_info(dtype)

    def fold(terms: Array) -> Array:
        return np.cumprod(terms, -1) if running else np.prod(terms, -1)

    size = np.abs(middle)
    most = (size + radius) * (1 + 3 * float(info.eps))
    # In some order, a partial product may overflow or underflow.
    is_safe = fold(np.maximum(most, 1)) < float(info.max) / 2
    is_safe &= fold(np.minimum(size, 1)) * float(info.eps) > float(info.smallest_normal)
    return fold(middle), np.where(is_safe, fold(most) - fold(size), np.inf)
