"""YAML values that know their place, and say what is wrong when asked for the wrong kind."""

import math
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Literal

from kgen.errors import Location, SpecError, suggest
from kgen.spec.model import Value
from kgen.spec.source import Source

I64_MAX = (1 << 63) - 1

# YAML 1.2's core schema, with `inf` and `nan` also spelled as in a formula.
_WORDS: dict[str, Value | None] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **dict.fromkeys(("nan", ".nan", ".NaN", ".NAN"), math.nan),
    **{
        sign + word: float(sign + "inf")
        for sign in ("", "+", "-")
        for word in ("inf", ".inf", ".Inf", ".INF")
    },
}
_INTEGER = re.compile(r"[-+]?(?:[0-9]+|(?P<prefixed>0o[0-7]+|0x[0-9a-fA-F]+))")
_FLOAT = re.compile(r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?")
_INTEGER_DIGITS = 100  # Python itself refuses to convert a few thousand
_QUOTED_LENGTH = 60


def quote(text: str) -> str:
    """A user's text, short and printable enough for a message."""
    return repr(text if len(text) <= _QUOTED_LENGTH else text[:_QUOTED_LENGTH] + "...")


@dataclass(eq=False, slots=True)
class Node:
    """A scalar, list or mapping. A scalar stays text until something asks for its `value`."""

    source: Source
    start: int  # offsets in the source's text
    end: int
    kind: Literal["scalar", "list", "mapping"]
    text: str = ""
    style: str = ""  # a scalar's quote or block indicator; "" if plain
    children: list["Node"] = field(default_factory=list)
    pairs: dict[str, tuple["Node", "Node"]] = field(default_factory=dict)

    @property
    def where(self) -> Location:
        return self.source.locate(self.start)

    @property
    def is_null(self) -> bool:
        return self.kind == "scalar" and not self.style and _WORDS.get(self.text, "") is None

    def error(self, cause: str, fix: str) -> SpecError:
        return SpecError(self.where, cause, fix)

    def mismatch(self, wanted: str, fix: str) -> SpecError:
        if self.kind != "scalar":
            found = f"a {self.kind}"
        elif self.style:
            found = f"the text {quote(self.text)}"
        else:
            found = quote(self.text) if self.text else "nothing"
        return self.error(f"expected {wanted}, found {found}", fix)

    def string(self, wanted: str, fix: str) -> str:
        """A scalar as it was written, so that a name is never mistaken for a number or a bool."""
        if self.kind != "scalar" or not self.text.strip():
            raise self.mismatch(wanted, fix)
        return self.text

    def value(self) -> Value | None:
        """What a scalar means in YAML 1.2; None for a null, a list or a mapping."""
        if self.kind != "scalar":
            return None
        if self.style:
            return self.text
        if self.text in _WORDS:
            return _WORDS[self.text]
        if integer := _INTEGER.fullmatch(self.text):
            if len(self.text) > _INTEGER_DIGITS:
                raise self.error("this integer has too many digits", "write it as a float: 1e30")
            return int(self.text, 0 if integer["prefixed"] else 10)
        if not _FLOAT.fullmatch(self.text):
            return self.text
        if math.isinf(number := float(self.text)):
            raise self.error(f"{quote(self.text)} is too large for f64", "write inf for infinity")
        return number

    def integer(self, wanted: str, least: int = -I64_MAX - 1) -> int:
        number = self.value()
        if type(number) is not int:
            raise self.mismatch(wanted, "write a whole number, with no quotes")
        if not least <= number <= I64_MAX:
            raise self.mismatch(wanted, f"write a whole number from {least} to {I64_MAX}")
        return number

    def items(self, wanted: str, fix: str) -> list["Node"]:
        if self.kind != "list":
            raise self.mismatch(wanted, fix)
        return self.children

    def one_or_more(self) -> list["Node"]:
        """A list's items, where a single one may stand bare and a null is none."""
        if self.kind == "list":
            return self.children
        return [] if self.is_null else [self]

    def entries(self, example: str) -> list[tuple["Node", "Node"]]:
        """A mapping's keys and values. A key left with nothing under it holds no entries."""
        if self.kind != "mapping" and not self.is_null:
            raise self.mismatch("'key: value' entries", f"write entries such as '{example}'")
        return list(self.pairs.values())

    def fields(self, owner: str, known: Collection[str], example: str) -> "Fields":
        """A mapping whose keys all come from `known`."""
        for key, _ in self.entries(example):
            if key.text not in known:
                raise key.error(
                    f"{owner} has no key {quote(key.text)}",
                    suggest(key.text.lower(), known, f"its keys are {', '.join(known)}"),
                )
        return Fields(self, owner)


@dataclass(frozen=True)
class Fields:
    """A mapping's values by key. One that is absent reads as a null."""

    node: Node
    owner: str

    def __contains__(self, key: str) -> bool:
        return key in self.node.pairs

    def __getitem__(self, key: str) -> Node:
        if key in self:
            return self.node.pairs[key][1]
        return Node(self.node.source, self.node.start, self.node.start, "scalar")

    def key(self, key: str) -> Node:
        return self.node.pairs[key][0]

    def required(self, key: str, example: str) -> Node:
        if key not in self:
            raise self.node.error(f"{self.owner} needs '{key}'", f"add '{key}: {example}'")
        return self[key]
