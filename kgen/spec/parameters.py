"""Scalars and constants, and the values given for them elsewhere in a spec."""

from collections.abc import Collection, Sequence

from kgen.dtypes import SPELLINGS
from kgen.errors import suggest
from kgen.spec.model import Parameter, Value
from kgen.spec.names import Namespace, is_word
from kgen.spec.nodes import Node, quote

_TYPES = ("float", "int", "bool", "list[int]")
_EXAMPLES = "write a default (1.0, 0, true), or a type if it is required (float, int, bool)"


def read_parameters(
    section: Node, variables: Collection[str], names: Namespace, *, constant: bool
) -> tuple[Parameter, ...]:
    parameters = []
    for key, value in section.entries("alpha: 1.0"):
        name = names.declare_key(key, "a constant" if constant else "a scalar")
        parameters.append(Parameter(name, *_read_declared(value, variables, constant), key.where))
    return tuple(parameters)


def _read_declared(
    node: Node, variables: Collection[str], constant: bool
) -> tuple[str, Value | None]:
    """A parameter's type and its default."""
    value = node.value()
    if value is None:
        raise node.mismatch("a default or a type", _EXAMPLES)
    if isinstance(value, bool):
        return "bool", value
    if isinstance(value, int):
        return "int", node.integer("an integer that fits i64")
    if isinstance(value, float):
        return "float", value
    if value in _TYPES or value in variables:
        return value, None
    if constant and is_word(value):
        return "word", value
    raise node.mismatch("a default or a type", _declaration_fix(node, variables))


def _declaration_fix(node: Node, variables: Collection[str]) -> str:
    unquoted = Node(node.source, node.start, node.end, "scalar", node.text).value()
    if isinstance(unquoted, int | float):
        return "remove the quotes"
    if node.text.lower() in ("yes", "no", "on", "off"):
        return "write true or false"
    if node.text in SPELLINGS:
        return "write float, int or a type variable; a scalar takes the width of what it meets"
    otherwise = (
        f"{_EXAMPLES}; a word belongs under 'constants'" if is_word(node.text) else _EXAMPLES
    )
    return suggest(node.text, [*_TYPES, *variables], otherwise)


def read_value(node: Node, parameter: Parameter) -> Value:
    """One value of `parameter`'s type; for a list, one item."""
    value = node.value()
    subject = f"for '{parameter.name}'"
    if parameter.type in ("int", "list[int]"):
        return node.integer(f"an integer {subject}")
    if parameter.type == "bool":
        if not isinstance(value, bool):
            raise node.mismatch(f"a bool {subject}", "write true or false")
        return value
    if parameter.type == "word":
        if not isinstance(value, str) or not is_word(value):
            raise node.mismatch(f"a word {subject}", f"write one such as {parameter.default}")
        return value
    if not isinstance(value, int | float) or (parameter.type == "float" and type(value) is bool):
        raise node.mismatch(f"a number {subject}", "write one such as 0.5, with no quotes")
    return float(value) if parameter.type == "float" else value


def check_known(key: Node, kind: str, known: Collection[str]) -> str:
    """A key that must be one of the spec's `known` names. `kind` is what they are: "axis"."""
    if key.text not in known:
        choices = f"choose from {', '.join(known)}" if known else "remove it"
        cause = f"this spec has no {kind} {quote(key.text)}"
        raise key.error(cause, suggest(key.text, known, choices))
    return key.text


def read_build(section: Node, constants: Sequence[Parameter]) -> dict[str, tuple[Value, ...]]:
    by_name = {constant.name: constant for constant in constants}
    build = {}
    for key, value in section.entries("activation: [silu, gelu]"):
        constant = by_name[check_known(key, "constant", by_name)]
        if constant.type == "list[int]":
            raise key.error(f"'build' cannot give values to the list '{key.text}'", "remove it")
        values = [read_value(item, constant) for item in value.one_or_more()]
        if not values:
            raise value.error(f"'build' gives '{key.text}' no value", "list some, or remove it")
        build[constant.name] = tuple(dict.fromkeys(values))
    return build
