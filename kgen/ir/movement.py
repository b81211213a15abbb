"""Lowers what changes a value's axes: `.at`, `.put` and the reductions."""

import ast
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from kgen.dtypes import DTYPES
from kgen.errors import Location, SpecError, suggest
from kgen.ir.builder import Builder
from kgen.ir.bundles import unravel
from kgen.ir.lower import Expression, Lowering, place_of
from kgen.ir.program import PIECE, At, Put, Reduce
from kgen.ir.scope import Scope, Word
from kgen.ir.types import BOOL, I64, U64, Type, stored
from kgen.spec.model import GROUP, Formula

_FLOATING = ("mean", "var", "logsumexp")
REDUCTIONS = ("sum", "prod", "max", "min", "any", "all", "argmax", "argmin", *_FLOATING)
NEED_AN_ELEMENT = ("max", "min", "argmax", "argmin")
_READ_POLICIES = ("error", "clamp", "wrap", "reflect")


def label_of(expression: Expression) -> str:
    node = expression[1]
    return f"'{node.id}'" if isinstance(node, ast.Name) else "this value"


def _own_axes(
    scope: Scope, axes: frozenset[str], label: str, name: str, where: Location
) -> tuple[str, ...]:
    """What the formula calls `name`, which must be among `axes`."""
    known = {GROUP: (GROUP,), **scope.axes}
    if scope.is_trial and name in known:
        return known[name]
    visible = {own: bundle for own, bundle in known.items() if axes.issuperset(bundle)}
    if name in scope.spec.named_axes:
        bundle = scope.bundle(name, where)
        if 0 < len(lacking := [axis for axis in bundle if axis not in axes]) < len(bundle):
            cause = f"'{name}' stands for ({', '.join(bundle)}), but {label} lacks '{lacking[0]}'"
            raise SpecError(where, cause, f"leave {lacking[0]} out of the call")
    if name not in visible:
        listed = f"its axes are {', '.join(visible)}" if visible else "it has none"
        fix = suggest(name, visible, "name one of its axes, or declare this one for it")
        if len(named := [own for own in visible if own != GROUP]) == 1:
            fix = f"did you mean '{named[0]}'?"
        raise SpecError(where, f"{label} has no axis '{name}'; {listed}", fix)
    return visible[name]


def single(lowering: Lowering, scope: Scope, expression: Expression) -> int:
    value = lowering.number(scope, *expression)
    if PIECE in lowering.builder.nodes[value].axes:
        cause = f"{label_of(expression)} is a list, whose pieces can only be worked on pointwise"
        raise SpecError(place_of(expression), cause, "concat it first")
    return value


def _positions(
    lowering: Lowering,
    scope: Scope,
    axes: frozenset[str],
    label: str,
    options: Mapping[str, Expression],
    outside: str,
    where: Location,
) -> dict[str, int]:
    if not options:
        raise SpecError(where, "no axis is given a position", "write one, as in n=n + 1")
    positions: dict[str, int] = {}
    for name, expression in options.items():
        _own_axes(scope, axes, label, name, place_of(expression))
        position = single(lowering, scope, expression)
        lowering.builder.need_real([position], "a position")
        kind = lowering.builder.kind(position)
        if kind == "float":
            cause = f"the position along '{name}' is a float"
            raise SpecError(place_of(expression), cause, "divide with //, or use cast(..., i64)")
        position = lowering.builder.convert(position, I64) if kind == "bool" else position
        positions |= unravel(lowering.builder, scope, name, position, outside, place_of(expression))
    return positions


def word(
    lowering: Lowering, scope: Scope, key: str, given: Expression | None, choices: Sequence[str]
) -> Any:
    """The word that an option is given, or else the first choice."""
    if given is None:
        return choices[0]
    formula, node = given
    while isinstance(node, ast.IfExp):
        node = _branch(lowering, scope, key, formula, node)
    if isinstance(node, ast.Constant) and node.value is None:
        return choices[0]
    named = scope.values.get(node.id) if isinstance(node, ast.Name) else None
    text = named.text if isinstance(named, Word) else ast.unparse(node).strip("'")[:40]
    if text not in choices:
        fix = suggest(text, choices, f"write {' or '.join(filter(None, choices))}")
        raise SpecError(place_of(given), f"'{text}' is not a choice for {key}", fix)
    return text


def _branch(
    lowering: Lowering, scope: Scope, key: str, formula: Formula, node: ast.IfExp
) -> ast.expr:
    decided = lowering.known_value(lowering.number(scope, formula, node.test))
    if decided is None:
        cause = f"{key} must be known when compiling"
        raise SpecError(formula.place(node.test), cause, "test a constant that has a default")
    return node.body if decided else node.orelse


def _policy_or_fill(
    lowering: Lowering, scope: Scope, given: Expression | None
) -> Expression | None:
    """Settles any choice that involves a policy. One between values may wait for the kernel."""
    while given and isinstance(node := given[1], ast.IfExp) and _is_policy(scope, node):
        given = given[0], _branch(lowering, scope, "outside", given[0], node)
    return given


def read_at(
    lowering: Lowering,
    scope: Scope,
    subject: Expression,
    args: Sequence[Expression],
    options: dict[str, Expression],
    where: Location,
) -> int:
    build = lowering.builder
    if args:
        raise SpecError(place_of(args[0]), ".at takes each axis by name", "write n=position")
    value = single(lowering, scope, subject)
    outside = _policy_or_fill(lowering, scope, options.pop("outside", None))
    axes = build.nodes[value].axes
    policy = "value"
    if outside is None or _is_policy(scope, outside[1]):
        policy = word(lowering, scope, "outside", outside, _READ_POLICIES)
    positions = _positions(lowering, scope, axes, label_of(subject), options, policy, where)
    if outside is None or policy != "value":
        return at(build, value, positions, policy)
    fill = single(lowering, scope, outside)
    type_ = build.type(value)
    if build.type(fill) != type_:
        type_ = build.common([value, fill])
        value, fill = build.unify([value, fill], type_)
    return at(build, value, positions, "value", fill)


def _is_policy(scope: Scope, node: ast.expr) -> bool:
    if isinstance(node, ast.IfExp):
        return _is_policy(scope, node.body) or _is_policy(scope, node.orelse)
    if isinstance(node, ast.Name):
        meaning = scope.values.get(node.id)
        is_number = node.id in ("inf", "nan", "pi", "true", "false", *scope.spec.named_axes)
        return isinstance(meaning, Word) or (meaning is None and not is_number)
    return isinstance(node, ast.Constant) and isinstance(node.value, str | None)


def at(
    build: Builder, value: int, positions: Mapping[str, int], outside: Any, fill: int | None = None
) -> int:
    others = [*positions.values(), *([] if fill is None else [fill])]
    axes = (build.nodes[value].axes - set(positions)).union(*(build.nodes[i].axes for i in others))
    detail = At(tuple(positions), outside)
    return build.varying("at", detail, build.type(value), axes, [value, *others])


def put(
    lowering: Lowering,
    scope: Scope,
    subject: Expression,
    args: Sequence[Expression],
    options: dict[str, Expression],
    where: Location,
) -> None:
    build, name = lowering.builder, getattr(subject[1], "id", "")
    tensor = next((t for t in scope.spec.with_role("update", "output") if t.name == name), None)
    if tensor is None or tensor.is_list:
        cause = f"{label_of(subject)} is not an update or an output, so it cannot be written"
        raise SpecError(where, cause, "declare it under updates, or assign it to an output first")
    if len(args) != 1:
        raise SpecError(where, ".put takes one value", f"write {name}.put(value, n=position)")
    base, value = single(lowering, scope, subject), single(lowering, scope, args[0])
    axes = frozenset(a for axis in tensor.axes if axis != GROUP for a in scope.bundle(axis, where))
    if GROUP in tensor.axes:  # which in a callee stands for any of the caller's other axes
        seen = build.nodes[base].axes | build.nodes[value].axes
        axes |= set(scope.others(seen)) if scope.callers else {GROUP}
    if extra := sorted(build.nodes[base].axes - axes):
        cause = f"'{name}' has been given the axis '{extra[0]}', which it is not declared with"
        raise SpecError(where, cause, f"add {extra[0]} to its declaration")

    combine = word(
        lowering, scope, "combine", options.pop("combine", None), ("", "add", "max", "min")
    )
    outside = word(lowering, scope, "outside", options.pop("outside", None), ("error", "skip"))
    deterministic = _flag(lowering, scope, options.pop("deterministic", None))
    if deterministic and not combine:
        cause = "without combine, any one of several writers may win"
        raise SpecError(where, cause, "add combine=, or leave deterministic out")
    positions = _positions(lowering, scope, axes, f"'{name}'", options, outside, where)

    declared = type_ = replace(scope.declared_type(tensor.dtype, where), weak=False)
    if combine and build.domain.kind(type_) == "complex":
        if combine != "add":
            raise SpecError(where, f"complex values have no {combine}", "combine them with add")
        detail, part = (
            Put(tuple(positions), combine, outside, deterministic),
            build.domain.real([type_]),
        )
        build.domain.holds(type_, lambda name: name == "c128" and deterministic)
        pairs = zip(
            *(build.parts(build.convert(side, type_)) for side in (base, value)), strict=True
        )
        sums = [
            build.varying("put", detail, part, axes, [*pair, *positions.values()]) for pair in pairs
        ]
        lowering.assign(scope, [(name, where)], build.complex(*sums))
        return
    stays_wide = combine and build.domain.kind(type_) == "float"
    if stays_wide and deterministic and combine == "add":
        build.domain.holds(type_, lambda name: name == "f64")  # which needs more stages
    if not stays_wide:
        base, value = (build.unify([side], type_)[0] for side in (base, value))
    if combine:
        type_ = _combining_type(build, type_)
    detail = Put(tuple(positions), combine, outside, deterministic)
    operands = [build.convert(base, type_), build.convert(value, type_), *positions.values()]
    result = build.varying("put", detail, type_, axes, operands)
    lowering.assign(
        scope, [(name, where)], build.convert(result, type_ if stays_wide else declared)
    )


def _combining_type(build: Builder, type_: Type) -> Type:
    """Narrow floats would round at each step, and the hardware has no narrow atomics."""
    if build.domain.holds(type_, lambda name: DTYPES[name].size >= 4):
        return type_
    return stored("f32" if build.domain.kind(type_) == "float" else "i32")


def _flag(lowering: Lowering, scope: Scope, given: Expression | None) -> bool:
    value = False if given is None else lowering.known_value(lowering.number(scope, *given))
    if given is not None and not isinstance(value, bool):
        cause = "deterministic must be True or False when compiling"
        raise SpecError(place_of(given), cause, "write one, or name a constant that has a default")
    return bool(value)


def reduce(
    lowering: Lowering,
    scope: Scope,
    kind: str,
    args: Sequence[Expression],
    options: Mapping[str, Expression],
    where: Location,
) -> int:
    if kind in ("max", "min") and len(args) == 2 and not options:
        cause = f"{kind}() reduces over an axis"
        raise SpecError(where, cause, f"for one of two values write {kind}imum(a, b)")
    if len(args) != 1 or list(options) != ["over"]:
        raise SpecError(where, f"{kind}() takes one value and over=", f"write {kind}(x, over=n)")
    build = lowering.builder
    value = single(lowering, scope, args[0])
    axes = listed_axes(scope, build.nodes[value].axes, label_of(args[0]), options["over"])
    return reduced(build, kind, value, axes)


def reduced(build: Builder, kind: str, value: int, axes: tuple[str, ...]) -> int:
    if kind in ("sum", "mean", "var") and build.is_complex(value):
        parts = [reduced(build, kind, part, axes) for part in build.whole_parts(value)]
        return build.apply("add", parts) if kind == "var" else build.complex(*parts)
    value = build.convert(value, accumulator(build, kind, value))
    type_ = I64 if kind.startswith("arg") else build.type(value)
    remaining = build.nodes[value].axes - set(axes)
    return build.varying("reduce", Reduce(kind, axes), type_, remaining, [value])


def listed_axes(
    scope: Scope, own: frozenset[str], label: str, over: Expression, must_own: bool = True
) -> tuple[str, ...]:
    """The axes in `over=`, for a value that has the axes `own`."""
    formula, node = over
    axes: list[str] = []
    for item in node.elts if isinstance(node, ast.Tuple) else [node]:
        name, where = ast.unparse(item)[:40], formula.place(item)
        if name == GROUP and scope.callers:
            found = tuple(scope.others(own))
        elif name == GROUP or must_own:
            found = _own_axes(scope, own, label, name, where)
        else:
            found = scope.bundle(scope.axis_named(item, where), where)
        if set(found) & set(axes):
            raise SpecError(where, f"the axis '{name}' is named twice", "name it once")
        axes += found
    if not axes:  # a callee's `...` may stand for nothing
        cause = f"{label} has no axis for {ast.unparse(node)!r} to stand for"
        raise SpecError(place_of(over), cause, "name an axis, of a value that has one")
    return tuple(axes)


def accumulator(build: Builder, kind: str, value: int) -> Type:
    if kind in ("any", "all"):
        return BOOL
    if kind == "prod" and build.is_complex(value):
        return build.type(value)
    build.need_real([value], f"{kind}()")
    if kind in _FLOATING or build.kind(value) == "float":
        return build.common([value], floating=True)
    if kind in ("sum", "prod"):
        return U64 if build.domain.is_u64(build.type(value)) else I64
    return build.type(value)
