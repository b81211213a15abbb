"""`.at`, `.put` and reductions on bounds, straight from their definitions."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from math import prod
from typing import Any

import numpy as np

from kgen.ir.movement import NEED_AN_ELEMENT
from kgen.ir.program import At, Node, Put, Reduce
from kgen.verify import accumulate
from kgen.verify.along import Rows
from kgen.verify.bounds import Bounds, anything, between, choose, union
from kgen.verify.call import Call
from kgen.verify.numbers import Array

NEVER = np.asarray(False)

_MOST_CANDIDATES = 8  # for one position; past that, it counts as unknown


@dataclass(frozen=True)
class Rivals:
    """Every value that a put may leave, each with the flat position of its element in the space."""

    shape: tuple[int, ...]
    targets: Array
    values: Bounds


@dataclass
class Movement:
    """Each operation also takes and gives `failed`: the elements that an error went into.

    A kernel need not work out an element that nothing uses, so only an error that reaches a result
    must be raised. Any error may be.
    """

    call: Call
    errors: dict[str, type[Exception]] = field(default_factory=dict)  # by what goes wrong
    repeats: bool = True  # whether a second call must give the same bits
    touched: dict[Node, Array] = field(default_factory=dict)  # the elements that a put may write
    rivals: dict[Node, Rivals] = field(default_factory=dict)

    def _note(self, node: Node, where: Array, cause: str) -> None:
        # A put into an empty tensor still has writers, and they miss it.
        extents = self._writers(node) if node.op == "put" else self.call.extents(node.axes)
        # A read from an empty axis may be refused even among the terms of an empty sum.
        is_hopeless = node.op == "at" and 0 in self.call.extents(node.detail.axes)
        is_hopeless &= any(0 not in self.call.shape(tensor) for tensor in self.call.written)
        if is_hopeless or (where.any() and 0 not in extents):
            self.errors[cause] = IndexError

    def _candidates(
        self, axes: Sequence[str], positions: Sequence[Bounds]
    ) -> Iterator[dict[str, Array]]:
        """Every choice of positions that the bounds permit, unless they are too far apart."""
        choices = []
        for position in positions:
            gap = _gap(position) * ~_is_unknown([position])
            steps = (np.minimum(gap, step) for step in range(int(gap.max(initial=0)) + 1))
            kind = np.uint64 if position.low.dtype == np.uint64 else np.int64
            choices.append([position.low.astype(kind) + step.astype(kind) for step in steps])
        return (dict(zip(axes, chosen, strict=True)) for chosen in itertools.product(*choices))

    def _outside(self, node: Node, positions: Mapping[str, Array], ends: Sequence[Bounds]) -> Array:
        found = NEVER
        for (axis, position), own in zip(positions.items(), ends, strict=True):
            size, policy = self.call.sizes[axis], node.detail.outside
            if policy in ("error", "value", "skip") or size == 0:
                beyond = (position < 0) | (position >= size)
                found = found | beyond
                if policy not in ("value", "skip"):
                    cause = f"an index is outside the axis '{axis}'"
                    self._note(node, np.asarray((own.low < 0) | (own.high >= size)), cause)
        return found

    def _gather(self, array: Array, positions: Mapping[str, Array]) -> Array:
        array = self.call.padded(array)
        if array.size == 1:
            return array
        index: list[Any] = list(np.indices(array.shape, sparse=True))
        for axis, position in positions.items():
            (place,) = self.call.places([axis])
            index[place] = position if array.shape[place] > 1 else 0
        if 0 in (array.shape[place] for place in self.call.places(positions)):
            return np.zeros(np.broadcast_shapes(*map(np.shape, index)), array.dtype)
        return self.call.padded(array[tuple(index)])

    def at(
        self, node: Node, args: Sequence[Bounds], failed: Sequence[Array], dtype: str
    ) -> tuple[Bounds, Array]:
        detail: At = node.detail
        value, positions = args[0], args[1 : 1 + len(detail.axes)]
        unknown, found, fails = _is_unknown(positions), [], list[Array]()
        for chosen in self._candidates(detail.axes, positions):
            outside = self._outside(node, chosen, positions)
            inside = {a: _inside(p, self.call.sizes[a], detail.outside) for a, p in chosen.items()}
            read = Bounds(*(self._gather(part, inside) for part in value.arrays))
            carried = self._gather(failed[0], inside)
            if detail.outside == "value":
                found.append(choose(outside, args[-1], read))
                fails.append(np.where(outside, failed[-1], carried))
            else:
                found.append(read)
                fails.append(outside | carried)
        result = choose(unknown, anything(dtype), union(found)) if unknown.any() else union(found)
        fail = reduce(np.logical_and, fails) & ~unknown
        return result, reduce(np.logical_or, failed[1 : 1 + len(positions)], fail)

    def note_if_empty(self, reduction: Node) -> bool:
        """Whether it needs an element and has none."""
        call, detail = self.call, reduction.detail
        if detail.kind not in NEED_AN_ELEMENT or 0 not in call.extents(detail.axes):
            return False
        puts = (other for other in call.form.program.nodes if other.op == "put")
        written = (*map(call.shape, call.written), *map(self._writers, puts))
        if any(0 not in shape for shape in written):
            self.errors[f"{detail.kind} is over an empty axis"] = ValueError
        return True

    def reduce(self, node: Node, value: Bounds, failed: Array, dtype: str) -> tuple[Bounds, Array]:
        detail: Reduce = node.detail
        if self.note_if_empty(node):
            return anything(dtype), ~NEVER
        rows = Rows(self.call, detail.axes, *value.arrays, failed)
        result = accumulate.reduction(detail.kind, value.map(rows.of), dtype)
        return result, rows.of(failed).any(-1)

    def put(
        self, node: Node, args: Sequence[Bounds], failed: Sequence[Array], dtype: str
    ) -> tuple[Bounds, Array]:
        detail: Put = node.detail
        (base, value, *positions), shape = args, self.call.extents(node.axes)
        writers = self._writers(node)
        unknown = _is_unknown(positions)
        is_sure = reduce(
            np.logical_and, (position.low == position.high for position in positions), ~NEVER
        )

        def spread(array: Array) -> Array:
            return np.broadcast_to(array, writers).ravel()

        found, always_outside = [], ~NEVER
        for chosen in self._candidates(detail.axes, positions):
            outside = self._outside(node, chosen, positions)
            always_outside = always_outside & outside & ~unknown
            found.append(spread(np.where(outside, -1, self._flat(node, chosen))))
        # One entry for each writer and each target that it may have.
        choices = np.sort(np.stack(found), axis=0)
        is_new = np.diff(choices, axis=0, prepend=-1) > 0
        targets, sources = choices[is_new], np.nonzero(is_new)[1]
        terms = Bounds(*(spread(part)[sources] for part in value.arrays))
        sure = spread(is_sure)[sources]

        old = Bounds(*(np.broadcast_to(part, shape).ravel() for part in base.arrays))
        hits = np.bincount(targets, minlength=prod(shape))
        stays = np.bincount(targets[sure], minlength=len(hits)) == 0
        stays |= bool(detail.combine)
        owners = np.concatenate([np.flatnonzero(stays), targets])
        if detail.combine and not sure.all():
            terms = choose(sure, terms, union([terms, _neutral(detail.combine, dtype)]))
        pairs = zip(old.arrays, terms.arrays, strict=True)
        terms = Bounds(*(np.concatenate([kept[stays], new]) for kept, new in pairs))
        fold = _scattering(owners, len(hits))
        if detail.combine == "add":
            result = accumulate.total(terms, fold, dtype)
        elif detail.combine:
            result = accumulate.extreme(detail.combine, terms, fold)
        else:
            result = accumulate.any_one(terms, fold)
        result = Bounds(*(part.reshape(shape) for part in choose(hits > 0, result, old).arrays))

        is_lost = bool(spread(unknown).any())
        races = detail.combine == "add" and base.is_float and not detail.deterministic
        if (races or not detail.combine) and (is_lost or hits.max(initial=0) > 1):
            self.repeats = False
            if not (detail.combine or is_lost):
                self.rivals[node] = Rivals(shape, owners, terms)
        self.touched[node] = hits.reshape(shape) + is_lost > 0
        fail = np.broadcast_to(failed[0], shape).ravel() & stays & (not is_lost)
        fail[targets[spread(failed[1])[sources] & sure]] = True
        lost = [*failed[2:], always_outside & (detail.outside == "error")]
        fail = ~NEVER if any(spread(flags).any() for flags in lost) else fail.reshape(shape)
        return anything(dtype) if is_lost else result, fail

    def _writers(self, put: Node) -> tuple[int, ...]:
        operands = (self.call.form.program.nodes[arg].axes for arg in put.args[1:])
        return self.call.extents((put.axes - set(put.detail.axes)).union(*operands))

    def _flat(self, put: Node, positions: Mapping[str, Array]) -> Array:
        shape = self.call.extents(put.axes)
        index = list(np.indices(shape, sparse=True))
        for axis, position in positions.items():
            index[self.call.places([axis])[0]] = _inside(position, self.call.sizes[axis], "clamp")
        return sum(along * prod(shape[place + 1 :]) for place, along in enumerate(index))


def _gap(position: Bounds) -> Array:
    return np.asarray(position.high.astype(np.uint64) - position.low.astype(np.uint64))


def _is_unknown(positions: Iterable[Bounds]) -> Array:
    return np.asarray(
        reduce(np.logical_or, (_gap(p) >= _MOST_CANDIDATES for p in positions), NEVER)
    )


def _inside(position: Array, size: int, policy: str) -> Array:
    if size <= 1:
        position = np.zeros_like(position)
    elif policy == "wrap":
        position = position % size
    elif policy == "reflect":
        turn = position % (2 * size - 2)
        position = np.where(turn < size, turn, 2 * size - 2 - turn)
    return np.clip(position, 0, max(size - 1, 0)).astype(np.int64)


def _neutral(combine: str, dtype: str) -> Bounds:
    whole = anything(dtype)
    value = {"add": np.zeros_like(whole.low), "max": whole.low, "min": whole.high}[combine]
    return replace(between(value, value), nan=NEVER)


def _scattering(owners: Array, count: int) -> Callable[[np.ufunc, Array, Any], Array]:
    def fold(ufunc: np.ufunc, terms: Array, start: Any) -> Array:
        result = np.full(count, start, terms.dtype)
        ufunc.at(result, owners, terms)
        return result

    return fold
