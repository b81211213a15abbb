"""Writes `op.py`: a function with the spec's signature, and the manifest as one literal."""

import dataclasses
import math
import textwrap
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from kgen.emit.templating import render
from kgen.manifest import FORMAT, Manifest, Parameter, Tensor
from kgen.signature import declaration, options_of

_WIDTH = 100
_INDENT = "    "
_ANNOTATIONS = {
    "float": "float",
    "int": "int",
    "bool": "bool",
    "word": "str",
    "list[int]": "binding.Integers",
}
_ARRAY = "binding.Array"


def render_binding(manifest: Manifest, doc: str, has_backward: bool = False) -> str:
    declared, passed = _parameters(manifest)
    taken = {manifest.name, *(text.partition("=")[0] for text in passed)}
    op = "_op"
    while op in taken:
        op += "_"
    data = {"format": FORMAT, **_plain(manifest)}
    if "methods" in data:
        data["methods"] = _without_repeats(data["methods"])
    text = render(
        "binding.py.j2",
        literal=_literal(data, 0, _WIDTH),
        op=op,
        has_backward=has_backward,
        definition=_bracketed(f"def {manifest.name}(", declared, f") -> {_result(manifest)}:", 0),
        doc=_docstring(manifest, doc),
        call=_bracketed(f"return {op}(", passed, ")", 1).removeprefix("return "),
    )
    return text.rstrip("\n") + "\n"


def _outputs(manifest: Manifest) -> list[Tensor]:
    return [tensor for tensor in manifest.tensors if tensor.role == "output"]


def _annotation(tensor: Tensor) -> str:
    return ("binding.Arrays" if tensor.is_list else _ARRAY) + " | None" * tensor.optional


def _result(manifest: Manifest) -> str:
    types = [
        (f"list[{_ARRAY}]" if t.is_list else _ARRAY) + " | None" * t.optional
        for t in _outputs(manifest)
    ]
    if len(types) > 3:
        return f"tuple[{_ARRAY}, ...]"
    return f"tuple[{', '.join(types)}]" if types[1:] else types[0] if types else "None"


def _parameters(manifest: Manifest) -> tuple[list[str], list[str]]:
    """How the function declares each, and how it passes it on."""
    rows = [
        (tensor.name, _annotation(tensor), "None" * tensor.optional)
        for tensor in manifest.tensors
        if tensor.role != "output"
    ]
    for p in manifest.scalars + manifest.constants:
        default = "" if p.default is None else _inline(p.default)
        rows.append((p.name, _ANNOTATIONS.get(p.type, "float"), default))
    declared, after_default = [], False
    for name, annotation, default in rows:
        if after_default and not default:  # Python wants a default here; the op refuses None
            annotation, default = f"{annotation} | None", "None"
        after_default = bool(default)
        declared.append(f"{name}: {annotation}" + (f" = {default}" if default else ""))
    passed = [name for name, _, _ in rows]

    types = {
        "out": f"{_result(manifest)} | None = None",
        "dtype": "binding.DType | None = None",
        "shape": "int | tuple[int, ...] | None = None",
        "axis": "int | tuple[int, ...] | None = -1",
        "keepdims": "bool = False",
    }
    if options := options_of(manifest):
        declared += ["*", *(f"{keyword}: {types[option]}" for option, keyword in options.items())]
        passed += [f"{keyword}={keyword}" for keyword in options.values()]
    return declared, passed


def _bracketed(opening: str, items: Sequence[str], closing: str, depth: int) -> str:
    """On one line if it fits, else one item to a line: both are as a formatter leaves them."""
    line = f"{opening}{', '.join(items)}{closing}"
    margin = _INDENT * depth
    if len(margin + line) <= _WIDTH:
        return line
    return "\n".join([opening, *(f"{margin}{_INDENT}{item}," for item in items), margin + closing])


def _docstring(manifest: Manifest, doc: str) -> list[str]:
    def described(tensor: Tensor) -> str:
        note = ", changed in place" if tensor.role == "update" else ", optional" * tensor.optional
        note = f", or None without {tensor.needs}" if tensor.needs else note
        declared = f"list[{declaration(tensor)}]" if tensor.is_list else declaration(tensor)
        return f"{tensor.name}: {declared}{note}"

    def parameter(p: Parameter) -> str:
        return f"{p.name}: {p.type}{', compiled in' * (p in manifest.constants)}"

    passed = [described(tensor) for tensor in manifest.tensors if tensor.role != "output"]
    sections = {
        "Args": passed + [parameter(p) for p in manifest.scalars + manifest.constants],
        "Returns": [described(tensor) for tensor in _outputs(manifest)],
        "Types": [f"{name}: {', '.join(dtypes)}" for name, dtypes in manifest.dtypes.items()],
    }
    lines = _escaped(doc.strip() or f"Runs {manifest.name}.").split("\n")
    for heading, entries in sections.items():
        if entries:
            lines += ["", f"{heading}:", *(_INDENT + entry for entry in entries)]
    # A word is never broken, since it may hold an escape.
    wrapper = textwrap.TextWrapper(_WIDTH - 7, break_long_words=False, break_on_hyphens=False)
    return [piece for line in lines for piece in wrapper.wrap(line) or [""]]


def _escaped(text: str) -> str:
    text = "".join(
        c if c == "\n" or (c.isprintable() and c != "\\") else ascii(c)[1:-1] for c in text
    )
    text = text.replace('"""', r"\"\"\"")
    return "\\" + text if text.startswith('"') else text


def _plain(value: Any) -> Any:
    """Dicts, lists and scalars, without the fields that have their default."""
    if dataclasses.is_dataclass(value):
        fields = ((f, getattr(value, f.name)) for f in dataclasses.fields(value))
        return {f.name: _plain(item) for f, item in fields if item != _default(f)}
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, tuple | list) else value


def _without_repeats(tables: Mapping[str, Sequence[dict[str, Any]]]) -> dict[str, list[Any]]:
    """A method that is `like` an earlier one has only the fields and `let`s in which it differs."""
    firsts: dict[Hashable, tuple[list[str | int], dict[str, Any]]] = {}
    shortened: dict[str, list[Any]] = {name: [] for name in tables}
    for name, table in tables.items():
        for place, method in enumerate(table):
            outline = method["name"], tuple(method), tuple(method["let"])
            like, first = firsts.setdefault(outline, ([name, place], method))
            own = {**_changes(first, method), "let": _changes(first["let"], method["let"])}
            shortened[name].append(method if first is method else {"like": like, **own})
    return shortened


def _changes(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in new.items() if value != old[key]}


def _default(field: dataclasses.Field[Any]) -> Any:
    return (
        field.default if field.default_factory is dataclasses.MISSING else field.default_factory()
    )


def _inline(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_inline(k)}: {_inline(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_inline, value))}]"
    if isinstance(value, str):
        return ascii(value) if '"' in value else f'"{value.encode("unicode_escape").decode()}"'
    if isinstance(value, float):
        return repr(value).replace("e+", "e") if math.isfinite(value) else f'float("{value}")'
    return repr(value)


def _literal(value: Any, depth: int, used: int) -> str:
    """`used` is how many columns of its first line are taken by other text."""
    line = _inline(value)
    if used + len(line) <= _WIDTH or not value or not isinstance(value, dict | list | str):
        return line
    margin = _INDENT * (depth + 1)
    if isinstance(value, str):
        room = _WIDTH - len(margin) - 2
        pieces = textwrap.wrap(
            value, room, expand_tabs=False, replace_whitespace=False, drop_whitespace=False
        )
        brackets, rows = "()", [_inline(piece) for piece in pieces]
    else:
        is_dict = isinstance(value, dict)
        keys = [f"{_inline(key)}: " if is_dict else "" for key in value]
        items = value.values() if isinstance(value, dict) else value
        brackets = "{}" if is_dict else "[]"
        rows = [
            f"{key}{_literal(item, depth + 1, len(margin + key) + 1)},"
            for key, item in zip(keys, items, strict=True)
        ]
    return "\n".join([brackets[0], *(margin + row for row in rows), _INDENT * depth + brackets[1]])
