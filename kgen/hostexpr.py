"""Expressions that the host works out at a call: sizes, conditions, guards and grids.

They are stored as text in Python's syntax, so generated bindings depend on what they mean.
`kgen.emit.host_c` prints the same text as C++.
"""

import ast
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import lru_cache
from types import CodeType, EllipsisType
from typing import Any

Number = int | float
_MOST_SHOWN = 8  # of a list[int], in an error


def _floor_divide(a: Number, b: Number) -> Number:
    return a // b if b else 0


def _remainder(a: Number, b: Number) -> Number:
    return a % b if b else 0


def _power(base: Number, exponent: Number) -> Number:
    rough = math.pow(base, exponent)  # raises, where an exact power could take for ever
    exact = isinstance(base, int) and isinstance(exponent, int) and exponent >= 0
    return base**exponent if exact else rough


def round_up(size: int, multiple: int) -> int:
    return size + -size % multiple if multiple else 0


def _largest_prime_factor(number: int) -> int:
    factor = 2
    while factor * factor <= number:
        number, factor = (number, factor + 1) if number % factor else (number // factor, factor)
    return number


def _largest_divisor(number: int, most: int) -> int:
    return next((d for d in range(min(number, most), 1, -1) if number % d == 0), 1)


# name: (function, number of arguments)
FUNCTIONS: dict[str, tuple[Callable[..., Any], int]] = {
    "abs": (abs, 1),
    "ceil": (math.ceil, 1),
    "floor": (math.floor, 1),
    "trunc": (math.trunc, 1),
    "round": (round, 1),
    "sqrt": (math.sqrt, 1),
    "exp": (math.exp, 1),
    "log": (math.log, 1),
    "log2": (math.log2, 1),
    "isfinite": (math.isfinite, 1),
    "minimum": (min, 2),
    "maximum": (max, 2),
    "clamp": (lambda x, low, high: min(max(x, low), high), 3),
    "ceil_divide": (lambda a, b: -_floor_divide(-a, b), 2),
    "floor_divide": (_floor_divide, 2),
    "remainder": (_remainder, 2),
    "pow": (_power, 2),
    "shift_left": (lambda a, count: a << min(count, 64), 2),
    "where": (lambda condition, a, b: a if condition else b, 3),
}
OPERATOR_FUNCTIONS = {
    ast.FloorDiv: "floor_divide",
    ast.Mod: "remainder",
    ast.Pow: "pow",
    ast.LShift: "shift_left",
}
CONSTANTS = {"inf": math.inf, "nan": math.nan, "pi": math.pi}

# Only kgen's own tables use these, except for the sum of a list[int].
_INTERNAL: dict[str, Callable[..., Any]] = {
    "all": all,
    "any": any,
    "sum": sum,
    "power_of_two": lambda least: 1 << max(least - 1, 0).bit_length(),
    "round_up": round_up,
    "gcd": math.gcd,
    "bit_length": int.bit_length,
    "largest_prime_factor": _largest_prime_factor,
    "largest_divisor": _largest_divisor,
    "indices": lambda count: ", ".join(map(str, range(count))),
}
CALLABLE = {name: function for name, (function, _) in FUNCTIONS.items()} | _INTERNAL
# The space keeps functions and sizes apart from any name that a spec can declare.
_GLOBALS = {"__builtins__": {}, **CONSTANTS, **{f"call {n}": f for n, f in CALLABLE.items()}}


def size_key(axis: str) -> str:
    """The name under which `size(axis)` is looked up."""
    return f"size {axis}"


def dim_key(tensor: str, index: int) -> str:
    """The name under which `dim(tensor, index)`, an array dimension, is looked up."""
    return f"dim {tensor} {index}"


def lookup_key(node: ast.AST) -> str | None:
    """The name that `node` looks up, if it is a name, a `size` or a `dim`."""
    match node:
        case ast.Name(id=name):
            return name
        case ast.Call(func=ast.Name(id="size"), args=[ast.Name(id=axis)]):
            return size_key(axis)
        case ast.Call(func=ast.Name(id="size"), args=[ast.Constant(value=EllipsisType())]):
            return size_key("...")
        case ast.Call(func=ast.Name(id="dim"), args=[ast.Name(id=tensor), index]):
            return dim_key(tensor, ast.literal_eval(index))
    return None


def parse(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body


@lru_cache(maxsize=4096)
def free_names(text: str) -> tuple[str, ...]:
    """What `text` looks up, in order of first use."""

    def walk(node: ast.AST) -> list[str]:
        if (key := lookup_key(node)) is not None:
            return [] if key in CONSTANTS else [key]
        children = node.args if isinstance(node, ast.Call) else ast.iter_child_nodes(node)
        return [name for child in children for name in walk(child)]

    return tuple(dict.fromkeys(walk(parse(text))))


def uses(text: str, names: Collection[str]) -> bool:
    return any(name in names for name in free_names(text))


class _Resolve(ast.NodeTransformer):
    def visit_Call(self, node: ast.Call) -> ast.expr:
        if (key := lookup_key(node)) is not None:
            return ast.Name(key, ast.Load())
        assert isinstance(node.func, ast.Name)
        return self._call(node.func.id, node.args)

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        if name := OPERATOR_FUNCTIONS.get(type(node.op)):
            return self._call(name, [node.left, node.right])
        return self.generic_visit(node)

    def _call(self, name: str, args: list[ast.expr]) -> ast.expr:
        return ast.Call(ast.Name(f"call {name}", ast.Load()), [self.visit(a) for a in args], [])


@lru_cache(maxsize=4096)
def _compiled(text: str) -> CodeType:
    tree = ast.Expression(_Resolve().visit(parse(text)))
    return compile(ast.fix_missing_locations(tree), "<kgen>", "eval")


def evaluate(text: str, values: Mapping[str, Any]) -> Any:
    """The value of `text`, which kgen wrote or has checked. Bad arithmetic is a `ValueError`."""
    try:
        code = _compiled(text)
        if "for " in text:  # a generator sees only globals
            return eval(code, {**_GLOBALS, **values})
        return eval(code, _GLOBALS, values)
    except (ArithmeticError, TypeError, ValueError) as error:
        raise ValueError(f"{text} has no value for {describe(text, values)}: {error}") from None


def function(text: str, parameters: Sequence[str], values: Mapping[str, Any]) -> Callable[..., Any]:
    """For evaluating `text` many times. Bad arithmetic raises whatever Python does."""
    code = _compiled(f"lambda {', '.join(parameters)}: {text}")
    return eval(code, {**_GLOBALS, **values})  # type: ignore[no-any-return]


def describe(text: str, values: Mapping[str, Any]) -> str:
    """The values that `text` depends on, as in `size(n) = 4, pad = 7`."""
    shown = []
    for key in free_names(text):
        called, _, arguments = key.partition(" ")
        label = f"{called}({arguments.replace(' ', ', ')})" if arguments else key
        value = values.get(key)
        if isinstance(value, tuple) and len(value) > _MOST_SHOWN:
            value = f"({', '.join(map(str, value[:_MOST_SHOWN]))}, ...)"
        shown.append(f"{label} = {value}")
    return ", ".join(shown) or "any call"


def outcome(text: str, values: Mapping[str, Any]) -> str:
    """What `text` comes to, as in `size(n) - pad is -3 for size(n) = 4, pad = 7`."""
    value = evaluate(text, values)
    if not free_names(text):
        return f"it is {value}"
    is_plain = lookup_key(parse(text)) is not None
    return f"{text} is {value}" + ("" if is_plain else f" for {describe(text, values)}")
