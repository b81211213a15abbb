"""Shapes on the command line are those of the arrays, so `--set axis=` changes what they mean."""

from collections.abc import Callable, Mapping

from kgen import manifest
from kgen.cli.sizes import EVERY_TENSOR, Shape, Sizes
from kgen.runtime.arguments import Axis
from kgen.runtime.arrays import Abstract
from kgen.runtime.axes import Choice
from kgen.signature import takes_axis
from kgen.spec.model import Spec, Tensor


def shapes_with_axis(
    spec: Spec,
    named: Mapping[str, Shape],
    axis: Axis,
    solve: Callable[[Mapping[str, Shape]], Sizes],
) -> Callable[[Tensor], Shape]:
    """Gives the shape of an array that `named` leaves out."""
    tensors = {t.name: manifest.Tensor(t.name, t.role, t.dtype, t.dims) for t in spec.tensors}
    moved = [t for t in spec.with_role("input", "update") if takes_axis(tensors[t.name])]
    plain = solve(named)
    if not moved or any(tensor.is_list for tensor in spec.tensors):
        return plain.shape_of
    shapes = {name: shape for name, shape in named.items() if name != EVERY_TENSOR}
    if EVERY_TENSOR in named or not any(tensor.name in shapes for tensor in moved):
        shapes.setdefault(moved[0].name, plain.shape_of(moved[0]))
    try:
        op = manifest.Manifest(spec.name, {}, tuple(tensors.values()), (), {})
        choice = Choice(op, shapes, axis, keepdims=False)
        views = {n: choice.declared(tensors[n], Abstract(s, "u8"), {}) for n, s in shapes.items()}
    except ValueError:  # the call is refused, and says why
        return plain.shape_of
    sizes = solve({name: view.shape for name, view in views.items()})
    return lambda t: choice.passed(tensors[t.name], Abstract(sizes.shape_of(t), "u8")).shape
