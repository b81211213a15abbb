"""The `test` key: sizes and ranges to draw from, and literal cases."""

from collections.abc import Callable

from kgen import limits
from kgen.dtypes import DTYPES, SPELLINGS
from kgen.spec.code import read_expression, read_python
from kgen.spec.model import Formula, LiteralCase, Parameter, Spec, Tensor, TestPlan
from kgen.spec.nodes import Node
from kgen.spec.parameters import check_known, read_value
from kgen.spec.tensors import unknown_type

_CASE_EXAMPLE = "{args: {x: [1, 2]}, expect: {y: [2, 4]}}"


def read_test_plan(section: Node, spec: Spec) -> TestPlan:
    fields = section.fields("'test'", ("sizes", "ranges", "prepare", "cases"), "sizes: {n: [1, 7]}")
    axes, arguments = dict.fromkeys(spec.named_axes), _arguments(spec)
    return TestPlan(
        sizes={
            check_known(key, "axis", axes): _read_sizes(value)
            for key, value in fields["sizes"].entries("n: [1, 7]")
        },
        ranges={
            check_known(key, "argument", arguments): _read_range(value)
            for key, value in fields["ranges"].entries("x: [-1, 1]")
        },
        prepare=None if fields["prepare"].is_null else read_python(fields["prepare"]),
        cases=tuple(_read_case(case, spec, arguments) for case in fields["cases"].one_or_more()),
    )


def _arguments(spec: Spec) -> dict[str, Tensor | Parameter]:
    tensors = spec.with_role("input", "update")
    ordered: list[Tensor | Parameter] = [*tensors, *spec.scalars, *spec.constants]
    return {argument.name: argument for argument in ordered}


def _read_sizes(node: Node) -> tuple[int, ...]:
    sizes = tuple(item.integer("a size", least=0) for item in node.one_or_more())
    if not sizes:
        raise node.error("there is no size to try", "list some, such as [1, 7]")
    return sizes


def _read_range(node: Node) -> tuple[Formula, Formula]:
    fix = "write [low, high], and quote a bound that holds a comma"
    bounds = node.items("a range", fix)
    if len(bounds) != 2:
        raise node.error(f"a range has 2 bounds, and this has {len(bounds)}", fix)
    return read_expression(bounds[0]), read_expression(bounds[1])


def _read_case(node: Node, spec: Spec, arguments: dict[str, Tensor | Parameter]) -> LiteralCase:
    fields = node.fields("a case", ("args", "expect"), _CASE_EXAMPLE)
    known = dict.fromkeys([*arguments, *_OPTIONS])
    args: dict[str, object] = {}
    for key, value in fields["args"].entries("x: [1, 2]"):
        argument = arguments.get(check_known(key, "argument", known))
        if isinstance(argument, Tensor):
            if not (argument.optional and value.is_null):
                args[key.text] = _read_tensor_value(value, argument, spec)
        elif argument:
            args[key.text] = _read_parameter_value(value, argument)
        else:
            args[key.text] = _OPTIONS[key.text](value)
    for name, argument in arguments.items():
        required = (
            not argument.optional if isinstance(argument, Tensor) else argument.default is None
        )
        if required and name not in args:
            raise fields["args"].error(f"this case gives no '{name}'", "add it to 'args'")

    written = {tensor.name: tensor for tensor in spec.with_role("output", "update")}
    expect = {}
    for key, value in fields.required("expect", "{y: [2, 4]}").entries("y: [2, 4]"):
        tensor = written[check_known(key, "output or update", written)]
        expect[tensor.name] = _read_tensor_value(value, tensor, spec)
    if not expect:
        raise fields["expect"].error("this case expects nothing", "give an output's values")
    return LiteralCase(args, expect, node.where)


def _read_parameter_value(node: Node, parameter: Parameter) -> object:
    if parameter.type != "list[int]":
        return read_value(node, parameter)
    items = node.items(f"a list for '{parameter.name}'", "write it like [2, 3]")
    return [read_value(item, parameter) for item in items]


def _read_dtype(node: Node) -> str:
    word = node.string("a type", "write one such as f32")
    if word not in SPELLINGS:
        raise unknown_type(word, SPELLINGS, node.where, f"choose from {', '.join(DTYPES)}")
    return SPELLINGS[word]


def _read_shape(node: Node) -> list[int]:
    return [item.integer("a size", least=0) for item in node.one_or_more()]


def _read_axis(node: Node) -> int | tuple[int, ...] | None:
    if node.is_null or node.value() == "None":
        return None
    axes = tuple(item.integer("an axis") for item in node.one_or_more())
    return axes[0] if len(axes) == 1 else axes


def _read_keepdims(node: Node) -> bool:
    if not isinstance(flag := node.value(), bool):
        raise node.mismatch("true or false", "write keepdims: true")
    return flag


_OPTIONS: dict[str, Callable[[Node], object]] = {
    "dtype": _read_dtype,
    "shape": _read_shape,
    "axis": _read_axis,
    "keepdims": _read_keepdims,
}


def _read_tensor_value(node: Node, tensor: Tensor, spec: Spec) -> object:
    types = spec.dtypes.get(tensor.dtype, (tensor.dtype,))
    may_be_complex = any(DTYPES[name].kind == "complex" for name in types)
    if not tensor.is_list:
        return _read_array(node, may_be_complex)[0]
    parts = node.items(f"a list of arrays for '{tensor.name}'", "write it like [[1, 2], [3]]")
    return [_read_array(part, may_be_complex)[0] for part in parts]


def _read_array(node: Node, may_be_complex: bool) -> tuple[object, tuple[int, ...]]:
    """Nested lists of numbers, and their shape."""
    if node.kind != "list":
        return _read_element(node, may_be_complex), ()
    rows = [_read_array(child, may_be_complex) for child in node.children]
    inner = rows[0][1] if rows else ()
    for child, (_, shape) in zip(node.children, rows, strict=True):
        if shape != inner:
            cause = f"this item has shape {list(shape)}, but the first has {list(inner)}"
            raise child.error(cause, "give every row of an array the same length")
    if len(inner) >= limits.RANK:
        raise node.error(f"an array has at most {limits.RANK} axes", "remove some brackets")
    return [row for row, _ in rows], (len(rows), *inner)


def _read_element(node: Node, may_be_complex: bool) -> object:
    value = node.value()
    if isinstance(value, int) and not -(1 << 63) <= value < 1 << 64:
        raise node.error("this integer does not fit 64 bits", "write it as a float, like 1e30")
    if isinstance(value, int | float):
        return value
    if may_be_complex and value is not None and _is_complex(value):
        return value
    example = "1, -0.5, 1+2j" if may_be_complex else "1, -0.5, inf, nan"
    raise node.mismatch("a number", f"write numbers such as {example}, with commas between them")


def _is_complex(word: str) -> bool:
    try:
        complex(word)
    except ValueError:
        return False
    return True
