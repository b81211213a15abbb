"""The author's own C, as device functions that a formula calls."""

import re

from kgen.dtypes import DTYPES, cpp_type
from kgen.emit.names import KEYWORDS, UNUSABLE
from kgen.emit.templating import render
from kgen.errors import SpecError
from kgen.ir.code import REAL
from kgen.ir.program import Code, CodeParameter

_PLACEHOLDER = re.compile(r"\{([A-Za-z_]\w*)\}")
_WORD = re.compile(r"[A-Za-z_]\w*")
_RETURN = re.compile(r"\breturn\b")


def preferred_name(op: str, code: Code) -> str:
    owner = op if code.owner == op else f"{op}_{code.owner}"
    return f"{owner}_{code.name}_fn" if code.is_function else f"{owner}_body"


def template_variables(code: Code) -> list[str]:
    """The code's template parameters: those of its types that it could possibly refer to."""
    declared = {parameter.name for parameter in code.parameters}
    used = {parameter.type for parameter in code.parameters} | set(_WORD.findall(code.text))
    if code.is_function:
        return [REAL]
    return sorted(name for name, _ in code.types if name in used and name not in declared)


def render_code(code: Code, name: str) -> str:
    return _function(code, name) if code.is_function else _body(code, name)


def _function(code: Code, name: str) -> str:
    # An argument is only ever written as {a}, so it may take any name that hides nothing.
    taken = {*_WORD.findall(_PLACEHOLDER.sub(" ", code.text)), *UNUSABLE, REAL}
    spelled = {}
    for parameter in code.parameters:
        word, number = parameter.name, 1
        while word in taken or not word.islower():
            word, number = f"arg{number}", number + 1
        taken.add(word)
        spelled[parameter.name] = word
    used = set(_PLACEHOLDER.findall(code.text))
    text = _PLACEHOLDER.sub(lambda found: spelled[found[1]], code.text).strip()
    if not _RETURN.search(text):
        ends_in_comment = "//" in text.rpartition("\n")[2]
        text = f"return {text.rstrip(';')}" + ("\n;" if ends_in_comment else ";")
    parameters = [_declare(REAL, word, given in used) for given, word in spelled.items()]
    return _render(code, REAL, name, parameters, text)


def _body(code: Code, name: str) -> str:
    for word in (*(parameter.name for parameter in code.parameters), *template_variables(code)):
        if word in KEYWORDS:
            cause = f"'{word}' is a keyword of C++, so this code cannot use it as a name"
            raise SpecError(code.where, cause, f"rename it, say to '{word}_'")
    if any(p.name == REAL for p in code.parameters) and any(
        p.type == REAL for p in code.parameters
    ):
        cause = f"'{REAL}' names the type of the scalars in this code"
        raise SpecError(code.where, cause, "rename the tensor or scalar that has that name")
    used = set(_WORD.findall(code.text))
    parameters = [_declare(_parameter_type(p), p.name, p.name in used) for p in code.parameters]
    return _render(code, "void", name, parameters, code.text.strip("\n").rstrip())


def _parameter_type(parameter: CodeParameter) -> str:
    name = cpp_type(parameter.type) if parameter.type in DTYPES else parameter.type
    if parameter.role in ("input", "absent"):
        return f"const kg::operand_t<{name}>*"
    return name if parameter.role == "value" else f"{name}*"


def _declare(type_name: str, name: str, is_used: bool) -> str:
    return f"{type_name} {name}" if is_used else f"[[maybe_unused]] {type_name} {name}"


def _render(code: Code, result: str, name: str, parameters: list[str], text: str) -> str:
    file = re.sub(r"[^\w.-]", "_", code.where.file.rpartition("/")[2], flags=re.ASCII)
    return render(
        "formula/code.cu.j2",
        origin=f"{file}, line {code.where.line}",
        variables=template_variables(code),
        result=result,
        name=name,
        parameters=parameters,
        # A final backslash would swallow the closing brace.
        lines=text.split("\n") + [""] * text.endswith("\\"),
    ).rstrip("\n")
