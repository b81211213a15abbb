"""Jinja's sandbox, with limits: a user's template cannot use up the time, memory or stack.

Jinja itself only keeps a template from reaching Python. Here, every value that a template makes
is also charged to a budget, and an operation that could outgrow the budget at once is refused
before it runs.
"""

import functools
import re
import sys
from collections.abc import Callable, Iterable, Iterator, MappingView, Sequence
from typing import Any, NoReturn

from jinja2 import BaseLoader, StrictUndefined, Template, Undefined, nodes, pass_context
from jinja2.ext import Extension
from jinja2.runtime import Context, LoopContext
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.utils import Namespace
from jinja2.visitor import NodeTransformer

from kgen import limits

# Each of these gives about as much as it is given, in about that time.
_PLAIN_FILTERS = """abs capitalize count d default dictsort first float int items last length list
    lower map max min reject rejectattr reverse select selectattr sort string title trim unique
    upper"""
_PLAIN_METHODS = """capitalize count endswith find index isalpha isdigit isidentifier lower lstrip
    partition removeprefix removesuffix rpartition rsplit rstrip split splitlines startswith strip
    title upper bit_length"""
# These can give the product of their arguments' sizes.
_GROWING_FILTERS = "batch center indent join replace round slice sum"
_GROWING_METHODS = "center join ljust replace rjust zfill"
_FIELD = re.compile(r"%(?:\([^%]*\))?[-#+ .*0-9]*|\{[^}]*")


class LimitError(Exception):
    """A template went past a limit; the message says which."""

    place: tuple[str | None, int] | None = None  # a file and line, if found before running


class Sandbox(ImmutableSandboxedEnvironment):
    """Good for one rendering, since it holds that rendering's budget."""

    intercepted_binops = frozenset(("*", "**", "%"))

    def __init__(self, loader: BaseLoader, extensions: Sequence[type[Extension]]) -> None:
        super().__init__(
            loader=loader,
            extensions=extensions,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
            optimized=False,  # folding constants would run filters outside the budget
        )
        self._steps = self._characters = 0
        self._deepest_frame = _stack_depth() + limits.TEMPLATE_FRAMES
        stock = self.filters
        self.filters = {name: stock[name] for name in _PLAIN_FILTERS.split()}
        self.filters |= {name: self._growing(stock[name]) for name in _GROWING_FILTERS.split()}
        self.filters["format"] = lambda text, *values, **named: self._percent(text, named or values)
        self.filters["_charge"] = pass_context(lambda _, value: self._charge(value))
        self.filters["_each"] = pass_context(lambda _, values: self._each(values))
        self.globals = {"range": self._range, "dict": dict, "namespace": _Namespace}

    def render_within_limits(self, name: str) -> str:
        pieces, size = [], 0
        stream: Any = self.get_template(name).generate()
        for piece in stream:
            pieces.append(piece)
            size += len(piece.encode(errors="replace"))
            if size > limits.TEMPLATE_OUTPUT_BYTES:
                cause = f"the template writes more than {limits.TEMPLATE_OUTPUT_BYTES:,} bytes"
                stream.throw(LimitError(cause))  # so that it is placed at the template's line
        return "".join(pieces)

    def _parse(self, source: str, name: str | None, filename: str | None) -> nodes.Template:
        tree = super()._parse(source, name, filename)
        _check_nesting(tree, filename)
        _Meter().visit(tree)
        tree.set_environment(self)
        return tree

    def get_template(self, *args: Any, **options: Any) -> Template:
        self._enter()
        return super().get_template(*args, **options)

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        if isinstance(obj, str | int | float) and callable(value):
            return attr in _PLAIN_METHODS.split() or attr in _GROWING_METHODS.split()
        return super().is_safe_attribute(obj, attr, value) and attr != "fromkeys"

    def wrap_str_format(self, value: Any) -> Callable[..., str] | None:
        if (method := super().wrap_str_format(value)) is None:
            return None

        def checked(*values: Any, **named: Any) -> str:
            self._check_format(value.__self__, [*values, *named.values()])
            return method(*values, **named)

        return checked

    def call(self, context: Context, function: Any, /, *args: Any, **named: Any) -> Any:
        self._enter()
        text = None if isinstance(function, Undefined) else getattr(function, "__self__", None)
        if isinstance(text, str) and function.__name__ in _GROWING_METHODS.split():
            self._check_growth([text, *args])
        return super().call(context, function, *args, **named)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if operator == "%" and isinstance(left, str):
            return self._percent(left, right)
        if isinstance(left, int) and isinstance(right, int):
            if operator == "**" and (left.bit_length() - 1) * right > limits.TEMPLATE_INTEGER_BITS:
                _refuse_integer()
        elif operator == "*" and not isinstance(left, float) and not isinstance(right, float):
            self._check_growth([left, right])
        return super().call_binop(context, operator, left, right)

    def call_filter(self, name: str, value: Any, *args: Any, **options: Any) -> Any:
        return self._charge(super().call_filter(name, value, *args, **options))  # through `map`

    def _range(self, *bounds: int) -> range:
        numbers = range(*bounds)
        if numbers[limits.TEMPLATE_STEPS :]:
            raise LimitError(f"this range is longer than {limits.TEMPLATE_STEPS:,}")
        return numbers

    def _growing(self, function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def checked(*args: Any, **named: Any) -> Any:
            start = int(hasattr(function, "jinja_pass_arg"))
            self._check_growth([*args[start:], *named.values()], function.__name__)
            return function(*args, **named)

        return checked

    def _check_growth(self, operands: Sequence[Any], name: str = "") -> None:
        sizes = sorted(abs(v) if isinstance(v, int) else self._weigh(v) for v in operands)
        if name == "do_round" and any(isinstance(v, int) and abs(v) > 400 for v in operands[1:]):
            _refuse_integer()  # it raises 10 to that power
        if name.endswith("do_sum") and any(isinstance(v, list | tuple) for v in operands[1:]):
            sizes = [sizes[-1]] * 2  # each list is added to a copy of those before it
        if (
            name != "do_round"
            and max(sizes[-1], 1) * max([1, *sizes[-2:-1]]) > limits.TEMPLATE_MEMORY
        ):
            _refuse_memory()

    def _percent(self, text: Any, values: Any) -> str:
        spread = values.values() if isinstance(values, dict) else values
        self._check_format(
            str(text), list(spread) if isinstance(values, dict | tuple) else [values]
        )
        return str(str(text) % values)

    def _check_format(self, text: str, values: Sequence[Any]) -> None:
        fields = _FIELD.findall(text)
        widths = [int(digits[:20]) for field in fields for digits in re.findall(r"[1-9]\d*", field)]
        if any("*" in field or "{" in field[1:] for field in fields):
            raise LimitError("a format cannot take its width from an argument")
        if sum(widths) + len(fields) * self._weigh(values) > limits.TEMPLATE_MEMORY:
            _refuse_memory()

    def _each(self, values: Iterable[Any]) -> Iterator[Any]:
        for value in values:
            self._step()
            yield value

    def _charge(self, value: Any) -> Any:
        if isinstance(value, Iterator) and not isinstance(value, LoopContext):
            value = list(self._each(value))  # so that it can be weighed
        self._characters += self._weigh(value)
        if self._characters > limits.TEMPLATE_MEMORY:
            _refuse_memory()
        return value

    def _weigh(self, value: Any) -> int:
        """About the length of `value` as text. A part counts each time that it appears."""
        weight, pending = 0, [(value, 0)]
        while pending:
            item, depth = pending.pop()
            self._step()
            weight += 1
            if isinstance(item, str):
                weight += len(item)
            elif isinstance(item, int):
                if item.bit_length() > limits.TEMPLATE_INTEGER_BITS:
                    _refuse_integer()
                weight += item.bit_length() // 3
            elif isinstance(item, list | tuple | dict | range | MappingView):
                if depth > limits.YAML_DEPTH:
                    raise LimitError(f"a value is nested more than {limits.YAML_DEPTH} deep")
                parts: Any = item.items() if isinstance(item, dict) else item
                pending += ((part, depth + 1) for part in parts)
        return weight

    def _step(self) -> None:
        self._steps += 1
        if self._steps > limits.TEMPLATE_STEPS:
            raise LimitError(f"the template takes more than {limits.TEMPLATE_STEPS:,} steps")

    def _enter(self) -> None:
        self._step()
        try:
            sys._getframe(self._deepest_frame)
        except ValueError:
            return
        raise LimitError("macros or includes are nested too deeply")


class _Namespace(Namespace):
    def __repr__(self) -> str:
        return "<namespace>"  # what it holds can change after it has been weighed


class _Meter(NodeTransformer):
    """Rewrites a template so that it charges for each loop turn, value and piece of output."""

    def generic_visit(self, node: nodes.Node, *args: Any, **options: Any) -> nodes.Node:
        super().generic_visit(node)
        match node:
            case nodes.For(iter=nodes.Expr() as values):
                node.iter = _through("_each", values)
            case nodes.Output():
                node.nodes = [_through("_charge", child) for child in node.nodes]
            case nodes.CallBlock(call=nodes.Filter(node=nodes.Call() as call)):
                node.call = call  # Jinja needs the bare call here
            case nodes.Name(ctx="store" | "param") | nodes.Tuple(ctx="store"):
                pass
            case nodes.Name() | nodes.Tuple():
                return _through("_charge", node)
            case nodes.BinExpr() | nodes.Concat() | nodes.Filter() | nodes.Call():
                return _through("_charge", node)
            case nodes.List() | nodes.Dict() | nodes.Getattr() | nodes.Getitem():
                return _through("_charge", node)
        return node


def _through(name: str, node: nodes.Expr) -> nodes.Filter:
    return nodes.Filter(node, name, [], [], None, None, lineno=node.lineno)


def _check_nesting(tree: nodes.Node, file: str | None) -> None:
    pending = [(tree, 0)]
    while pending:
        node, depth = pending.pop()
        if depth > limits.YAML_DEPTH:
            error = LimitError(f"this is nested more than {limits.YAML_DEPTH} deep")
            error.place = file, node.lineno
            raise error
        pending += ((child, depth + 1) for child in node.iter_child_nodes())


def _stack_depth() -> int:
    depth, frame = 0, sys._getframe().f_back
    while frame:
        depth, frame = depth + 1, frame.f_back
    return depth


def _refuse_integer() -> NoReturn:
    raise LimitError(f"this makes an integer of more than {limits.TEMPLATE_INTEGER_BITS:,} bits")


def _refuse_memory() -> NoReturn:
    raise LimitError(f"the template's values add up to over {limits.TEMPLATE_MEMORY:,} characters")
