"""Shapes on the command line are those of the arrays, so `--set axis=` changes what they mean."""

from collections.abc import Callable, Mapping

from kgen.cli.sizes import EVERY_TENSOR, Shape, Sizes
from kgen.manifest import GROUP
from kgen.runtime.arguments import Axis, Options
from kgen.spec.model import Spec, Tensor
from kgen.verify.axes import Axes


def shapes_with_axis(
    spec: Spec,
    named: Mapping[str, Shape],
    axis: Axis,
    solve: Callable[[Mapping[str, Shape]], Sizes],
) -> Callable[[Tensor], Shape]:
    """Gives the shape of an array that `named` leaves out."""
    passed = spec.with_role("input", "update")
    moved = [t for t in passed if len(t.dims) == 2 and t.dims[0] == (GROUP,)]
    plain = solve(named)
    if not moved:
        return plain.shape_of
    shapes = {name: shape for name, shape in named.items() if name != EVERY_TENSOR}
    if EVERY_TENSOR in named or not any(tensor.name in shapes for tensor in moved):
        shapes.setdefault(moved[0].name, plain.shape_of(moved[0]))
    try:
        axes = Axes(spec, shapes, Options(axis=axis))
        sizes = solve({name: axes.declared_shape(name, shape) for name, shape in shapes.items()})
    except ValueError:  # the call is refused, and says why
        return plain.shape_of
    return lambda tensor: axes.passed_shape(tensor.name, sizes.shape_of(tensor))
