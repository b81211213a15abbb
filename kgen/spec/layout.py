"""The `layout` and `schedule` keys."""

from collections.abc import Sequence
from math import prod

from kgen import limits
from kgen.spec.model import GROUP, Layout, Schedule, Tensor
from kgen.spec.nodes import I64_MAX, Node
from kgen.spec.parameters import check_known

Shape = tuple[int | None, ...]

_SCHEDULE_CHOICES = {
    "threads_per_block": (32, 64, 128, 256, 512, 1024),
    "items_per_thread": (1, 2, 4, 8, 16, 32, 64),
}


def read_schedule(section: Node) -> Schedule:
    fields = section.fields("'schedule'", _SCHEDULE_CHOICES, "threads_per_block: 256")
    chosen = {}
    for key, choices in _SCHEDULE_CHOICES.items():
        if key not in fields:
            continue
        number = fields[key].value()
        if type(number) is not int or number not in choices:
            wanted = f"a power of two from {choices[0]} to {choices[-1]}"
            raise fields[key].mismatch(wanted, f"choose from {', '.join(map(str, choices))}")
        chosen[key] = number
    return Schedule(**chosen)


def read_layout(key: Node, section: Node, tensors: Sequence[Tensor]) -> Layout:
    fields = section.fields("'layout'", ("shape", "strides"), "shape: [null, 3, 4]")
    shape = _read_shape(fields.required("shape", "[null, 3, 4]"))
    _check_declarations(key, fields["shape"], len(shape), tensors)
    dense = tuple(prod(size or 1 for size in shape[axis + 1 :]) for axis in range(len(shape)))
    by_name = {tensor.name: tensor for tensor in tensors}
    strides = dict.fromkeys(by_name, dense)
    for name, value in fields["strides"].entries("x: [12, 4, 1]"):
        tensor = by_name[check_known(name, "tensor", by_name)]
        strides[tensor.name] = _read_strides(value, tensor, shape)
    return Layout(shape, strides, key.where)


def _read_shape(node: Node) -> Shape:
    items = node.items("a list of sizes", "write it like [null, 3, 4]")
    if len(items) > limits.RANK:
        raise node.error(f"a shape has at most {limits.RANK} sizes", "merge some axes")
    for item in items[1:]:
        if item.is_null:
            raise item.error("only the first size may be left to the call", "write a number")
    if items and items[0].text in ("None", "-1"):
        raise items[0].mismatch("a size", "write null for a size that is given at the call")
    shape = tuple(None if item.is_null else item.integer("a size", least=0) for item in items)
    if prod(size or 1 for size in shape) > I64_MAX:
        raise node.error("this shape has more elements than i64 can count", "make it smaller")
    return shape


def _check_declarations(key: Node, shape: Node, rank: int, tensors: Sequence[Tensor]) -> None:
    first = tensors[0]
    for tensor in tensors:
        if tensor.is_list:
            raise key.error(f"'layout' cannot pin the list '{tensor.name}'", "remove 'layout'")
        if tensor.dims != first.dims:
            raise key.error(
                f"'layout' gives all tensors one shape, but '{first.name}' and '{tensor.name}' "
                "are declared with different axes",
                "declare them alike, and broadcast with a stride of 0",
            )
    has_group = GROUP in first.axes
    named = len(first.dims) - has_group
    if rank < named or (rank > named and not has_group):
        wanted = f"at least {named}" if has_group else str(named)
        cause = f"this shape has rank {rank}, but '{first.name}' is declared with rank {wanted}"
        raise shape.error(cause, "give one size for each dimension")


def _read_strides(node: Node, tensor: Tensor, shape: Shape) -> tuple[int, ...]:
    fix = "give one stride, in elements, for each size in 'shape'"
    items = node.items("a list of strides", fix)
    if len(items) != len(shape):
        cause = f"the shape has rank {len(shape)}, but these strides have rank {len(items)}"
        raise node.error(cause, fix)
    strides = tuple(item.integer("a stride") for item in items)
    for item, stride in zip(items, strides, strict=True):
        if stride < 0 and tensor.role == "output":
            raise item.error(f"the output '{tensor.name}' has a negative stride", "drop the sign")
    reach = sum(
        abs(step) * max((size or 2) - 1, 1) for size, step in zip(shape, strides, strict=True)
    )
    if reach > I64_MAX:
        raise node.error("these strides reach further than i64 can count", "make them smaller")
    if tensor.role != "input" and _may_overlap(shape, strides):
        raise node.error(
            f"'{tensor.name}' is written, but with these strides its elements may overlap",
            "make each stride step past all that the smaller ones cover; a null size takes the "
            "largest",
        )
    return strides


def _may_overlap(shape: Shape, strides: tuple[int, ...]) -> bool:
    if 0 in shape:
        return False
    moving = [(abs(step), size) for size, step in zip(shape, strides, strict=True) if size != 1]
    covered = 1
    # A size given at the call has no bound, so it must lie outside all the others.
    for stride, size in sorted(moving, key=lambda axis: (axis[1] is None, axis[0])):
        if stride < covered:
            return True
        covered += stride * ((size or 1) - 1)
    return False
