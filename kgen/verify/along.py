"""Scans, `topk` and the algorithms, on bounds. Each carries `failed`, as `Movement` does."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from math import prod

import numpy as np

from kgen.dtypes import DTYPES
from kgen.ir.program import Node
from kgen.verify import accumulate, attention, numbers, products, ranking, spectra
from kgen.verify.bounds import Bounds, exactly
from kgen.verify.call import Call, Shape
from kgen.verify.numbers import Array

Result = tuple[Bounds, Array]


class Rows:
    """Sees the arrays of a value with some of its axes as one, after all of the space's."""

    def __init__(self, call: Call, axes: Sequence[str], *arrays: Array) -> None:
        self._places = call.places(axes)
        self._shape = np.broadcast_shapes(call.extents(axes), *map(np.shape, arrays))
        self._last = range(-len(self._places), 0)
        self.count = prod(call.extents(axes))

    def of(self, array: Array) -> Array:
        kept = (1 if place in self._places else size for place, size in enumerate(self._shape))
        moved = np.moveaxis(np.broadcast_to(array, self._shape), self._places, self._last)
        return moved.reshape(*kept, self.count)

    def back(self, rows: Array) -> Array:
        if rows.ndim == 0:
            return rows
        moved = np.moveaxis(np.broadcast_to(False, self._shape), self._places, self._last)
        return np.moveaxis(rows.reshape(moved.shape), self._last, self._places)


def onto(call: Call, axis: str, rows: Array) -> Array:
    """With its last dimension on this axis of the space."""
    return rows.swapaxes(-1, call.places([axis])[0])[..., 0] if rows.ndim else rows


@dataclass
class Along:
    call: Call
    # For the ids of each topk: which of a result's, in the space, are a ranking that is permitted.
    rankings: dict[Node, Callable[[Array], Array]] = field(default_factory=dict)

    def scan(self, node: Node, args: Sequence[Bounds], failed: Sequence[Array]) -> Result:
        rows = Rows(self.call, node.detail.axes, *args[0].arrays, *failed)
        result = accumulate.scan(node.detail.kind, args[0].map(rows.of), self._dtype(node))
        return result.map(rows.back), rows.back(np.logical_or.accumulate(rows.of(failed[0]), -1))

    def topk(self, node: Node, args: Sequence[Bounds], failed: Sequence[Array]) -> Result:
        call, into = self.call, node.detail.into
        rows = Rows(call, node.detail.axes, *args[0].arrays, *failed)
        terms = args[0].map(rows.of)
        if node.detail.part == "values":
            result = ranking.largest(terms, call.sizes[into])
        else:
            places = ranking.Places.of(terms)
            result = places.ids(call.sizes[into])
            self.rankings[node] = lambda ids: onto(
                call, into, places.permit(Rows(call, [into], ids).of(ids).astype(np.int64))
            )
        return result.map(lambda part: onto(call, into, part)), rows.of(failed[0]).any(-1)

    def dot(self, node: Node, args: Sequence[Bounds], failed: Sequence[Array]) -> Result:
        axes, dtype = node.detail.axes, self._dtype(node)
        left, right = (self._shape(axes, [a], [f]) for a, f in zip(args, failed, strict=True))
        contract = products.contraction(left, right, self.call.places(axes))
        if numbers.is_float(dtype):
            types = [self._dtype(operand) for operand in self._operands(node)]
            is_tf32 = node.detail.precision == "tf32" and dtype == "f32"
            result = products.dot(args[0], args[1], types, contract, dtype, is_tf32)
        else:
            result = products.integer_dot(args[0], args[1], contract, dtype)
        fails = (Rows(self.call, axes, flags).of(flags).any(-1) for flags in failed)
        return result, next(fails) | next(fails)

    def attend(self, node: Node, args: Sequence[Bounds], failed: Sequence[Array]) -> Result:
        (score, v, mask, sink), axes, dtype = args, node.detail.axes, self._dtype(node)
        places, shape = self.call.places(axes), self._shape(axes, [score, mask, sink], failed[::2])
        # A kernel need not read a key that is masked.
        fails = np.broadcast_to((failed[0] & mask.low) | failed[2], shape)
        fails = fails.any(tuple(places), keepdims=True) | failed[3]
        contract = products.contraction(shape, self._shape(axes, [v], [failed[1]]), places)
        if node.detail.part == "sum":
            narrow = self._weight_types(node)
            return attention.weighted_sum(score, mask, v, narrow, contract, dtype), fails
        found = attention.weights(score, mask, sink, shape, places, dtype)
        if node.detail.part == "lse":
            return attention.log_sum_exp(found, dtype), fails
        if failed[1].any():
            fails = fails | (contract(found.must_count, failed[1]) > 0)
        return attention.weighted_mean(found, v, self._weight_types(node), contract, dtype), fails

    def part(self, node: Node, args: Sequence[Bounds], failed: Sequence[Array]) -> Result:
        call, whole, number, dtype = (
            self.call,
            node.detail.whole,
            node.detail.number,
            self._dtype(node),
        )
        if whole.op == "load":
            tensor = next(tensor for tensor in call.tensors if tensor.name == whole.detail)
            array = call.to_space(tensor, call.arrays[tensor.name])
            return exactly(numbers.as_parts(array)[..., number]), np.asarray(False)
        rows = Rows(call, whole.detail.axes, *failed, *(a for arg in args for a in arg.arrays))
        terms, fails = [arg.map(rows.of) for arg in args], rows.of(failed[0] | failed[-1])
        if whole.op == "transform":
            into = whole.detail.into
            disc = spectra.transform(whole.detail.kind, terms, call.sizes[into], dtype)
            result = spectra.part_of(disc, number, dtype)
            return result.map(lambda part: onto(call, into, part)), fails.any(-1)
        result = spectra.part_of(spectra.product(terms, dtype, whole.op == "scan"), number, dtype)
        if whole.op == "scan":
            return result.map(rows.back), rows.back(np.logical_or.accumulate(fails, -1))
        return result, fails.any(-1)

    def _weight_types(self, attend: Node) -> list[str]:
        """If v is narrow, its weights may take the 16-bit type of any operand of the products."""
        program, v_type = self.call.form.program, self._dtype(self._operands(attend)[1])
        if DTYPES[v_type].size > 2:
            return []
        nodes = (program.nodes[index] for index in program.needed_by(attend.args[:1]))
        types = {self._dtype(a) for dot in nodes if dot.op == "dot" for a in self._operands(dot)}
        return sorted({v_type, *types} & {"f16", "bf16"}) or ["f16", "bf16"]

    def _operands(self, node: Node) -> list[Node]:
        return [self.call.form.program.nodes[arg] for arg in node.args]

    def _dtype(self, node: Node) -> str:
        return node.type.resolve(self.call.dtypes)

    def _shape(self, axes: Sequence[str], values: Sequence[Bounds], more: Sequence[Array]) -> Shape:
        arrays = [*more, *(part for value in values for part in value.arrays)]
        return np.broadcast_shapes(self.call.extents(axes), *map(np.shape, arrays))
