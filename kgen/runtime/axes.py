"""`axis=` and `keepdims=`: between an array as it is passed, and as its spec declares it.

The chosen dimensions are one declared dimension. If no single stride walks them, the stages that
can do so take them as they are, as they do those of `...`; for the rest they are copied.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from math import prod

from kgen.manifest import GROUP, Form, Manifest, Tensor, dense_strides
from kgen.runtime.arguments import Axis
from kgen.runtime.arrays import Abstract
from kgen.runtime.layouts import padded
from kgen.runtime.shapes import Shape
from kgen.signature import declaration, may_keep_dims, takes_axis

Dim = tuple[str, ...]


def chosen_dims(axis: Axis, rank: int, tensor: str) -> list[int]:
    """In ascending order, and counted from the end."""
    listed = range(rank) if axis is None else axis if isinstance(axis, tuple) else [axis]
    if not all(-rank <= index < rank for index in listed):
        raise ValueError(f"axis is {axis}, but '{tensor}' broadcasts to rank {rank}")
    chosen = sorted({index % rank - rank for index in listed})
    if len(chosen) < len(listed):
        raise ValueError(f"axis is {axis}, which names a dimension of '{tensor}' twice")
    return chosen


class AxisChoice:
    """`shapes` are those of the arrays that are passed."""

    def __init__(
        self, manifest: Manifest, shapes: Mapping[str, Shape], axis: Axis, keepdims: bool
    ) -> None:
        self._manifest, self._axis, self._keepdims = manifest, axis, keepdims
        self.is_default = axis == -1 and not keepdims
        # The lengths that make up each declared dimension, and the tensor that gave them.
        self._parts: dict[Dim, tuple[Shape, str]] = {}
        self._rank, self._chosen = 0, [-1]
        if self.is_default:
            return
        read = [t for t in manifest.tensors if t.role != "output" and t.name in shapes]
        read = sorted(filter(takes_axis, read), key=lambda tensor: -len(shapes[tensor.name]))
        self._rank = len(shapes[read[0].name])
        self._chosen = chosen_dims(axis, self._rank, read[0].name)
        if manifest.layout and (keepdims or self._chosen != [-1]):
            cause = "keepdims is set" if keepdims else f"axis is {axis}"
            raise ValueError(f"{cause}, but the spec's layout pins the dimensions")
        for tensor in read if len(self._chosen) != 1 else ():
            shape = (1,) * self._rank + shapes[tensor.name]
            lengths = tuple(shape[index] for index in self._chosen)
            self._parts.setdefault(tensor.dims[1], (lengths, tensor.name))

    def places(self, tensor: Tensor, rank: int) -> list[list[int]]:
        """For each of `rank` declared dimensions, the array's dimensions that make it."""
        count = len(self._chosen)
        if takes_axis(tensor):
            is_whole = tensor.dims[1] in self._parts
            own = self._chosen if is_whole else [min(self._chosen, default=0) + count - 1]
            total = rank - 1 + len(own)
            last = [total + index for index in own]
            return [*([index] for index in range(total) if index not in last), last]
        places: list[list[int]] = []
        start = 0
        for dim in tensor.dims:
            if dim == (GROUP,):
                kept = self._chosen if self._keeps(tensor) else []
                width = rank - len(tensor.dims) + 1 + len(kept)
                places += ([start + i] for i in range(width) if i - width not in kept)
            else:
                width = count if dim in self._parts else 1
                places.append(list(range(start, start + width)))
            start += width
        return places

    def _keeps(self, tensor: Tensor) -> bool:
        return self._keepdims and may_keep_dims(tensor, self._manifest)

    def _surplus(self, tensor: Tensor) -> int:
        """How many more dimensions its array has than are declared."""
        count = len(self._chosen)
        return sum(count - 1 for dim in tensor.dims if dim in self._parts) + (
            count * self._keeps(tensor)
        )

    def parts(self, tensor: Tensor, view: Abstract) -> list[Abstract]:
        """Each declared dimension of an array, as a view of the dimensions that make it."""
        name, shape = tensor.name, view.shape
        if takes_axis(tensor) and tensor.role != "output":
            if tensor.role == "update" and len(shape) < self._rank:
                raise ValueError(
                    f"the update '{name}' has shape {shape}, but must have rank {self._rank}"
                )
            view = padded(view, self._rank)
        rank = len(view.shape) - self._surplus(tensor)
        named = [dim for dim in tensor.dims if dim != (GROUP,)]
        if rank < len(named) or (rank > len(named) and len(named) == len(tensor.dims)):
            raise ValueError(
                f"'{name}' has shape {shape}, but is declared {declaration(tensor)}, which with "
                f"axis={self._axis} takes {'at least ' * (len(named) < len(tensor.dims))}"
                f"{len(named) + self._surplus(tensor)} dimension(s)"
            )
        parts = [
            Abstract([view.shape[i] for i in own], view.dtype_name, [view.strides[i] for i in own])
            for own in self.places(tensor, rank)
        ]
        for dim, part in zip(_dims(tensor, rank), parts, strict=True):
            lengths, origin = self._parts.get(dim, (part.shape, name))
            if part.shape != lengths:
                raise ValueError(
                    f"'{name}' has shape {shape} as {declaration(tensor)}: with axis={self._axis}, "
                    f"'{', '.join(dim)}' is {part.shape} there and {lengths} in '{origin}'"
                )
        return parts

    def declared(self, tensor: Tensor, view: Abstract, spread: Mapping[str, Shape]) -> Abstract:
        """With one dimension for the chosen ones, unless their axis is `spread`.

        That dimension's stride means nothing if the dimension is `broken`.
        """
        if self.is_default:
            return view
        parts = self.parts(tensor, view)
        steps: list[tuple[int, int]] = []
        for dim, part in zip(_dims(tensor, len(parts)), parts, strict=True):
            own = list(zip(part.shape, part.strides, strict=True))
            fastest = next((stride for size, stride in reversed(own) if size != 1), 0)
            steps += own if dim[0] in spread or len(own) == 1 else [(prod(part.shape), fastest)]
        shape, strides = [size for size, _ in steps], [stride for _, stride in steps]
        return Abstract(shape, view.dtype_name, strides, view.address)

    def passed(self, tensor: Tensor, view: Abstract) -> Abstract:
        """The inverse of `declared`, for a view in which no axis is spread."""
        if self.is_default:
            return view
        rank = len(view.shape)
        shape, strides = ([1] * (rank + self._surplus(tensor)) for _ in range(2))
        places = self.places(tensor, rank)
        for index, dim in enumerate(_dims(tensor, rank)):
            lengths = self._parts[dim][0] if dim in self._parts else (view.shape[index],)
            for place, size, step in zip(
                places[index], lengths, dense_strides(lengths), strict=True
            ):
                shape[place], strides[place] = size, step * view.strides[index]
        return Abstract(shape, view.dtype_name, strides, view.address)

    def broken(self, tensor: Tensor, view: Abstract) -> set[Dim]:
        """Its declared dimensions that no single stride walks."""
        if not self._parts or 0 in view.shape:
            return set()
        parts = self.parts(tensor, view)
        pairs = zip(_dims(tensor, len(parts)), parts, strict=True)
        return {dim for dim, part in pairs if not _is_even(part)}

    def spreadable(self, form: Form) -> dict[str, Shape]:
        """The chosen dimensions of each axis that every stage can take as several."""
        if not self._parts:
            return {}
        flat = {a for t in self._manifest.tensors for dim in t.dims if dim[1:] for a in dim}
        for stage in form.stages:
            flat.update(stage.positions, stage.loops)
            flat.update(axis for group in stage.groups if group.is_apart for axis in group.axes)
            for view in stage.views.values():
                flat.update(view.indexed, view.mapped, *(n.steps for n in view.mapped.values()))
        return {dim[0]: parts for dim, (parts, _) in self._parts.items() if dim[0] not in flat}

    def arrange(
        self, arrays: Mapping[str, Abstract], spreadable: Mapping[str, Shape]
    ) -> tuple[dict[str, Shape], dict[str, Abstract], dict[str, Abstract]]:
        """The axes to spread, each array as the stages see it, and the copies that they need."""
        tensors = [tensor for tensor in self._manifest.tensors if tensor.name in arrays]
        broken = {t.name: {dim[0] for dim in self.broken(t, arrays[t.name])} for t in tensors}
        spread = {a: spreadable[a] for axes in broken.values() for a in axes if a in spreadable}
        views, copies = {}, {}
        for tensor in tensors:
            array = arrays[tensor.name]
            if broken[tensor.name] - set(spread):
                dense = Abstract(self.declared(tensor, array, {}).shape, array.dtype_name)
                array = self.passed(tensor, dense)
                # An input may have gained leading dimensions of length 1.
                own = slice(len(array.shape) - len(arrays[tensor.name].shape), None)
                copies[tensor.name] = Abstract(
                    array.shape[own], dense.dtype_name, array.strides[own]
                )
            views[tensor.name] = self.declared(tensor, array, spread)
        return spread, views, copies


def _dims(tensor: Tensor, rank: int) -> Sequence[Dim]:
    """With `...` once for each dimension that it stands for."""
    repeats = rank - len(tensor.dims) + 1
    return [own for dim in tensor.dims for own in [dim] * (repeats if dim == (GROUP,) else 1)]


def _is_even(part: Abstract) -> bool:
    moving = [pair for pair in zip(part.shape, part.strides, strict=True) if pair[0] != 1]
    return all(outer == size * inner for (_, outer), (size, inner) in pairwise(moving))
