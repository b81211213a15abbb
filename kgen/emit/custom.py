"""The user's own `template`: rendered in the sandbox, and its kernel given kgen's name."""

import os
import re
import traceback
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

import jinja2

from kgen import limits
from kgen.emit.sandbox import LimitError, Sandbox
from kgen.emit.templating import Macros, UnknownMacro, macro_context
from kgen.errors import Location, SpecError, suggest
from kgen.spec.model import Spec
from kgen.spec.source import Source, read_source

# These two are code of several lines, so they go in last, and never into a comment.
_MARKS = {name: f"\0{name}\0" for name in ("OPERANDS", "OPERATION")}
_MARK = re.compile("\0(OPERANDS|OPERATION)\0")
_COMMENT_OR_STRING = re.compile(
    r"""//(?:\\\n|.)*+|/\*(?s:.*?)(?:\*/|\Z)|"(?:\\.|[^"\\\n])*+"?|'(?:\\.|[^'\\\n])'"""
)
_DIRECTIVE = re.compile(r"^[ \t]*#(?:\\\n|.)*+", re.MULTILINE)
_NAME_AND_OPERANDS = re.compile(rf"\b(\w++)\s*+\(\s*+{_MARKS['OPERANDS']}\s*+\)\s*+\{{")
_C_LINKAGE = re.compile(r'\bextern\s*"C"\s*')
_MAIN = "<template>"
_FEWER_COPIES = "do less in Jinja, and leave long loops to the C code"
_EXPECTED_FORM = "write one kernel like this: __global__ void name($OPERANDS$) { ... }"


def render_custom(
    spec: Spec, macros: Mapping[str, str], context: Mapping[str, Any], header: str, kernel_name: str
) -> str:
    """The template's text, with its kernel called `kernel_name` and `header` on the line before."""
    files = _Files(spec)
    marked = {name: _MARKS.get(name, value) for name, value in macros.items()}
    sandbox = Sandbox(files, [Macros])
    sandbox.globals |= macro_context(marked) | dict(context)  # an imported file sees only these
    try:
        text = sandbox.render_within_limits(_MAIN)
    except SpecError:
        raise
    except Exception as error:  # a template can make Python raise nearly anything
        raise _explain(error, files, macros, [*context, *sandbox.filters]) from None
    text = _adopt_kernel(text, files, header, kernel_name)
    return _fill_marks(text, files, macros).strip("\n") + "\n"


class _Files(jinja2.BaseLoader):
    """The template, and what it includes from the spec's folder."""

    def __init__(self, spec: Spec) -> None:
        assert spec.template is not None
        self.main = Source(spec.template.where.file, spec.template.text)
        self.read = {self.main.file: self.main}
        self._folder = spec.path.parent

    def get_source(
        self, environment: jinja2.Environment, template: str
    ) -> tuple[str, str, Callable[[], bool] | None]:
        if template != _MAIN:
            path = self._folder / template
            inside = Path(os.path.realpath(path)).is_relative_to(os.path.realpath(self._folder))
            if not inside or not path.is_file():
                raise jinja2.TemplateNotFound(template)
            source = self.read.setdefault(str(path), read_source(path))
        else:
            source = self.main
        return source.text, source.file, None

    def place(self, file: str | None, line: int | None, *needles: str) -> Location:
        """Jinja knows only lines, so the column is that of the first needle on the line."""
        source = self.read.get(file or "", self.main)
        number = min(max(line or 1, 1), len(source.lines))
        text = source.lines[number - 1]
        tag = re.search(r"\{[{%#]", text)
        start = tag.start() if tag else len(text) - len(text.lstrip())
        found = (text.find(needle, offset) for needle in needles for offset in (start, 0))
        column = next((index for index in found if index >= 0), start)
        return Location(source.file, number, column + 1, text)

    def first(self, *needles: str) -> Location:
        """Where the first needle that any of the files holds is, in code."""
        for needle in needles:
            for source in self.read.values():
                if (offset := _without_comments(source.text).find(needle)) >= 0:
                    return source.locate(offset)
        return self.main.locate(0)


def _explain(
    error: Exception, files: _Files, macros: Collection[str], names: Collection[str]
) -> SpecError:
    frames = traceback.walk_tb(error.__traceback__)
    places = [(frame.f_code.co_filename, line) for frame, line in frames]
    file, line = next((p for p in reversed(places) if p[0] in files.read), (None, None))
    message = str(error)[:200].rstrip(".") or type(error).__name__
    quoted = re.findall(r"'([^']+)'", message)[::-1]
    fix = "correct the template"
    match error:
        case UnknownMacro(name="OPERATION"):
            quoted, message = ["$OPERATION$"], "$OPERATION$ has no value: the spec has no formula"
            fix = "give the spec 'compute', 'graph' or 'cuda', or write the work out here"
        case UnknownMacro(name=name):
            known = [f"${macro}$" for macro in macros]
            quoted, message = [f"${name}$"], f"${name}$ is not a placeholder that kgen knows"
            fix = suggest(f"${name.upper()}$", known, f"there are {', '.join(known)}")
        case jinja2.TemplateSyntaxError():
            file, line = error.filename, error.lineno
            message = (error.message or message)[:300].rstrip(".")
            fix = "for C's own {{ or {%, put a space between them, or use {% raw %}"
            if isinstance(error, jinja2.TemplateAssertionError) and quoted:
                fix = suggest(quoted[0], names, "docs/templates.md lists what a template may use")
        case jinja2.TemplateNotFound():
            quoted, message = [str(error.name)], f"the spec's folder has no file '{message}'"
            fix = "a template includes only files in that folder, or below it"
        case jinja2.UndefinedError() if quoted:
            fix = suggest(quoted[0], names, "docs/templates.md lists what a template may use")
        case jinja2.exceptions.SecurityError():
            fix = "a template runs in a sandbox; docs/templates.md lists what it may use"
        case LimitError():
            file, line = error.place or (file, line)
            fix = _FEWER_COPIES
        case RecursionError() | SyntaxError() | MemoryError():
            message, fix = "the template is nested too deeply", "flatten it"
    return SpecError(files.place(file, line, *quoted), message, fix)


def _blank(found: re.Match[str]) -> str:
    return re.sub(r"[^\n]", " ", found[0])


def _without_comments(text: str) -> str:
    """`text` with spaces for its comments and strings, so that offsets stay the same."""
    return _COMMENT_OR_STRING.sub(_blank, text)


def _adopt_kernel(text: str, files: _Files, header: str, kernel_name: str) -> str:
    code = _DIRECTIVE.sub(_blank, _without_comments(text))
    kernels = []
    previous = 0
    for found in _NAME_AND_OPERANDS.finditer(code):
        start = max(previous, *(code.rfind(c, previous, found.start()) + 1 for c in ";{}"))
        previous = found.end()
        if {"__global__", "void"} <= set(re.findall(r"\w+", code[start : found.start()])):
            kernels.append((start, found))
    if len(kernels) != 1:
        cause = f"the template has {len(kernels) or 'no'} kernels whose parameters are $OPERANDS$"
        cause += "" if kernels else ", and nothing else"
        raise SpecError(files.first("__global__", "$OPERANDS$"), cause, _EXPECTED_FORM)
    ((start, kernel),) = kernels
    start = kernel.start() - len(code[start : kernel.start()].lstrip())
    if re.search(r"\btemplate\b", code[start : kernel.start()]):
        cause = "kgen writes the kernel's template <...> line itself"
        raise SpecError(files.first("template"), cause, "remove it; each type variable is in scope")

    # A C++ template cannot have C linkage.
    before = text[:start]
    for brace in reversed(_open_braces(code[:start])):
        linkage = [m for m in _C_LINKAGE.finditer(before, 0, brace) if m.end() == brace]
        if not linkage:
            cause, fix = "the kernel is inside a block", "move it to the top level of the file"
            raise SpecError(files.first("namespace", "__global__"), cause, fix)
        before = f'{before[: linkage[0].start()]}extern "C++" {before[brace:]}'
    if not before.endswith("\n") and before:
        before = before.rstrip(" \t").removesuffix("\n") + "\n"
    qualifiers = _C_LINKAGE.sub("", text[start : kernel.start()])
    heading = header.strip() + "\n" if header.strip() else ""
    return before + heading + qualifiers + kernel_name + text[kernel.end(1) :]


def _open_braces(code: str) -> list[int]:
    offsets: list[int] = []
    for brace in re.finditer("[{}]", code):
        if brace[0] == "{":
            offsets.append(brace.start())
        else:
            del offsets[-1:]
    return offsets


def _fill_marks(text: str, files: _Files, macros: Mapping[str, str]) -> str:
    code = _without_comments(text)
    room = limits.TEMPLATE_OUTPUT_BYTES

    def fill(mark: re.Match[str]) -> str:
        nonlocal room
        if code[mark.start()] == " " or mark[1] not in macros:
            return f"${mark[1]}$"
        line = text[text.rfind("\n", 0, mark.start()) + 1 : mark.start()]
        value, indent = macros[mark[1]], line[: len(line) - len(line.lstrip())]
        room -= len(value) + value.count("\n") * len(indent)
        if room < 0:
            cause = f"the copies of ${mark[1]}$ take over {limits.TEMPLATE_OUTPUT_BYTES:,} bytes"
            raise SpecError(files.first(f"${mark[1]}$"), cause, _FEWER_COPIES)
        return value.replace("\n", "\n" + indent)

    return _MARK.sub(fill, text)
