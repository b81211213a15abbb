"""Checks a call's lists, and lets the rest of a plan see each as the tensor that its pieces make.

Everywhere else in a call, a piece is an array of its own, with a name such as `parts[3]`.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count, takewhile

from kgen import hostexpr, limits
from kgen.manifest import GROUP, Form, Join, Manifest, Stage, Tensor, Value, dense_strides
from kgen.runtime import layouts, overlap
from kgen.runtime.arguments import Axis
from kgen.runtime.arrays import Abstract
from kgen.runtime.facts import Operand
from kgen.runtime.pieces import plan_stretches
from kgen.runtime.shapes import Shape, Space, check_rank
from kgen.runtime.steps import Buffer, Pointer, Step
from kgen.signature import piece_names, takes_axis


class Lists:
    def __init__(self, manifest: Manifest, passed: Mapping[str, Abstract]) -> None:
        self._manifest = manifest
        self._joins: Mapping[str, Join] = {}
        self._order: list[int] | None = None
        self._pieces: dict[str, list[Abstract]] = {}
        self._widths: dict[Join, tuple[list[int], str]] = {}  # and the argument that gave them
        self._dims: dict[str, int] = {}  # where each list's joined axis is, among its dimensions
        # The arrays that were passed, with its first piece standing for each list.
        self.samples = {t.name: passed[t.name] for t in manifest.tensors if t.name in passed}
        for tensor in manifest.tensors:
            names = (f"{tensor.name}[{number}]" for number in count())
            if pieces := [passed[name] for name in takewhile(passed.__contains__, names)]:
                _check_pieces(tensor, pieces)
                self._pieces[tensor.name], self.samples[tensor.name] = pieces, pieces[0]

    @property
    def names(self) -> dict[str, tuple[str, ...]]:
        return {name: piece_names(name, len(pieces)) for name, pieces in self._pieces.items()}

    def join(self, form: Form, axis: Axis) -> tuple[Manifest, dict[str, Abstract]]:
        """The op and its arrays with every list joined. One passed as `out` is left for `cut`."""
        self._joins = form.lists
        if not form.lists:
            return self._manifest, self.samples
        if not isinstance(axis, int):
            raise ValueError(f"axis is {axis}, but an op with lists takes one integer")
        tensors = tuple(self._as_joined(tensor, axis) for tensor in self._manifest.tensors)
        manifest = replace(self._manifest, tensors=tensors)
        views = {name: view for name, view in self.samples.items() if name not in self._pieces}
        read = [t for t in tensors if t.name in self._pieces and t.role != "output"]
        for tensor in read:  # for now, only their ranks matter
            first = self.samples[tensor.name]
            views[tensor.name] = first if form.lists[tensor.name].own else _stacked(first, 0)
        self._order = layouts.axis_order(manifest, views, axis)
        for tensor in read:
            views[tensor.name] = self._whole(tensor, len(views[tensor.name].shape), axis)
        return manifest, views

    def _as_joined(self, tensor: Tensor, axis: int) -> Tensor:
        if (join := self._joins.get(tensor.name)) is None:
            return tensor
        dims = tuple((join.joined,) if dim == (join.own,) else dim for dim in tensor.dims)
        joined = replace(tensor, dims=dims + ((join.joined,),) * (not join.own))
        if axis != -1 and takes_axis(tensor) and not takes_axis(joined):
            raise ValueError(f"axis is {axis}, but the axes of '{tensor.name}' cannot be moved")
        return joined

    def _find_dim(self, tensor: Tensor, rank: int) -> int:
        place = tensor.dims.index((self._joins[tensor.name].joined,))
        if self._order and takes_axis(tensor):
            place = self._order[-1] - len(self._order) + rank
        elif (GROUP,) in tensor.dims[:place]:
            place += rank - len(tensor.dims)
        self._dims[tensor.name] = place
        return place

    def _whole(self, tensor: Tensor, rank: int, axis: int) -> Abstract:
        name, join = tensor.name, self._joins[tensor.name]
        pieces, dim = self._pieces[name], self._find_dim(tensor, rank)
        if dim < 0:
            raise ValueError(f"axis is {axis}, which '{name}[0]' of shape {pieces[0].shape} lacks")
        _check_shapes(name, pieces, dim if join.own else None)
        if not join.own:
            pieces = [_stacked(piece, dim) for piece in pieces]
        widths = [piece.shape[dim] for piece in pieces]
        self._agree(join, widths, f"'{name}'")
        return _resized(pieces[widths.index(max(widths))], dim, sum(widths))

    def _agree(self, join: Join, widths: list[int], source: str) -> None:
        known, origin = self._widths.setdefault(join, (widths, source))
        if len(widths) != len(known):
            raise ValueError(f"{source} has {len(widths)} piece(s), but {origin} has {len(known)}")
        for number, (width, other) in enumerate(zip(widths, known, strict=True)):
            if width != other:
                cause = f"'{join.own}' is {width} in {source} and {other} in {origin}"
                raise ValueError(f"the lists differ at piece {number}: {cause}")

    def cut(
        self,
        manifest: Manifest,
        outputs: Mapping[str, Abstract],
        space: Space,
        known: Mapping[str, Value],
    ) -> dict[str, Abstract]:
        """The outputs, with each list's pieces in place of the tensor that they make."""
        for join in dict.fromkeys(self._joins.values()):
            if join.sizes or not join.own:
                self._agree(join, *_stated_widths(join, space.sizes[join.joined], known))
        found = {}
        for tensor in (tensor for tensor in manifest.tensors if tensor.name in outputs):
            name, whole = tensor.name, outputs[tensor.name]
            if name not in self._joins:
                found[name] = whole
                continue
            join, dim = self._joins[name], self._find_dim(tensor, len(whole.shape))
            widths, _ = self._widths[join]
            like = {width: _resized(whole, dim, width) for width in set(widths)}
            wanted = [like[width] if join.own else _unstacked(like[1], dim) for width in widths]
            pieces = self._pieces.setdefault(name, wanted)
            _check_out(name, pieces, wanted)
            found |= zip(piece_names(name, len(pieces)), pieces, strict=True)
        return found

    def steps(
        self,
        manifest: Manifest,
        stage: Stage,
        dtypes: Mapping[str, str],
        space: Space,
        buffers: Mapping[str, Buffer],
    ) -> Iterator[Step]:
        """Of a stage that has a list. It sees every operand plainly."""

        def operand(tensor: Tensor, array: Abstract) -> Operand:
            along = space.strides(tensor, array)
            steps = (along.get(axis) or [0] * len(space.extents([axis])) for axis in stage.axes)
            return Operand(array.itemsize, array.address % 16, sum(map(tuple, steps), ()))

        def place(axis: str) -> int:
            return len(space.extents(stage.axes[: stage.axes.index(axis)]))

        sources = {name: buffers[stage.view_of(name).buffer] for name in stage.tensors}
        wholes = {name: operand(*buffer) for name, buffer in sources.items()}
        listed = {name: tensor for name, (tensor, _) in sources.items() if tensor.is_list}
        operands = wholes | {
            name: [operand(tensor, piece) for piece in self._as_declared(tensor)]
            for name, tensor in listed.items()
        }
        extents, joined = space.extents(stage.axes), place(stage.joined)
        widths, _ = self._widths[self._joins[next(iter(listed.values())).name]]
        positions, names = [place(axis) for axis in stage.positions], self.names
        for launch, numbers, start, length in plan_stretches(
            manifest, stage, dtypes, extents, joined, widths, operands, positions
        ):
            pointers = {
                name: Pointer(sources[name].tensor.name, start * own.strides[joined] * own.size)
                for name, own in wholes.items()
            }
            pieces = {
                name: tuple(names[tensor.name][number] for number in numbers)
                for name, tensor in listed.items()
            }
            covered = (*extents[:joined], length, *extents[joined + 1 :])
            yield Step(stage, launch, covered, wholes, pointers, pieces=pieces)

    def _as_declared(self, tensor: Tensor) -> Iterator[Abstract]:
        for piece in self._pieces[tensor.name]:
            if not self._joins[tensor.name].own:
                piece = _stacked(piece, self._dims[tensor.name])
            is_moved = self._order and takes_axis(tensor)
            yield layouts.permuted(piece, self._order or ()) if is_moved else piece


def _check_pieces(tensor: Tensor, pieces: Sequence[Abstract]) -> None:
    name, first = tensor.name, pieces[0]
    check_rank(replace(tensor, name=f"{name}[0]"), first)
    for number, piece in enumerate(pieces):
        if piece.dtype_name != first.dtype_name:
            raise TypeError(
                f"'{name}[{number}]' is {piece.dtype_name}, but '{name}[0]' is {first.dtype_name}; "
                "the pieces of a list have one dtype"
            )
        if tensor.role != "input":
            overlap.refuse_self_overlap(f"{name}[{number}]", piece.region)


def _check_shapes(name: str, pieces: Sequence[Abstract], free: int | None) -> None:
    def rest(shape: Shape) -> tuple[int, Shape]:
        return len(shape), shape if free is None else shape[:free] + shape[free + 1 :]

    first = pieces[0].shape
    for number, piece in enumerate(pieces):
        if rest(piece.shape) != rest(first):
            rule = "must be the same" if free is None else f"may differ only in dimension {free}"
            raise ValueError(
                f"'{name}[{number}]' has shape {piece.shape}, but '{name}[0]' has shape {first}; "
                f"they {rule}"
            )


def _check_out(name: str, pieces: Sequence[Abstract], wanted: Sequence[Abstract]) -> None:
    if len(pieces) != len(wanted):
        raise ValueError(f"the output '{name}' has {len(pieces)} piece(s), not {len(wanted)}")
    for number, (piece, like) in enumerate(zip(pieces, wanted, strict=True)):
        if piece.shape != like.shape:
            cause = f"has shape {piece.shape}, but must have shape {like.shape}"
            raise ValueError(f"the output '{name}[{number}]' {cause}")


def _stated_widths(join: Join, total: int, known: Mapping[str, Value]) -> tuple[list[int], str]:
    """Those that the spec gives, and what to call their source."""
    sizes = hostexpr.evaluate(join.sizes or "1", known)
    if isinstance(sizes, tuple):
        if min(sizes) < 0:
            raise ValueError(f"'{join.sizes}[{sizes.index(min(sizes))}]' is {min(sizes)}, below 0")
        if sum(sizes) != total:
            cause = f"'{join.sizes}' adds up to {sum(sizes)}"
            raise ValueError(f"{cause}, but the size of '{join.joined}' is {total}")
        return list(sizes), f"'{join.sizes}'"
    source = f"the split of '{join.joined}'"
    if join.own and total == 0 <= sizes:
        return [0], source
    if not isinstance(sizes, int) or sizes < 1:
        cause = hostexpr.outcome(join.sizes, known)
        raise ValueError(f"the size of a piece must be an integer of at least 1, but {cause}")
    whole, rest = divmod(total, sizes)
    if whole + bool(rest) > limits.PIECES:
        raise ValueError(f"{source} would give more than {limits.PIECES:,} pieces")
    return [sizes] * whole + [rest] * bool(rest), source


def _stacked(piece: Abstract, dim: int) -> Abstract:
    shape, strides = piece.shape, piece.strides
    shape, strides = (*shape[:dim], 1, *shape[dim:]), (*strides[:dim], 0, *strides[dim:])
    return Abstract(shape, piece.dtype_name, strides, piece.address)


def _unstacked(piece: Abstract, dim: int) -> Abstract:
    shape, strides = (own[:dim] + own[dim + 1 :] for own in (piece.shape, piece.strides))
    return Abstract(shape, piece.dtype_name, strides, piece.address)


def _resized(like: Abstract, dim: int, size: int) -> Abstract:
    """A dense array in the same memory order, with another size along one dimension."""
    shape = (*like.shape[:dim], size, *like.shape[dim + 1 :])
    moving = [index for index, own in enumerate(like.shape) if own > 1 and like.strides[index]]
    slowest_first = iter(sorted(moving, key=lambda index: -abs(like.strides[index])))
    order = [next(slowest_first) if index in moving else index for index in range(len(shape))]
    strides = dict(zip(order, dense_strides([shape[index] or 1 for index in order]), strict=True))
    return Abstract(shape, like.dtype_name, [strides[index] for index in range(len(shape))])
