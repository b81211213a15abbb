"""Type variables, and tensor declarations such as `T[b, (g, c), ...]?`."""

import re
from collections.abc import Collection

from kgen import limits
from kgen.dtypes import GROUPS, SPELLINGS
from kgen.errors import Location, SpecError, suggest
from kgen.spec.code import read_text
from kgen.spec.model import GROUP, Role, Tensor
from kgen.spec.names import Namespace
from kgen.spec.nodes import Node, quote

DEFAULT_VARIABLE = "T"

_TOKEN = re.compile(r"\.\.\.|\w+|\S")
_TYPE_WORDS = {*SPELLINGS, *GROUPS, "float", "int", "list", "word"}
_OTHER_SPELLINGS = {
    "half": "f16",
    "float": "f32",
    "double": "f64",
    "int": "i32",
    "long": "i64",
    "fp16": "f16",
    "fp32": "f32",
    "fp64": "f64",
}


def unknown_type(word: str, known: Collection[str], where: Location, otherwise: str) -> SpecError:
    spelling = _OTHER_SPELLINGS.get(word.lower(), word.lower())
    meant = next((name for name in known if name.lower() == spelling), None)
    if meant:
        fix = f"did you mean '{meant}'?"
    else:
        # A single letter is a missing type variable, however much U resembles u8.
        fix = suggest(word, known, otherwise) if len(word) > 1 else otherwise
    return SpecError(where, f"{quote(word)} is not a type", fix)


def read_dtypes(section: Node, names: Namespace) -> dict[str, tuple[str, ...]]:
    variables = {}
    for key, value in section.entries("T: [f16, f32]"):
        if key.text in _TYPE_WORDS:
            cause = f"'{key.text}' is a type, so it cannot name a type variable"
            raise key.error(cause, "use a capital letter, such as T")
        name = names.declare_key(key, "a type variable")
        types = [dtype for item in value.one_or_more() for dtype in _read_types(item)]
        if not types:
            raise value.error(f"'{name}' may take no type", "list some, such as [f16, f32]")
        variables[name] = tuple(dict.fromkeys(types))
    return variables


def _read_types(item: Node) -> tuple[str, ...]:
    word = item.string("a type", "write a type such as f32, or a group such as floats")
    if word in GROUPS:
        return GROUPS[word]
    if word in SPELLINGS:
        return (SPELLINGS[word],)
    if "," in word:
        raise item.mismatch("one type", "put several in brackets: [f16, f32]")
    choices = ", ".join([*GROUPS, *dict.fromkeys(SPELLINGS.values())])
    raise unknown_type(word, [*SPELLINGS, *GROUPS], item.where, f"choose from {choices}")


def read_tensor(
    key: Node, value: Node, role: Role, variables: Collection[str], names: Namespace
) -> Tensor:
    name = names.declare_key(key, f"an {role}")
    tokens = _Tokens(value)
    is_list = tokens.accept("list")
    if is_list:
        tokens.expect("[", "write list[T[..., n]]")
    dtype = _read_element_type(tokens, variables)
    dims = _read_dims(tokens, names) if tokens.accept("[") else ((GROUP,),)
    if is_list:
        tokens.expect("]", "write list[T[..., n]]")
    if tokens.next == "?" and role != "input":
        raise SpecError(tokens.where, f"an {role} cannot be optional", "remove the '?'")
    optional = tokens.accept("?")
    if tokens.next:
        raise tokens.unexpected("the end of the declaration", "write it like T[..., n]")
    return Tensor(name, role, dtype, dims, key.where, optional, is_list)


class _Tokens:
    def __init__(self, node: Node) -> None:
        text = read_text(node, "a tensor's type", "write it like T, f32[n] or T[..., n]")
        self._node = node
        self._tokens = (found[0] for found in _TOKEN.finditer(text.text))
        self._offset = node.source.offset_of(text.where)
        self.next = ""
        self.advance()

    @property
    def where(self) -> Location:
        return self._node.source.locate(self._offset)

    def advance(self) -> None:
        passed = min(self._offset + len(self.next), self._node.end)
        self.next = next(self._tokens, "")
        # Looking in the file itself keeps the place true when YAML has folded several lines.
        self._offset = max(self._node.source.text.find(self.next, passed, self._node.end), passed)

    def accept(self, token: str) -> bool:
        found = self.next == token
        if found:
            self.advance()
        return found

    def expect(self, token: str, fix: str) -> None:
        if not self.accept(token):
            raise self.unexpected(f"'{token}'", fix)

    def unexpected(self, wanted: str, fix: str) -> SpecError:
        found = quote(self.next) if self.next else "the end of the declaration"
        return SpecError(self.where, f"expected {wanted}, found {found}", fix)


def _read_element_type(tokens: _Tokens, variables: Collection[str]) -> str:
    word = tokens.next
    if word in GROUPS:
        fix = f"put 'T: {word}' under 'dtypes', and write T here"
        raise SpecError(tokens.where, f"'{word}' is a group of types, not one type", fix)
    if word not in variables and word not in SPELLINGS:
        fix = "write a type such as f32, or declare a type variable under 'dtypes'"
        raise unknown_type(word, [*variables, *SPELLINGS], tokens.where, fix)
    tokens.advance()
    return SPELLINGS.get(word, word)


def _read_dims(tokens: _Tokens, names: Namespace) -> tuple[tuple[str, ...], ...]:
    seen: list[str] = []

    def read_axis() -> str:
        axis, where = tokens.next, tokens.where
        if axis.isdecimal():
            fix = f"name the axis, say n, and put 'n: {axis[:20]}' under 'axes'"
            raise tokens.unexpected("an axis's name", fix)
        if axis == "\N{HORIZONTAL ELLIPSIS}":
            raise tokens.unexpected("an axis's name", "type three full stops: ...")
        if axis != GROUP:
            if not axis[:1].isalnum() and not axis.startswith("_"):
                raise tokens.unexpected("an axis's name", "write it like T[..., n]")
            names.declare(axis, "an axis", where, repeatable=True)
        if axis in seen:
            fix = "give each axis its own name; 'require' can make two sizes equal"
            raise SpecError(where, f"'{axis}' appears twice in this tensor", fix)
        seen.append(axis)
        if len(seen) - (GROUP in seen) > limits.RANK:
            raise SpecError(where, f"a tensor has at most {limits.RANK} axes", "merge some")
        tokens.advance()
        return axis

    def read_split() -> tuple[str, ...]:
        axes: list[str] = []
        while not (axes and tokens.accept(")")):
            if tokens.next == GROUP:
                cause = "'...' cannot be part of one array dimension"
                raise SpecError(tokens.where, cause, "move it out of the parentheses")
            axes.append(read_axis())
            if tokens.next != ")" and not tokens.accept(","):
                raise tokens.unexpected("',' or ')'", "write it like T[b, (g, c)]")
        return tuple(axes)

    dims = []
    while not tokens.accept("]"):
        dims.append(read_split() if tokens.accept("(") else (read_axis(),))
        if tokens.next != "]" and not tokens.accept(","):
            fix = "list the axes by name, like T[m, n]; a computed size goes under 'axes'"
            raise tokens.unexpected("',' or ']'", fix)
    return tuple(dims)
