"""Builds nodes from PyYAML's events, within the limits.

PyYAML's own composer recurses, which overflows the C stack on deep nesting, and cannot stop part
way through a file. Its event parser has neither problem.
"""

import re
from dataclasses import dataclass
from typing import Any

import yaml

from kgen import limits
from kgen.errors import Location, SpecError, suggest
from kgen.spec.nodes import Node, quote
from kgen.spec.source import Source

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_YAML_BREAK = re.compile("[\n\x85\u2028\u2029]")
_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]")
_DECLARATION = re.compile(r"(?<![\w\"'\[])\w+\[[^\"'{}:]*\]\??")
_ODD_SPACE = re.compile(r"^[ -]*+(?:\w++:)?([^\S \t\n])", re.MULTILINE)
_QUOTE_IT = "put the whole value in quotes"
_TOO_DEEP = f"this nests more than {limits.YAML_DEPTH} deep"


def read_documents(source: Source) -> list[Node]:
    """The root of each document that is not empty."""
    if control := _UNPRINTABLE.search(source.text):
        raise SpecError(
            source.locate(control.start()),
            f"the file holds the control character U+{ord(control[0]):04X}",
            "remove it; a spec is plain YAML text",
        )
    composer = _Composer(source)
    try:
        for event in yaml.parse(source.text, Loader=_LOADER):
            composer.take(event)
    except yaml.MarkedYAMLError as error:
        raise composer.explain(error) from None
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        # The pure Python parser lets these out for an escape beyond Unicode.
        where = source.locate(composer.position)
        raise SpecError(where, f"invalid YAML after here: {error}", "check its escapes") from None
    return [root for root in composer.roots if not root.is_null]


@dataclass(slots=True)
class _Measured:
    """A node and what it amounts to with its aliases expanded."""

    node: Node
    count: int = 1
    characters: int = 0
    depth: int = 0
    complete: bool = True


class _Composer:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.roots: list[Node] = []
        self.position = 0
        self._line_starts = [0, *(found.end() for found in _YAML_BREAK.finditer(source.text))]
        self._open: list[_Measured] = []
        self._anchors: dict[str, _Measured] = {}
        self._count = 0
        self._characters = 0

    def take(self, event: yaml.Event) -> None:
        self.position = self._offset(event.start_mark)
        if isinstance(event, yaml.ScalarEvent):
            end = self._offset(event.end_mark)
            style = event.style or ("'" if event.tag else "")
            node = Node(self.source, self.position, end, "scalar", event.value, style)
            self._attach(self._begin(_Measured(node, characters=len(node.text)), event))
        elif isinstance(event, yaml.CollectionStartEvent):
            is_list = isinstance(event, yaml.SequenceStartEvent)
            node = Node(self.source, self.position, self.position, "list" if is_list else "mapping")
            self._open.append(self._begin(_Measured(node, depth=1, complete=False), event))
        elif isinstance(event, yaml.CollectionEndEvent):
            closed = self._open.pop()
            closed.complete = True
            if closed.node.kind == "mapping":
                _pair_up(closed.node)
            self._attach(closed)
        elif isinstance(event, yaml.AliasEvent):
            self._attach(self._follow(event.anchor or ""))
        elif isinstance(event, yaml.DocumentStartEvent):
            self._anchors.clear()

    def _begin(
        self, item: _Measured, event: yaml.ScalarEvent | yaml.CollectionStartEvent
    ) -> _Measured:
        if event.tag not in (None, *(f"tag:yaml.org,2002:{tag}" for tag in ("str", "seq", "map"))):
            raise self._error(
                "a spec has no use for YAML tags", f"remove the tag; if it is text, {_QUOTE_IT}"
            )
        if event.anchor:
            self._anchors[event.anchor] = item
        self._charge(item)
        return item

    def _follow(self, anchor: str) -> _Measured:
        target = self._anchors.get(anchor)
        if target is None:
            raise self._error(
                f"'*' begins a YAML alias, and this document has no anchor {quote(anchor)}",
                suggest(anchor, self._anchors, f"if this is code, {_QUOTE_IT}"),
            )
        if not target.complete:
            raise self._error(f"the alias {quote(anchor)} is inside its own anchor", "remove it")
        self._charge(target)
        return target

    def _charge(self, item: _Measured) -> None:
        self._count += item.count
        self._characters += item.characters
        if len(self._open) + item.depth > limits.YAML_DEPTH:
            raise self._error(_TOO_DEEP, "flatten it")
        if self._count > limits.YAML_NODES or self._characters > limits.FILE_BYTES:
            raise self._error(
                f"with aliases expanded, the file holds more than {limits.YAML_NODES:,} values "
                f"or {limits.FILE_BYTES:,} characters",
                "use fewer aliases, or split the file",
            )

    def _attach(self, item: _Measured) -> None:
        if not self._open:
            self.roots.append(item.node)
            return
        parent = self._open[-1]
        parent.node.children.append(item.node)
        parent.count += item.count
        parent.characters += item.characters
        parent.depth = max(parent.depth, item.depth + 1)

    def _offset(self, mark: Any) -> int:
        if mark.line >= len(self._line_starts):
            return len(self.source.text)
        return min(self._line_starts[mark.line] + int(mark.column), len(self.source.text))

    def _error(self, cause: str, fix: str) -> SpecError:
        return SpecError(self.source.locate(self.position), cause, fix)

    def explain(self, error: yaml.MarkedYAMLError) -> SpecError:
        context, problem = error.context or "", error.problem or ""
        offset = self._offset(error.problem_mark)
        # What was left open is more use than the later place where the parser gave up.
        unfinished = "simple key" in context or not self.source.text[offset:].strip()
        if error.context_mark and unfinished:
            offset = self._offset(error.context_mark)
        # To YAML such a space is part of a word, which derails the parser only further on.
        if space := _ODD_SPACE.search(self.source.text, 0, offset + 1):
            cause = f"YAML does not take U+{ord(space[1]):04X} for a space"
            return SpecError(self.source.locate(space.start(1)), cause, "retype it as a plain one")
        where = self.source.locate(offset)
        if "nesting depth" in problem:  # some builds of libyaml notice first, looking ahead
            return SpecError(where, _TOO_DEEP, "flatten it")
        cause = f"invalid YAML: {problem} {context}".rstrip()
        return SpecError(where, cause, _syntax_fix(where, context, problem))


def _syntax_fix(where: Location, context: str, problem: str) -> str:
    line, column = where.source_line, where.column - 1
    indentation = line[: len(line) - len(line.lstrip())]
    if "\t" in indentation or line[column : column + 1] == "\t":
        return "YAML does not allow tabs here; use spaces"
    if line.startswith("```"):
        return "remove Markdown's ``` lines from around the spec"
    if "flow" in context:
        for found in _DECLARATION.finditer(line, max(column - 200, 0), column + 200):
            if found.start() <= column < found.end():
                return f"inside {{ }} or [ ], put it in quotes: {quote(found[0])}"
        return "close each bracket, and quote any value that holds [ ] { } , or ?"
    if "escape" in problem or "hexdecimal" in problem:
        return "double the backslash, or use single quotes"
    if "quoted scalar" in context:
        return "close the quote"
    if "simple key" in context:
        return "write 'key: value', or indent this line under its key"
    if column <= len(indentation):
        return "line this up with the entries that it belongs with"
    if "mapping values" in problem:
        return f"check the indentation; if the ': ' is part of a value, {_QUOTE_IT}"
    return f"{_QUOTE_IT}, or write it on its own lines after '|'"


def _pair_up(mapping: Node) -> None:
    """Turn a mapping's alternating keys and values into pairs, applying `<<` merges."""
    written: dict[str, Node] = {}
    for key, value in zip(mapping.children[::2], mapping.children[1::2], strict=True):
        if key.kind != "scalar":
            raise key.mismatch("a name as the key", f"if this is code, {_QUOTE_IT}")
        if first := written.get(key.text):
            raise key.error(
                f"the key {quote(key.text)} is repeated; it is first on line {first.where.line}",
                "remove or rename one of them; '---' on a line of its own starts another spec",
            )
        written[key.text] = key
        if key.text != "<<" or key.style:
            mapping.pairs[key.text] = (key, value)
            continue
        for merged in value.one_or_more():
            if merged.kind != "mapping":
                raise key.error("'<<' merges mappings only", "write '<<: *anchor' of a mapping")
            for name, pair in merged.pairs.items():
                mapping.pairs.setdefault(name, pair)
    mapping.children = []
