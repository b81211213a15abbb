"""Shapes for the tensors that the command line leaves out, which agree with those that it gives."""

from collections.abc import Mapping
from contextlib import suppress
from math import prod

from kgen import hostexpr
from kgen.errors import KgenError
from kgen.manifest import GROUP, Value
from kgen.spec.model import Spec, Tensor

Shape = tuple[int, ...]
Dim = tuple[str, ...]

EVERY_TENSOR = ""
# The default shapes of an op that has an algorithm, whose work grows faster than its tensors do.
_MATRIX, _STACK = (4096, 4096), (32, 1024, 128)
_MOST_TAPS = 8


class Sizes:
    """`named` has shapes by tensor, and `values` the scalars, constants and sizes that were set."""

    def __init__(
        self,
        spec: Spec,
        named: Mapping[str, Shape],
        values: Mapping[str, Value],
        default: Shape,
        has_algorithm: bool = False,
    ) -> None:
        self._spec, self._default, self._model = spec, default, Shape()
        self._values = {p.name: p.default for p in spec.scalars + spec.constants} | dict(values)
        keys = {axis: hostexpr.size_key(axis) for axis in spec.named_axes}
        self._axes = {axis: int(values[key]) for axis, key in keys.items() if key in values}
        self._lengths: dict[Dim, int] = {}
        self._groups: list[Shape] = []

        passed = spec.with_role("input", "update")
        given = {axis for tensor in passed for axis in tensor.axes}
        # A shape says nothing of the inputs if its sizes follow from theirs.
        candidates = [t for t in spec.tensors if not passed or set(t.axes) <= given | {GROUP}]
        candidates.sort(key=lambda tensor: tensor.optional or bool(self._bounds(tensor)))
        widest = max(candidates, key=lambda tensor: (GROUP in tensor.axes, len(tensor.dims)))
        if has_algorithm:
            self._default = _STACK if len(set(widest.dims) - {(GROUP,)}) > 2 else _MATRIX
        shaped = [(tensor, named[tensor.name]) for tensor in spec.tensors if tensor.name in named]
        shaped.sort(key=lambda pair: -len(pair[1]))
        if EVERY_TENSOR in named:
            shaped.insert(0, (widest, named[EVERY_TENSOR]))
        for tensor, shape in shaped:
            self._lengths = self._read(tensor, shape) | self._lengths
        self._derive()
        for dim in list(self._lengths):
            self._choose(dim, self._lengths[dim])
        for dim, length in self._read(widest, self._default_for(widest)).items():
            self._choose(dim, length)
        self.group = self._groups[0] if self._groups else ()
        if has_algorithm:
            self._model = self.shape_of(widest)

    def shape_of(self, tensor: Tensor) -> Shape:
        named = [dim for dim in tensor.dims if dim != (GROUP,)]
        for dim in reversed(named):
            self._choose(dim, self._usual(tensor, dim))
        lengths = {dim: (self._length(dim),) for dim in named}
        return tuple(size for dim in tensor.dims for size in lengths.get(dim, self.group))

    def _length(self, dim: Dim) -> int:
        return self._lengths.get(dim, prod(self._axes.get(axis, 1) for axis in dim))

    def _read(self, tensor: Tensor, shape: Shape) -> dict[Dim, int]:
        """Notes its `...`, and gives the length of each other dimension."""
        dims, has_group = list(tensor.dims), GROUP in tensor.axes
        spare = len(shape) - len(dims) + has_group
        if spare < 0 or (spare and not has_group):
            wanted = f"{'at least ' * has_group}{len(dims) - has_group}"
            raise KgenError(f"--shape: '{tensor.name}' has {wanted} dimensions, not {len(shape)}")
        if has_group:
            start = dims.index((GROUP,))
            self._groups.append(shape[start : start + spare])
            dims[start : start + 1] = [(GROUP,)] * spare
        return {dim: size for dim, size in zip(dims, shape, strict=True) if dim != (GROUP,)}

    def _derive(self) -> None:
        """Adds the sizes that follow from those known, by the spec's `axes` or by division."""
        from kgen.ir.sizes import host_expression

        spec, count = self._spec, -1
        words = {name: value for name, value in self._values.items() if isinstance(value, str)}
        while count < len(self._axes):
            count = len(self._axes)
            known = self._values | {hostexpr.size_key(a): n for a, n in self._axes.items()}
            for axis in spec.axes.keys() - self._axes.keys():
                with suppress(NameError, ValueError):
                    text = host_expression(spec, spec.axes[axis], (), words)
                    self._axes[axis] = max(int(hostexpr.evaluate(text, known)), 0)
            for dim, length in self._lengths.items():
                if len(unknown := [axis for axis in dim if axis not in self._axes]) == 1:
                    rest = prod(self._axes.get(axis, 1) for axis in dim)
                    self._axes[unknown[0]] = length // max(rest, 1)

    def _choose(self, dim: Dim, length: int) -> None:
        """Gives sizes to the axes that have none, so that the dimension is about this long."""
        if unknown := [axis for axis in dim if axis not in self._axes]:
            rest = max(prod(self._axes.get(axis, 1) for axis in dim), 1)
            self._axes |= dict.fromkeys(unknown, 1) | {unknown[-1]: -(-length // rest)}
            self._derive()

    def _bounds(self, *tensors: Tensor) -> set[str]:
        """The axes that these index, to judge by the ranges that their tests draw from."""
        ends = [end.text for t in tensors for end in self._spec.test.ranges.get(t.name, ())]
        return {axis for axis in self._spec.named_axes if any(f"size({axis})" in e for e in ends)}

    def _usual(self, tensor: Tensor, dim: Dim) -> int:
        """A window is as long as in the spec's tests, and a table as long as there is room for."""
        tested = self._spec.test.sizes
        indexed = set() if self._bounds(tensor) else self._bounds(*self._spec.tensors)
        from_end = len(tensor.dims) - tensor.dims.index(dim)
        is_tested = len(tensor.dims) > 1 and set(dim) <= tested.keys() - indexed
        length = prod(max(tested[axis]) for axis in dim) if is_tested else 0
        # An algorithm's operands are alike: as many keys as queries, and a square matrix.
        if len(self._model) >= from_end and not 0 < length <= _MOST_TAPS:
            return self._model[-from_end]
        if is_tested:
            return length
        others = (prod(self.group) if d == (GROUP,) else self._length(d) for d in tensor.dims)
        return max(1, min(prod(self._default) // max(prod(others), 1), max(self._default)))

    def _default_for(self, tensor: Tensor) -> Shape:
        if layout := self._spec.layout:
            first = max(1, prod(self._default) // prod(size or 1 for size in layout.shape))
            return tuple(first if size is None else size for size in layout.shape)
        rank = len(tensor.dims)
        if GROUP in tensor.axes:
            rank = max(rank - 1, len(self._default))
        return ((1,) * rank + self._default)[len(self._default) :]
