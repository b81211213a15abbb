"""Calls one spec from another: binds its arguments, axes and types, then runs its body."""

import ast
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from kgen import limits
from kgen.dtypes import DTYPES, Kind
from kgen.errors import Location, SpecError, suggest
from kgen.ir.bundles import size_of
from kgen.ir.lower import as_number
from kgen.ir.movement import listed_axes
from kgen.ir.scope import Absent, Meaning, Scope, Word
from kgen.ir.types import BOOL, I64, WEAK_FLOAT, WEAK_INT, Type
from kgen.ir.uniform import host_text
from kgen.resources import CATALOGUE
from kgen.spec.model import Formula, Parameter, Spec, Tensor

if TYPE_CHECKING:
    from kgen.ir.calls import Calls

_LADDER: tuple[Kind, ...] = (
    "bool",
    "int",
    "float",
    "complex",
)  # a value may move up it, never down


@dataclass(frozen=True)
class Arguments:
    positional: Sequence[tuple[Formula, ast.expr]]
    named: Mapping[str, tuple[Formula, ast.expr]]
    where: Location
    in_graph: bool  # a graph node's inputs are tensors only


def check_supported(spec: Spec) -> None:
    """Refuse the declarations that no kernel can take."""
    for parameter in spec.scalars + spec.constants:
        if any(DTYPES[name].kind == "complex" for name in spec.dtypes.get(parameter.type, ())):
            cause = f"'{parameter.name}' has the type {parameter.type}, but cannot be complex"
            raise SpecError(parameter.where, cause, "pass two floats, and write complex(a, b)")
    for parameter in spec.constants:
        if parameter.type == "list[int]":
            cause = "a list of integers cannot be compiled in"
            raise SpecError(parameter.where, cause, "declare it under scalars")


def inline(calls: "Calls", caller: Scope, callee: Spec, arguments: Arguments) -> Meaning:
    where = arguments.where
    callers = (*caller.callers, caller.spec)
    if any((callee.path, callee.name) == (other.path, other.name) for other in callers):
        chain = " -> ".join(spec.name for spec in (*callers, callee))
        raise SpecError(where, f"these specs call each other: {chain}", "write one of them out")
    if len(callers) > limits.CALL_DEPTH:
        cause = f"calls are nested more than {limits.CALL_DEPTH} deep"
        raise SpecError(where, cause, "write some of them out")
    if callee.with_role("update") or (
        callee.template and not (callee.compute or callee.graph or callee.cuda)
    ):
        cause = f"'{callee.name}' updates a tensor or is only a template, so it cannot be called"
        raise SpecError(where, cause, "write its formula out here")
    if any(t.is_list for t in callee.tensors) or any(p.type == "list[int]" for p in callee.scalars):
        cause = f"'{callee.name}' takes or gives a list, so it cannot be called"
        raise SpecError(where, cause, "write its formula out here, with concat or split")
    check_supported(callee)

    scope = Scope(callee, callers, is_trial=caller.is_trial)
    given = _match_arguments(callee, arguments)
    for tensor in callee.with_role("input"):
        _bind_tensor(calls, caller, scope, tensor, given.get(tensor.name))
    _bind_axes(calls, caller, scope, given)
    if "dtype" in given:
        chosen = calls.type_argument(caller, *given["dtype"])
        scope.types |= {name: chosen for name in callee.dtypes if name not in scope.types}
    for parameter in callee.scalars + callee.constants:
        _bind_parameter(calls, caller, scope, parameter, given.get(parameter.name))
    for name, value in scope.values.items():
        if isinstance(value, int):
            calls.hints.setdefault(value, f"{callee.name}_{name}")
    try:
        _bind_own_axes(calls, scope, where)
        _require(calls, scope, where)
        calls.body(scope)
        results = [_result(calls, scope, tensor) for tensor in callee.with_role("output")]
    except SpecError as error:
        if error.where is where or not callee.path.is_relative_to(CATALOGUE):
            raise
        # The catalogue is not the user's to mend, so point at their call.
        raise SpecError(where, f"in '{callee.name}': {error.cause}", error.fix) from None
    return results[0] if len(results) == 1 else tuple(results)


def _match_arguments(callee: Spec, arguments: Arguments) -> dict[str, tuple[Formula, ast.expr]]:
    inputs = callee.with_role("input")
    parameters = callee.scalars + callee.constants
    order = [tensor.name for tensor in inputs] + [parameter.name for parameter in parameters]
    usage = f"it is {callee.name}({', '.join(order)})"
    count = len(arguments.positional)
    if count > (most := len(inputs) if arguments.in_graph else len(order)):
        noun = "input(s)" if arguments.in_graph else "argument(s)"
        cause = f"'{callee.name}' takes {most} {noun}, but is given {count}"
        raise SpecError(arguments.where, cause, usage)
    given = dict(zip(order, arguments.positional, strict=False))
    for key, (formula, node) in arguments.named.items():
        if key not in order and len(meant := _axes_meant(callee, key)) == 1:
            (key,) = meant
        if key in given:
            raise SpecError(formula.place(node), f"'{key}' is given twice", usage)
        if key not in (*order, *_shared_axes(callee), "dtype"):
            cause = f"'{callee.name}' takes no '{key}'"
            raise SpecError(formula.place(node), cause, suggest(key, order, usage))
        given[key] = formula, node
    required = [t.name for t in inputs if not t.optional]
    if missing := [name for name in required if name not in given]:
        cause = f"'{callee.name}' takes {len(required)} input(s), but '{missing[0]}' is missing"
        raise SpecError(arguments.where, cause, usage)
    if missing := [p.name for p in parameters if p.default is None and p.name not in given]:
        raise SpecError(arguments.where, f"'{callee.name}' needs a value for '{missing[0]}'", usage)
    return given


def _shared_axes(callee: Spec) -> list[str]:
    """The named axes that a caller can see: those of the callee's tensors."""
    return [axis for axis in callee.named_axes if any(axis in t.axes for t in callee.tensors)]


def _axes_meant(callee: Spec, key: str) -> list[str]:
    """Those that `over=` or `into=` may bind: the ones that it takes, and that it makes."""
    shared = _shared_axes(callee)
    taken = [axis for axis in shared if any(axis in t.axes for t in callee.with_role("input"))]
    if key in shared:
        return []
    if key == "over":
        return taken or shared
    return [axis for axis in shared if axis not in taken] if key == "into" else []


def _bind_own_axes(calls: "Calls", scope: Scope, where: Location) -> None:
    """Gives each axis that only the callee knows, such as a window's, a name in the program."""
    spec = scope.spec
    own = {axis: f for axis, f in spec.axes.items() if axis not in _shared_axes(spec)}
    for axis in spec.named_axes:
        if axis not in _shared_axes(spec):
            scope.axes[axis] = (calls.new_axis(scope, f"{spec.name}_{axis}"),)
    for axis, formula in own.items():
        size = host_text(calls.builder.nodes, calls.number(scope, formula, formula.expression))
        if size is None:
            cause = f"the size of the axis '{axis}' of '{spec.name}' is not known before it runs"
            raise SpecError(where, cause, "pass scalars or constants for what it depends on")
        calls.sizes[scope.axes[axis][0], size] = None


def _bind_axes(
    calls: "Calls", caller: Scope, scope: Scope, given: Mapping[str, tuple[Formula, ast.expr]]
) -> None:
    inputs = (calls.builder.nodes[v] for v in scope.values.values() if isinstance(v, int))
    passed = frozenset[str]().union(*(node.axes for node in inputs))
    for axis in _shared_axes(scope.spec):
        if axis in given:
            scope.axes[axis] = listed_axes(caller, passed, "what is passed", given[axis], False)
        elif axis in caller.axes:
            scope.axes[axis] = caller.axes[axis]


def _allowed_kinds(spec: Spec, declared: str) -> set[Kind]:
    return {DTYPES[name].kind for name in spec.dtypes.get(declared, (declared,))}


def _raise_kind(calls: "Calls", value: int, allowed: set[Kind], what: str, where: Location) -> int:
    """`value` as the nearest kind that a parameter takes."""
    build = calls.builder
    if build.domain.kinds(build.type(value)) <= allowed:
        return value
    kind = build.kind(value)
    if kind == "complex" and "float" in allowed:
        return value  # the callee's formula refuses whatever has no meaning for it
    higher = [k for k in _LADDER[_LADDER.index(kind) :] if k in allowed]
    if not higher:
        cause = f"{what} takes {' or '.join(sorted(allowed))} values, but this is a {kind}"
        raise SpecError(where, cause, "cast it, or narrow the dtypes")
    uniform = build.nodes[value].uniform
    if higher[0] == "complex":
        return build.complex(*build.parts(value))
    if higher[0] == "int":
        return build.convert(value, WEAK_INT if uniform else I64)
    return build.convert(value, WEAK_FLOAT if uniform else build.default_real)


def _bind_tensor(
    calls: "Calls",
    caller: Scope,
    scope: Scope,
    tensor: Tensor,
    given: tuple[Formula, ast.expr] | None,
) -> None:
    meaning = Absent(tensor.name) if given is None else calls.meaning(caller, *given)
    if given is None or (tensor.optional and isinstance(meaning, Absent)):
        scope.values[tensor.name] = Absent(tensor.name)
        return
    where = given[0].place(given[1])
    allowed = _allowed_kinds(scope.spec, tensor.dtype)
    what = f"'{tensor.name}' of '{scope.spec.name}'"
    value = _raise_kind(calls, as_number(meaning, where), allowed, what, where)
    scope.values[tensor.name] = value
    if tensor.dtype in scope.spec.dtypes:
        sharing = [t.name for t in scope.spec.tensors if t.dtype == tensor.dtype]
        values = [v for name in sharing if isinstance(v := scope.values.get(name), int)]
        scope.types[tensor.dtype] = _shared_type(calls, values)


def _shared_type(calls: "Calls", values: Sequence[int]) -> Type:
    types = {calls.builder.type(value) for value in values}
    return types.pop() if len(types) == 1 else calls.builder.common(values)


def _bind_parameter(
    calls: "Calls",
    caller: Scope,
    scope: Scope,
    parameter: Parameter,
    given: tuple[Formula, ast.expr] | None,
) -> None:
    name, default = parameter.name, parameter.default
    if given is None:
        assert default is not None
        scope.values[name] = (
            Word(default) if isinstance(default, str) else calls.builder.literal(default)
        )
        return
    where = given[0].place(given[1])
    what = f"'{name}' of '{scope.spec.name}'"
    if parameter.type == "word":
        word = calls.word_or_meaning(caller, *given)
        if not isinstance(word, Word):
            raise SpecError(where, f"{what} takes a word", f"write one such as {default}")
        scope.values[name] = word
        return
    kind = next((kind for kind in _LADDER if kind == parameter.type), None)
    kind = kind or calls.builder.domain.kind(scope.declared_type(parameter.type, where))
    scope.values[name] = _raise_kind(calls, calls.number(caller, *given), {kind}, what, where)


def _require(calls: "Calls", scope: Scope, where: Location) -> None:
    """Pass the callee's conditions on to the call, or check them now if that is possible."""
    build = calls.builder
    checks = [(f.text, calls.number(scope, f, f.expression)) for f in scope.spec.require]
    for axis, formula in scope.spec.axes.items():
        if axis in scope.axes and axis in _shared_axes(scope.spec):
            size = size_of(build, scope, axis, where)
            wanted = calls.number(scope, formula, formula.expression)
            if len(scope.axes[axis]) == 1 and (given := host_text(build.nodes, wanted)):
                calls.sizes[scope.axes[axis][0], given] = None
                continue
            checks.append((f"size({axis}) == {formula.text}", build.apply("eq", [size, wanted])))
    for text, value in checks:
        holds = build.convert(value, BOOL)
        if build.value(holds) is False:
            raise SpecError(where, f"'{scope.spec.name}' requires {text}", "change the arguments")
        if build.value(holds) is None and (condition := host_text(build.nodes, holds)):
            calls.conditions[condition] = None


def _result(calls: "Calls", scope: Scope, output: Tensor) -> int:
    """An output, unrounded if it is a float: only a cast or the final store narrows."""
    build = calls.builder
    where = scope.assigned[output.name]
    value = as_number(scope.values[output.name], where)
    declared = scope.find_type(output.dtype)
    if declared is None and build.kind(value) in _allowed_kinds(scope.spec, output.dtype):
        return value
    declared = scope.declared_type(output.dtype, where)
    if declared == build.type(value):
        return value
    same_kind = build.kind(value) == build.domain.kind(declared)
    if same_kind and (declared.weak or build.kind(value) in ("float", "complex")):
        return value
    is_complex = "complex" in (build.kind(value), build.domain.kind(declared))
    if is_complex and "complex" not in _allowed_kinds(scope.spec, output.dtype):
        return value
    result = build.convert(
        value, build.domain.real([declared]) if build.domain.kind(declared) == "float" else declared
    )
    calls.name(scope, result, output.name)
    return result
