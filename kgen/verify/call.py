"""One call of an op, as values: all that is needed to know what it should give."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from kgen.ir.forms import Form
from kgen.manifest import GROUP, Value
from kgen.spec.model import Spec, Tensor
from kgen.verify.numbers import Array

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Call:
    spec: Spec
    form: Form
    dtypes: Mapping[str, str]  # of each type variable
    parameters: Mapping[str, Value]  # every scalar and constant
    group: Shape  # the sizes of `...`, after broadcasting
    sizes: Mapping[str, int]  # of the named axes
    arrays: Mapping[str, Array]  # the inputs that are given, and the updates

    @property
    def tensors(self) -> list[Tensor]:
        return [t for t in self.spec.tensors if not t.optional or t.name in self.form.given]

    @property
    def written(self) -> tuple[Tensor, ...]:
        return self.spec.with_role("update", "output")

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
        order, own = self._order(tensor), self._places(tensor)
        extents = (*self.group, *self.sizes.values())
        shape = [extent if place in own else 1 for place, extent in enumerate(extents)]
        return np.broadcast_to(array, shape).transpose(order).reshape(self.shape(tensor))

    def along(self, axis: str, array: Array) -> Array:
        """A 1-D array, placed on this axis of the space."""
        return array.reshape([len(array) if other == axis else 1 for other in self.sizes])

    def _places(self, tensor: Tensor) -> list[int]:
        places: list[int] = []
        for axis in tensor.axes:
            if axis == GROUP:
                places += range(len(self.group))
            else:
                places.append(len(self.group) + list(self.sizes).index(axis))
        return places

    def _order(self, tensor: Tensor) -> list[int]:
        own = self._places(tensor)
        return own + [p for p in range(len(self.group) + len(self.sizes)) if p not in own]
