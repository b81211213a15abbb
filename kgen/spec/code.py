"""The code inside a spec: where each line of it lies in the file, and whether it parses."""

import ast
import re
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from kgen import limits
from kgen.errors import Location, SpecError
from kgen.spec.model import Formula, Text
from kgen.spec.nodes import Node
from kgen.spec.source import unix_newlines

_Parsed = TypeVar("_Parsed")

_ANCHOR_AND_TAG = re.compile(r"(?:[&!]\S*\s+(?:#.*\s+)*)*")
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")
_WRITE_A_BLOCK = "write '|' after the key, and one statement on each line below it"
_SPLIT_IT = "split it into several assignments"


def read_text(node: Node, wanted: str, fix: str) -> Text:
    lines = unix_newlines(node.string(wanted, fix)).split("\n")
    if escape := _NOT_TEXT.search(node.text):
        raise node.error(f"this text holds the character U+{ord(escape[0]):04X}", "remove it")
    return Text("\n".join(lines), tuple(map(node.source.locate, _line_offsets(node, lines))))


def _line_offsets(node: Node, lines: list[str]) -> list[int]:
    """Where each of a scalar's lines starts. Folds and escapes within a line shift what follows."""
    raw = node.source.text
    properties = _ANCHOR_AND_TAG.match(raw, node.start, node.end)
    cursor = properties.end() if properties else node.start
    if node.style in ("|", ">"):
        cursor = raw.find("\n", cursor, node.end) + 1 or cursor
    elif raw.startswith(("'", '"'), cursor):
        cursor += 1
    offsets = []
    for line in lines:
        words = line.split(maxsplit=1)
        if not words:
            offsets.append(cursor)
            continue
        found = raw.find(words[0], cursor, node.end)
        if found < 0:  # an escape hides it; searching on would take quadratic time
            return offsets + [cursor] * (len(lines) - len(offsets))
        indentation = len(line) - len(line.lstrip())
        start = max(found - indentation, cursor)
        offsets.append(start)
        cursor = start + len(line) if raw.startswith(line, start) else found + len(words[0])
    return offsets


def read_statements(node: Node) -> Formula:
    """A formula of any number of statements."""
    text = _read_program(node, "a formula")
    formula = _parse_formula(text, _program_fix(node))
    if not formula.statements:
        raise node.error("the formula has no statements", "assign each output, as in 'y = x + 1'")
    return formula


def read_expression(node: Node) -> Formula:
    """A formula of one expression, which a YAML number or bool also is."""
    text = _trimmed(read_text(node, "an expression", "write one, such as 2 or size(n) // 2"))
    value = node.value()
    if isinstance(value, int | float):
        text = Text(repr(value), text.starts)
    fix = "write one expression in Python's syntax"
    if not node.style and text.text.count("(") > text.text.count(")"):
        fix = "close the bracket; inside [ ] or { }, quote an expression that holds a comma"
    formula = _parse_formula(text, fix)
    statements = formula.statements
    if len(statements) > 1:
        raise SpecError(
            formula.place(statements[1]), "expected one expression, found several", "use a list"
        )
    if not statements or not isinstance(statements[0], ast.Expr):
        raise SpecError(text.where, "expected an expression", "write a value; '==' compares")
    return formula


def read_option(node: Node) -> Formula:
    """An expression, or a list of them as a tuple: `over: [h, w]`."""
    if node.kind != "list":
        return read_expression(node)
    items = ", ".join(read_expression(item).text for item in node.children)
    text = Text(f"({items},)" if items else "()", (node.where,))
    return _parse_formula(text, "write each item as one expression")


def read_python(node: Node) -> Text:
    """The author's own Python statements, which are compiled to check them but never run."""
    text = _read_program(node, "Python code")
    _parse(text, _program_fix(node), lambda code: compile(code, "spec", "exec", dont_inherit=True))
    return text


def read_python_expression(node: Node) -> Text:
    fix = "write one Python expression"
    text = _trimmed(read_text(node, "a Python expression", fix))
    _parse(text, fix, lambda code: compile(code, "spec", "eval", dont_inherit=True))
    return text


def _read_program(node: Node, wanted: str) -> Text:
    text = _trimmed(read_text(node, wanted, _WRITE_A_BLOCK), keep_end=True)
    if _is_folded(node) and "#" in text.text:
        raise node.error(
            "YAML joins these lines into one, so a comment would hide the code after it",
            _WRITE_A_BLOCK,
        )
    return text


def _is_folded(node: Node) -> bool:
    lines_written = node.source.text[node.start : node.end].strip().count("\n")
    return node.style != "|" and lines_written > (1 if node.style == ">" else 0)


def _program_fix(node: Node) -> str:
    if _is_folded(node):
        return f"YAML joins these lines into one; {_WRITE_A_BLOCK}"
    return "write it in Python's syntax"


def _trimmed(text: Text, keep_end: bool = False) -> Text:
    """Without the spaces after an opening quote, which Python would take for an indent."""
    trimmed = text.text if keep_end else text.text.rstrip()
    spaces = len(trimmed) - len(trimmed.lstrip(" \t"))
    return Text(trimmed[spaces:], (text.locate(1, spaces), *text.starts[1:]))


def _parse(text: Text, fix: str, parser: Callable[[str], _Parsed]) -> _Parsed:
    try:
        with warnings.catch_warnings(action="ignore"):
            return parser(text.text)
    except SyntaxError as error:
        raise _syntax_error(text, error, fix) from None
    except (RecursionError, MemoryError):
        raise SpecError(text.where, "this code nests too deeply to parse", _SPLIT_IT) from None


def _syntax_error(text: Text, error: SyntaxError, fix: str) -> SpecError:
    line = min(max(error.lineno or 1, 1), len(text.starts))
    where = text.locate(line, max((error.offset or 1) - 1, 0))
    # Lines that YAML folded into one run past the end of the first.
    where = replace(where, column=min(where.column, len(where.source_line) + 1))
    if "integer string conversion" in error.msg:
        return _huge_integer(where)
    if "too many nested" in error.msg:
        fix = _SPLIT_IT
    elif "invalid character" in error.msg or "non-printable" in error.msg:
        fix = "retype it in plain ASCII"
    elif isinstance(error, IndentationError):
        fix = "line the statements up, and indent only the body of a block"
    # Python counts lines from the start of the code, and the author from the start of the file.
    cause = re.sub(
        r"(?<=line )\d+", lambda number: str(text.locate(int(number[0]), 0).line), error.msg
    )
    return SpecError(where, cause, fix)


def _parse_formula(text: Text, fix: str) -> Formula:
    module = _parse(text, fix, ast.parse)
    formula = Formula(text.text, text.starts, tuple(module.body))
    for statement in module.body:
        level: list[ast.AST] = [statement]
        for _ in range(limits.FORMULA_DEPTH + 1):
            for node in level:
                value = node.value if isinstance(node, ast.Constant) else None
                if isinstance(node, ast.expr) and isinstance(value, int) and value >> 64:
                    raise _huge_integer(formula.place(node))
            level = [child for node in level for child in _operands(node)]
            if not level:
                break
        else:
            cause = f"this nests more than {limits.FORMULA_DEPTH} operations deep"
            raise SpecError(formula.place(statement), cause, _SPLIT_IT)
    return formula


def _operands(node: ast.AST) -> list[ast.AST]:
    return [
        child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.expr_context)
    ]


def _huge_integer(where: Location) -> SpecError:
    return SpecError(where, "this integer does not fit 64 bits", "write it as a float, like 1e30")
