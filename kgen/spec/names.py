"""What may be a name, and the one namespace that a spec's names share."""

import keyword
import re

from kgen import limits
from kgen.errors import Location, SpecError
from kgen.spec.nodes import Node, quote

_BUILT_IN_VALUES = ("inf", "nan", "pi")


def is_word(text: str) -> bool:
    return text.isascii() and text.isidentifier() and len(text) <= limits.NAME_LENGTH


def name_from_stem(stem: str) -> str:
    return re.sub(r"[-. ]", "_", stem)


def check_identifier(name: str, kind: str, where: Location) -> str:
    """`kind` is what is being named, with its article: "an op"."""
    if len(name) > limits.NAME_LENGTH:
        cause = f"this name is longer than {limits.NAME_LENGTH} characters"
        raise SpecError(where, cause, "shorten it")
    if not is_word(name):
        fix = "use ASCII letters, digits and '_', and do not start with a digit"
        raise SpecError(where, f"{quote(name)} cannot name {kind}", fix)
    if keyword.iskeyword(name) or name == "__debug__":
        cause = f"'{name}' is a Python keyword, so it cannot name {kind}"
        raise SpecError(where, cause, f"rename it, say to '{name}_'")
    return name


def read_identifier(node: Node, kind: str) -> str:
    name = node.string(f"the name of {kind}", "write a single word")
    return check_identifier(name, kind, node.where)


class Namespace:
    """Tensors, scalars, constants, axes and type variables."""

    def __init__(self) -> None:
        self._declared: dict[str, tuple[str, Location]] = {}

    def declare(self, name: str, kind: str, where: Location, *, repeatable: bool = False) -> str:
        check_identifier(name, kind, where)
        if name == "_" or name in _BUILT_IN_VALUES:
            meaning = "discards a value" if name == "_" else "is a number"
            cause = f"'{name}' {meaning} in a formula, so it cannot name {kind}"
            raise SpecError(where, cause, "rename it")
        if name not in self._declared:
            self._declared[name] = (kind, where)
            return name
        first_kind, first = self._declared[name]
        if repeatable and first_kind == kind:
            return name
        fix = "rename one of them"
        if {kind, first_kind} == {"an input", "an output"}:
            fix += "; a tensor changed in place goes under 'updates' alone"
        cause = f"'{name}' names {first_kind} on line {first.line}, so it cannot also name {kind}"
        raise SpecError(where, cause, fix)

    def declare_key(self, key: Node, kind: str, *, repeatable: bool = False) -> str:
        return self.declare(key.text, kind, key.where, repeatable=repeatable)
