"""One call of an op, as values: all that is needed to know what it should give."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np

from kgen.ir.forms import Form
from kgen.ir.lists import as_joined
from kgen.ir.program import Join
from kgen.manifest import GROUP
from kgen.spec.model import Spec, Tensor
from kgen.verify.numbers import Array

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Call:
    """A list is held as the one tensor that its pieces make."""

    spec: Spec
    form: Form
    dtypes: Mapping[str, str]  # of each type variable
    parameters: Mapping[str, Any]  # every scalar and constant
    group: Shape  # the sizes of `...`, after broadcasting
    sizes: Mapping[str, int]  # of the named axes
    arrays: Mapping[str, Array]  # the inputs that are given, and the updates
    widths: Mapping[Join, Shape] = field(default_factory=dict)  # of the pieces of lists

    @cached_property
    def tensors(self) -> list[Tensor]:
        return tensors_of(self.spec, self.form)

    @property
    def written(self) -> list[Tensor]:
        return [tensor for tensor in self.tensors if tensor.role != "input"]

    def pieces(self, tensor: Tensor) -> dict[str, Any]:
        """The arrays that are passed for it, each with its index in the whole."""
        if not tensor.is_list:
            return {tensor.name: ...}
        join = self.form.program.lists[tensor.name]
        before = (slice(None),) * self.joined_dim(tensor)
        spans = enumerate(zip(self.widths[join], accumulate(self.widths[join]), strict=True))
        return {
            f"{tensor.name}[{number}]": (
                *before,
                slice(end - width, end) if join.own else number,
                ...,
            )
            for number, (width, end) in spans
        }

    def piece_shapes(self, tensor: Tensor) -> dict[str, Shape]:
        whole = np.broadcast_to(False, self.shape(tensor))
        return {name: whole[index].shape for name, index in self.pieces(tensor).items()}

    def joined_dim(self, tensor: Tensor) -> int:
        place = tensor.dims.index((self.form.program.lists[tensor.name].joined,))
        return place + (len(self.group) - 1) * ((GROUP,) in tensor.dims[:place])

    def join(self, tensor: Tensor, pieces: list[Array]) -> Array:
        if not tensor.is_list:
            return pieces[0]
        combine = np.concatenate if self.form.program.lists[tensor.name].own else np.stack
        return combine(pieces, self.joined_dim(tensor))

    def dtype(self, tensor: Tensor) -> str:
        return self.dtypes.get(tensor.dtype, tensor.dtype)

    def shape(self, tensor: Tensor) -> Shape:
        """With all of `...`, which an input may only broadcast to."""
        shape: list[int] = []
        for dim in tensor.dims:
            if dim == (GROUP,):
                shape += self.group
            else:
                shape.append(1)
                for axis in dim:
                    shape[-1] *= self.sizes[axis]
        return tuple(shape)

    def to_space(self, tensor: Tensor, array: Array) -> Array:
        """With a dimension for each of `...` and each named axis, of length 1 where it has none."""
        shape: list[int] = []
        for position, dim in enumerate(tensor.dims):
            if dim == (GROUP,):
                own = array.shape[position : position + array.ndim - len(tensor.dims) + 1]
                shape += (1,) * (len(self.group) - len(own)) + own
            else:
                shape += (self.sizes[axis] for axis in dim)
        order = self._order(tensor)
        padded = array.reshape(shape + [1] * (len(order) - len(shape)))
        return padded.transpose([order.index(place) for place in range(len(order))])

    def from_space(self, tensor: Tensor, array: Array) -> Array:
        """The inverse, broadcast to the tensor's whole shape."""
        order, own = self._order(tensor), self.places(tensor.axes)
        extents = (*self.group, *self.sizes.values())
        shape = [extent if place in own else 1 for place, extent in enumerate(extents)]
        return np.broadcast_to(array, shape).transpose(order).reshape(self.shape(tensor))

    def along(self, axis: str, array: Array) -> Array:
        """A 1-D array, placed on this axis of the space."""
        return array.reshape([len(array) if other == axis else 1 for other in self.sizes])

    def padded(self, array: Array) -> Array:
        """With every dimension of the space."""
        array = np.asarray(array)
        return array.reshape((1,) * (len(self.group) + len(self.sizes) - array.ndim) + array.shape)

    def extents(self, axes: Collection[str]) -> Shape:
        """The shape in the space of a value that has these axes."""
        group = self.group if GROUP in axes else (1,) * len(self.group)
        return (*group, *(size if axis in axes else 1 for axis, size in self.sizes.items()))

    def places(self, axes: Iterable[str]) -> list[int]:
        places: list[int] = []
        for axis in axes:
            if axis == GROUP:
                places += range(len(self.group))
            else:
                places.append(len(self.group) + list(self.sizes).index(axis))
        return places

    def _order(self, tensor: Tensor) -> list[int]:
        own = self.places(tensor.axes)
        return own + [p for p in range(len(self.group) + len(self.sizes)) if p not in own]


def tensors_of(spec: Spec, form: Form) -> list[Tensor]:
    present = (t for t in spec.tensors if not t.optional or t.name in form.given)
    lists = form.program.lists
    return [as_joined(t, lists[t.name]) if t.name in lists else t for t in present]
