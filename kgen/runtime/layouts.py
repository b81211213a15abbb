"""Memory order: a spec's pinned layout, the order of new outputs, and `axis=`."""

from collections.abc import Mapping, Sequence, Set

from kgen.manifest import GROUP, Form, Layout, Manifest, Tensor, dense_strides
from kgen.runtime.arrays import Abstract
from kgen.runtime.shapes import Shape
from kgen.signature import takes_axis


def pinned_shape(layout: Layout, views: Mapping[str, Abstract], asked: Shape | None) -> Shape:
    shapes = [view.shape for view in views.values()] + [asked or ()]
    firsts = (shape[0] for shape in shapes if shape and len(shape) == len(layout.shape))
    first = next((size for size in firsts if size != 1), 1)
    return tuple(first if size is None else size for size in layout.shape)


def check_pinned(layout: Layout, shape: Shape, tensor: Tensor, view: Abstract) -> Abstract:
    """The view, broadcast to the pinned shape."""
    name, strides = tensor.name, layout.strides[tensor.name]
    whole = padded(view, len(shape))
    fits = len(whole.shape) == len(shape) and all(
        found == size or (found == 1 and stride == 0)
        for found, size, stride in zip(whole.shape, shape, strides, strict=True)
    )
    if not fits or (tensor.role != "input" and view.shape != shape):
        raise ValueError(f"'{name}' has shape {view.shape}, but the spec's layout pins {shape}")
    steps = zip(whole.shape, whole.strides, strides, strict=True)
    if 0 not in shape and any(size != 1 and found != stride for size, found, stride in steps):
        raise ValueError(
            f"'{name}' has strides {view.strides} in elements, but the spec's layout pins {strides}"
        )
    return Abstract(shape, view.dtype_name, strides, view.address)


def output_strides(
    manifest: Manifest, form: Form, output: Tensor, shape: Shape, views: Mapping[str, Abstract]
) -> Shape:
    """In the memory order of the inputs that line up with it, if they agree; else in C order."""
    if manifest.layout:
        return manifest.layout.strides[output.name]
    read = [t for t in manifest.tensors if t.role != "output" and t.name in views]
    if any(_is_reordered(tensor, output) for tensor in read):
        return dense_strides(shape)
    given = {axis for tensor in read for axis in _axes(tensor)}
    moving = [index for index, size in enumerate(shape) if size > 1]
    # A convolution's channels are new, but lie where those of its image do.
    has_algorithm = any(stage.groups for stage in form.stages)
    if has_algorithm and output.dims and given.isdisjoint(output.dims[-1]):
        read, given = read[:1], set(_axes(read[0]) if read else ())
    orders = set()
    for tensor in read:
        if _lines_up(tensor, output, given):
            view = padded(views[tensor.name], len(shape))
            if all(view.shape[index] > 1 and view.strides[index] for index in moving):
                steps = [-abs(stride) for stride in view.strides]
                orders.add(tuple(sorted(moving, key=steps.__getitem__)))
    if len(orders) != 1:
        return dense_strides(shape)
    slowest_first = iter(orders.pop())
    order = [next(slowest_first) if size > 1 else index for index, size in enumerate(shape)]
    strides = dict(zip(order, dense_strides([shape[index] for index in order]), strict=True))
    return tuple(strides[index] for index in range(len(shape)))


def _axes(tensor: Tensor) -> list[str]:
    return [axis for dim in tensor.dims for axis in dim]


def _is_reordered(tensor: Tensor, output: Tensor) -> bool:
    ours, theirs = _axes(tensor), _axes(output)
    is_whole = len(tensor.dims) == len(output.dims) and set(ours) >= set(theirs)
    return is_whole and [axis for axis in ours if axis in theirs] != theirs


def _lines_up(tensor: Tensor, output: Tensor, given: Set[str]) -> bool:
    """Whether each dimension of the output is this one's, or is made from it by new axes alone."""
    return len(tensor.dims) == len(output.dims) and all(
        (GROUP in ours) == (GROUP in theirs) and given & set(theirs) <= set(ours)
        for ours, theirs in zip(tensor.dims, output.dims, strict=True)
    )


def axis_order(manifest: Manifest, views: Mapping[str, Abstract], axis: int) -> list[int] | None:
    """The dimensions of the `[..., a]` tensors with `axis` moved last; None if it is there."""
    if axis == -1:
        return None
    read = [t for t in manifest.tensors if takes_axis(t) and t.role != "output" and t.name in views]
    rank = max(len(views[tensor.name].shape) for tensor in read)
    if not -rank <= axis < rank:
        raise ValueError(f"axis is {axis}, but '{read[0].name}' broadcasts to rank {rank}")
    return [*(index for index in range(rank) if index != axis % rank), axis % rank]


def permuted(view: Abstract, order: Sequence[int]) -> Abstract:
    view = padded(view, len(order))
    shape, strides = ([items[index] for index in order] for items in (view.shape, view.strides))
    return Abstract(shape, view.dtype_name, strides, view.address)


def padded(view: Abstract, rank: int) -> Abstract:
    extra = rank - len(view.shape)
    shape, strides = (1,) * extra + view.shape, (0,) * extra + view.strides
    return Abstract(shape, view.dtype_name, strides, view.address)
