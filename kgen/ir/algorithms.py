"""Lowers the scans and the named algorithms: topk, dot, attend and the Fourier transforms."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from kgen.dtypes import DTYPES
from kgen.errors import Location, SpecError, suggest
from kgen.ir import movement
from kgen.ir.builder import Builder
from kgen.ir.lower import Expression, place_of
from kgen.ir.program import Attend, Dot, Scan, TopK, Transform
from kgen.ir.scope import Absent, Meaning, Scope
from kgen.ir.types import BOOL, I64, U64, Type, stored
from kgen.spec.model import GROUP
from kgen.spec.names import check_identifier

if TYPE_CHECKING:
    from kgen.ir.calls import Calls


@dataclass(frozen=True)
class Call:
    """One use of an algorithm, with the right number of values and the options that it needs."""

    calls: "Calls"
    scope: Scope
    name: str
    args: Sequence[Expression]
    options: Mapping[str, Expression]
    where: Location

    @property
    def build(self) -> Builder:
        return self.calls.builder

    def values(self) -> list[int]:
        return [movement.single(self.calls, self.scope, arg) for arg in self.args]

    def optional(self, key: str, otherwise: bool | float) -> int:
        """An option's value. An optional input that is not given counts as leaving it out."""
        given = self.options.get(key)
        if given is None or isinstance(self.calls.meaning(self.scope, *given), Absent):
            return self.build.literal(otherwise)
        return movement.single(self.calls, self.scope, given)

    def axes_of(self, *values: int) -> frozenset[str]:
        return frozenset[str]().union(*(self.build.nodes[value].axes for value in values))

    def over(self, *values: int) -> tuple[str, ...]:
        label = movement.label_of(self.args[0]) if len(values) == 1 else f"this {self.name}()"
        return movement.listed_axes(self.scope, self.axes_of(*values), label, self.options["over"])

    def into(self, value: int) -> str:
        given = self.options["into"]
        where = place_of(given)
        name = check_identifier(self.scope.axis_named(given[1], where), "an axis", where)
        axis, *others = self.scope.bundle(name, where)
        if others or axis == GROUP:
            cause = f"into= makes one axis, but '{name}' stands for several here"
            raise SpecError(where, cause, "pass one axis in the call")
        if axis in self.axes_of(value):
            cause = f"{movement.label_of(self.args[0])} already has the axis '{name}'"
            raise SpecError(where, cause, "give the new axis another name")
        return axis

    def count(self, axes: Sequence[str]) -> str:
        """How many positions `axes` have, as a host expression."""
        return " * ".join(f"size({axis})" for axis in axes)


def _scan(call: Call) -> int:
    build, (value,) = call.build, call.values()
    kind: Any = call.name.removeprefix("cum")
    detail = Scan(kind, call.over(value))

    def scan(terms: int) -> int:
        terms = build.convert(terms, movement.accumulator(build, kind, terms))
        return build.varying("scan", detail, build.type(terms), call.axes_of(terms), [terms])

    if kind in ("max", "min"):
        build.need_real([value], f"{call.name}()")
    return build.by_parts(value, scan) if kind == "sum" else scan(value)


def _topk(call: Call) -> tuple[int, int]:
    build, (value,) = call.build, call.values()
    build.need_real([value], "topk()")
    over, into = call.over(value), call.into(value)
    call.calls.sized[into] = place_of(call.options["into"])
    call.calls.conditions[f"size({into}) <= {call.count(over)}"] = None
    axes = call.axes_of(value) - set(over) | {into}
    return (
        build.varying("topk", TopK(over, into, "values"), build.type(value), axes, [value]),
        build.varying("topk", TopK(over, into, "ids"), I64, axes, [value]),
    )


def _dot(call: Call) -> int:
    left, right = call.values()
    given = call.options.get("precision")
    precision = movement.word(call.calls, call.scope, "precision", given, ("full", "tf32"))
    detail = Dot(call.over(left, right), "tf32" if precision == "tf32" else "")
    build = call.build
    if not (build.is_complex(left) or build.is_complex(right)):
        return product(build, left, right, detail)

    def times(factor: int) -> int:
        return build.by_parts(right, lambda other: product(build, factor, other, detail))

    if not build.is_complex(left):
        return times(left)
    real, imaginary = build.whole_parts(left)
    unit = build.complex(build.literal(0.0), build.literal(1.0))
    return build.apply("add", [times(real), build.apply("mul", [unit, times(imaginary)])])


def product(build: Builder, left: int, right: int, detail: Dot) -> int:
    operands = [
        build.convert(side, stored("i8")) if build.kind(side) == "bool" else build.unwidened(side)
        for side in (left, right)
    ]
    type_ = _product_type(build, operands)
    first, second = (build.nodes[side].axes for side in operands)
    shared = tuple(axis for axis in detail.axes if axis in first & second)
    if shared:
        axes = (first | second) - set(shared)
        total = build.varying("dot", Dot(shared, detail.precision), type_, axes, operands)
    else:
        total = build.apply("mul", [build.convert(side, type_) for side in operands])
    if rest := tuple(axis for axis in detail.axes if axis not in shared):
        total = build.convert(movement.reduced(build, "sum", total, rest), type_)
    return total


def _product_type(build: Builder, operands: Sequence[int]) -> Type:
    if any(build.kind(side) == "float" for side in operands):
        return build.common(operands)
    types = [build.type(side) for side in operands]
    if all(build.domain.holds(type_, lambda name: DTYPES[name].size == 1) for type_ in types):
        return stored("i32")
    return U64 if any(map(build.domain.is_u64, types)) else I64


def _attend(call: Call) -> Meaning:
    build, (score, v) = call.build, call.values()
    mask, sink = call.optional("mask", True), call.optional("sink", -math.inf)
    build.need_real([score, v, mask, sink], f"{call.name}()")
    if build.kind(mask) == "float":
        fix = "compare it, or add it to the score if it holds 0 and -inf"
        raise SpecError(place_of(call.options["mask"]), "a mask is true or false, not a float", fix)
    over = call.over(score, v, mask)
    if call.axes_of(sink) & set(over):
        cause = "the sink is one score for all of the keys, but this one varies along them"
        raise SpecError(place_of(call.options["sink"]), cause, "add it to the score instead")
    type_ = build.common([score, v, sink], floating=True)
    type_ = build.default_real if type_.weak else type_
    is_stored = build.kind(v) == "float" and not build.type(v).weak
    v = build.unwidened(v) if is_stored else build.convert(v, type_)
    args = [build.convert(score, type_), v, build.convert(mask, BOOL), build.convert(sink, type_)]
    rows = call.axes_of(score, mask, sink) - set(over)
    axes = rows | call.axes_of(v) - set(over)
    value = build.varying("attend", Attend(over, "value"), type_, axes, args)
    if call.name == "attend":
        return value
    return value, build.varying("attend", Attend(over, "lse"), type_, rows, args)


def _transform(call: Call) -> int:
    build, (value,) = call.build, call.values()
    kind: Any = call.name
    over, into = call.over(value), call.into(value)
    length = call.count(over)
    if kind == "irfft":
        call.calls.sized[into] = place_of(call.options["into"])
        call.calls.conditions[f"size({into}) >= 1"] = None
    else:
        call.calls.sizes[into, f"{length} // 2 + 1" if kind == "rfft" else length] = None
    call.calls.conditions[f"{length} >= 1"] = None
    if kind == "rfft" and build.is_complex(value):
        raise SpecError(place_of(call.args[0]), "rfft() takes real values", "write fft()")
    real = build.common(build.parts(value), floating=True)
    complex_ = build.domain.complex([real])
    axes = call.axes_of(value) - set(over) | {into}
    value = build.convert(value, real if kind == "rfft" else complex_)
    result = real if kind == "irfft" else complex_
    return build.varying("transform", Transform(kind, over, into), result, axes, [value])


@dataclass(frozen=True)
class _Signature:
    lower: Callable[[Call], Meaning]
    values: tuple[str, ...] = ("x",)
    needs: tuple[str, ...] = ("over=n",)
    takes: tuple[str, ...] = ()


_ATTEND = _Signature(_attend, ("score", "v"), ("over=j",), ("mask", "sink"))
SIGNATURES = {
    **dict.fromkeys(("cumsum", "cumprod", "cummax", "cummin"), _Signature(_scan)),
    "topk": _Signature(_topk, needs=("over=n", "into=k")),
    "dot": _Signature(_dot, ("a", "b"), ("over=k",), ("precision",)),
    "attend": _ATTEND,
    "attend_lse": _ATTEND,
    **dict.fromkeys(
        ("fft", "ifft", "rfft", "irfft"), _Signature(_transform, needs=("over=n", "into=f"))
    ),
}


def lower(call: Call) -> Meaning:
    signature = SIGNATURES[call.name]
    usage = f"write {call.name}({', '.join(signature.values + signature.needs)})"
    needed = [option.partition("=")[0] for option in signature.needs]
    for key, given in call.options.items():
        if key not in (known := (*needed, *signature.takes)):
            cause = f"{call.name}() takes no '{key}'"
            raise SpecError(place_of(given), cause, suggest(key, known, usage))
    if len(call.args) != len(signature.values):
        cause = f"{call.name}() takes {len(signature.values)} value(s), but is given"
        raise SpecError(call.where, f"{cause} {len(call.args)}", usage)
    if missing := [key for key in needed if key not in call.options]:
        raise SpecError(call.where, f"{call.name}() needs {missing[0]}=", usage)
    return signature.lower(call)
