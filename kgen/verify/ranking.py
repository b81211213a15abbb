"""Bounds on `topk`. Where bounds overlap, any order that they permit is right."""

from dataclasses import dataclass, replace

import numpy as np

from kgen.verify import accumulate
from kgen.verify.bounds import Bounds, between
from kgen.verify.numbers import Array


@dataclass(frozen=True)
class Places:
    """The first and the last place that each term of a row may take, the largest being at 0."""

    first: Array
    last: Array

    @classmethod
    def of(cls, terms: Bounds) -> "Places":
        worst, best = accumulate.keys(terms)
        # Each term's best key, then its worst. The sort is stable, so the lower index wins a tie.
        both = np.stack([best, worst], axis=-1).reshape(*best.shape[:-1], 2 * best.shape[-1])
        order = np.argsort(~both, axis=-1, kind="stable")
        is_worst = order % 2 == 1
        ahead = np.where(is_worst, np.cumsum(~is_worst, -1) - 1, np.cumsum(is_worst, -1))
        found = np.empty_like(ahead)
        np.put_along_axis(found, order, ahead, -1)
        return cls(found[..., ::2], found[..., 1::2])

    def ids(self, count: int) -> Bounds:
        """For each of the first `count` places, the span of the positions that may take it."""
        contenders = int((self.first < count).sum(-1).max(initial=count))
        ids = np.argsort(self.first, axis=-1, kind="stable")[..., :contenders]
        first, last = (np.take_along_axis(end, ids, -1) for end in (self.first, self.last))
        low, high = ids[..., :count].copy(), ids[..., :count].copy()
        is_open = (first != last)[..., :count]
        for place in np.unique(np.nonzero(is_open)[-1]):
            may_take = (first <= place) & (place <= last)
            low[..., place] = np.where(may_take, ids, self.first.shape[-1]).min(-1)
            high[..., place] = np.where(may_take, ids, -1).max(-1)
        return between(low, high)

    def permit(self, ids: Array) -> Array:
        """For ids within their bounds: whether each may be where it is, and is not a repeat."""
        first, last = (np.take_along_axis(end, ids, -1) for end in (self.first, self.last))
        order = np.argsort(ids, axis=-1, kind="stable")
        is_new = np.empty(ids.shape, bool)
        steps = np.diff(np.take_along_axis(ids, order, -1), axis=-1, prepend=-1)
        np.put_along_axis(is_new, order, steps > 0, -1)
        place = np.arange(ids.shape[-1])
        return (first <= place) & (place <= last) & is_new


def largest(terms: Bounds, count: int) -> Bounds:
    """Each end of a place's value comes from that end of every term. Either zero will do."""

    def sort(end: Array) -> Array:
        return np.sort(end, axis=-1)[..., ::-1][..., :count]

    if not terms.is_float:
        return between(sort(terms.low), sort(terms.high))
    low, high = sort(terms.low), sort(np.where(terms.nan, np.inf, terms.high))
    low = np.where(low == 0, -0.0, low)
    high = np.where(np.isnan(low), np.nan, np.where(high == 0, 0.0, high))
    result = between(low, high, terms.inexact.any(-1, keepdims=True))
    return replace(result, nan=np.arange(count) < terms.nan.sum(-1, keepdims=True))
