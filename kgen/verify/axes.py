"""A literal case with `axis` or `keepdims` writes its arrays as they are passed.

Everything else here sees them as the spec declares them.
"""

from collections.abc import Mapping
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from kgen.manifest import GROUP, Manifest, Tensor
from kgen.runtime.arguments import Options
from kgen.runtime.arrays import Abstract
from kgen.runtime.axes import AxisChoice
from kgen.signature import owner
from kgen.spec.model import LiteralCase, Spec
from kgen.verify.call import Shape
from kgen.verify.layouts import Placement
from kgen.verify.numbers import Array


def keywords_of(spec: Spec, case: LiteralCase) -> dict[str, Any]:
    own = {item.name for item in spec.with_role("input", "update")}
    own |= {item.name for item in spec.scalars + spec.constants}
    return {key: case.args[key] for key in ("axis", "keepdims") if key in case.args.keys() - own}


class Axes:
    """`shapes` has a piece's for a list. Raises `ValueError` if the op would refuse them."""

    def __init__(self, spec: Spec, shapes: Mapping[str, Shape], options: Options) -> None:
        self._tensors = {
            t.name: Tensor(t.name, t.role, t.dtype, t.dims, is_list=t.is_list) for t in spec.tensors
        }
        joined, shapes = dict(self._tensors), dict(shapes)
        for name, tensor in self._tensors.items():
            if name in shapes and tensor.is_list and tensor.dims == ((GROUP,),):  # it is stacked
                joined[name] = replace(tensor, dims=((GROUP,), (name,)))
                shapes[name] += (1,)
        manifest = Manifest(spec.name, {}, tuple(joined.values()), (), {})
        self._choice = AxisChoice(manifest, shapes, options.axis, options.keepdims)

    @classmethod
    def of_case(cls, spec: Spec, case: LiteralCase) -> "Axes":
        args: Mapping[str, Any] = case.args
        passed = (t for t in spec.with_role("input", "update") if t.name in args)
        shapes = {t.name: np.shape(args[t.name][0] if t.is_list else args[t.name]) for t in passed}
        return cls(spec, shapes, Options(**keywords_of(spec, case)))

    def declared_shape(self, name: str, shape: Shape) -> Shape:
        return self._choice.declared(self._tensors[owner(name)], Abstract(shape, "u8"), {}).shape

    def passed_shape(self, name: str, shape: Shape) -> Shape:
        return self._choice.passed(self._tensors[owner(name)], Abstract(shape, "u8")).shape

    def declared(self, name: str, array: Array) -> Array:
        if self._choice.is_default:
            return array
        parts = self._choice.parts(self._tensors[owner(name)], Abstract(array.shape, "u8"))
        shape = [size for part in parts for size in part.shape]
        strides = [stride * array.itemsize for part in parts for stride in part.strides]
        moved = np.ndarray(shape, array.dtype, array.tobytes(), strides=strides)
        return moved.reshape([prod(part.shape) for part in parts]).copy()

    def placed(self, name: str, placement: Placement) -> Placement:
        view = Abstract(placement.shape, "u8", placement.strides)
        view = self._choice.passed(self._tensors[owner(name)], view)
        return replace(placement, shown=(view.shape, view.strides))
