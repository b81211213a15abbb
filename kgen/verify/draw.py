"""Turns a case into a call: sizes and scalars that the op accepts, and then its arrays."""

import math
import zlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np

from kgen import hostexpr
from kgen.errors import SpecError
from kgen.ir.forms import Form
from kgen.ir.program import Join
from kgen.ir.sizes import host_expression
from kgen.manifest import GROUP, Value
from kgen.spec.model import Formula, Parameter, Spec
from kgen.verify import extents, indices, numbers, traits, values
from kgen.verify.call import Call, Shape, tensors_of
from kgen.verify.case import MOST_ELEMENTS, Case
from kgen.verify.values import Range

_ATTEMPTS = 120
_PINNED_ATTEMPTS = 8
_MOST_LISTED = 1024  # of `test.sizes`, for a case that is not about sizes
_LEAST_WORK = 6000  # elements that evaluating any case may take
_MOST_LISTED_WORK = 60_000  # past which such a case gives up some of its longest listed sizes
_PARAMETER_DTYPES = {"float": "f32", "int": "i64"}


def generator(seed: int, *names: object) -> np.random.Generator:
    return np.random.default_rng([seed, zlib.crc32(" ".join(map(str, names)).encode())])


def attempts(
    spec: Spec, form: Form, dtypes: Mapping[str, str], case: Case, seed: int
) -> Iterator[Call]:
    """Calls with no arrays yet, further and further from the case's shape, for `require`."""
    drawn = replace(case, values="ordinary") if case.values == "foreseen" else case
    rng = generator(seed, spec.name, drawn)
    is_fixed = not (spec.named_axes or spec.scalars or spec.constants)
    most = _PINNED_ATTEMPTS if pins_of(spec, form, case) else _ATTEMPTS
    for attempt in range(1 if is_fixed else most):
        draw = _Draw(spec, form, dtypes, case, seed, rng, attempt)
        try:
            call = draw.call()
        except ValueError:  # a size that has no value for these scalars
            continue
        if min(call.sizes.values(), default=0) >= 0 and extents.work(call) <= MOST_ELEMENTS:
            yield indices.with_wild_scalar(call, case.draw) if case.values == "outside" else call


def axes_of(spec: Spec, form: Form) -> list[str]:
    """The named axes that have one size: the spec's, and those that its callees and lists add."""
    own = traits.own_axes(form.program)
    axes = dict.fromkeys([*spec.named_axes, *dict(form.sizes.steps)])
    return [axis for axis in axes if axis not in own]


def derived_axes(spec: Spec, form: Form) -> dict[str, str]:
    """The sizes that no argument has, but that `axes`, a callee or a transform gives."""
    passed = (tensor for tensor in tensors_of(spec.written, form) if tensor.role != "output")
    known = {axis for tensor in passed for axis in tensor.axes}
    known |= {join.joined for join in form.program.lists.values()}
    return {axis: text for axis, text in form.sizes.steps if axis not in known}


def in_form(call: Call, form: Form) -> Call:
    """The same call, of a form that was made for its constants. These may count a loop's turns."""
    known = {**call.parameters, **{hostexpr.size_key(a): n for a, n in call.sizes.items()}}
    for axis, text in derived_axes(call.spec, form).items():
        if set(hostexpr.free_names(text)) <= known.keys():
            known[hostexpr.size_key(axis)] = hostexpr.evaluate(text, known)
    sizes = {axis: int(known[hostexpr.size_key(axis)]) for axis in axes_of(call.spec, form)}
    return replace(call, form=form, sizes=sizes)


def pins_of(spec: Spec, form: Form, case: Case) -> dict[str, int]:
    """The sizes of axes, lengths of lists and int scalars that the case itself gives."""
    sized = {GROUP, *spec.named_axes, *dict(form.sizes.steps), *form.program.lists}
    sized |= {scalar.name for scalar in spec.scalars if scalar.type in ("int", "list[int]")}
    return {k: int(v) for k, v in case.choices if k in sized and v.isdecimal() and len(v) < 8}


@lru_cache(maxsize=256)
def _host_text(
    spec: Spec, formula: Formula, given: tuple[str, ...], words: tuple[tuple[str, str], ...]
) -> str:
    return host_expression(spec, formula, given, dict(words))


def host_text(spec: Spec, form: Form, formula: Formula) -> str:
    words = tuple((k, v) for k, v in form.constants.items() if isinstance(v, str))
    return _host_text(spec, formula, form.given, words)


def range_of(spec: Spec, form: Form, name: str, known: Mapping[str, Value]) -> Range:
    ends = []
    for formula in spec.test.ranges[name]:
        try:
            ends.append(hostexpr.evaluate(host_text(spec, form, formula), known))
        except (ValueError, NameError) as error:
            cause = f"this bound has no value: {error}"
            raise SpecError(formula.where, cause, "use numbers, scalars and size()") from None
    low, high = ends
    # A range such as [0, size(n)) is rightly empty when the axis is.
    varies = any(hostexpr.free_names(host_text(spec, form, f)) for f in spec.test.ranges[name])
    if not (low < high or (varies and low == high)):
        cause = f"the range of '{name}' is empty: {low} is not less than {high}"
        raise SpecError(spec.test.ranges[name][0].where, cause, "write [low, high]")
    return low, high


class _Draw:
    def __init__(
        self,
        spec: Spec,
        form: Form,
        dtypes: Mapping[str, str],
        case: Case,
        seed: int,
        rng: np.random.Generator,
        attempt: int,
    ) -> None:
        self.spec, self.form, self.dtypes, self.case = spec, form, dtypes, case
        self.seed, self.rng, self.attempt = seed, rng, attempt
        self.stated = {axis: host_text(spec, form, f) for axis, f in spec.axes.items()}
        self.pins, self.tensors = pins_of(spec, form, case), tensors_of(spec, form)
        self.axes, self.joins = axes_of(spec, form), dict.fromkeys(form.program.lists.values())
        self.cuts: dict[str, str] = {}  # each list[int] that gives pieces' widths, and their axis
        for node in form.program.nodes:
            sizes = form.program.piece_sizes.get(node.detail.own) if node.op == "split" else ""
            if sizes and sizes in (p.name for p in spec.scalars if p.type == "list[int]"):
                self.cuts[sizes] = node.detail.joined
                self.stated.setdefault(node.detail.joined, f"sum({sizes})")
        declared = {*spec.named_axes, *(join.joined for join in self.joins)}
        self.stated |= {axis: text for axis, text in form.sizes.steps if axis not in declared}
        self.stated = derived_axes(spec, form) | self.stated
        self.known: dict[str, Any] = {}
        self.longest: dict[str, int] = {}  # of its listed sizes, for each axis that takes that
        self.moves = traits.moves(form.program)
        self.group, self.wanted = extents.spread(self.tensors, self._shape(), self.stated)
        if GROUP in self.pins:
            self.group = (self.pins[GROUP],)
        for name, join in form.program.lists.items():
            if name in self.pins and not join.own:
                self.pins[join.joined] = self.pins[name]

    def _shape(self) -> Shape:
        pinned = self.spec.layout
        if pinned is None:
            return self.case.shape
        first = self.case.shape[0] if self.case.shape else 1
        return tuple(first if size is None else size for size in pinned.shape)

    def call(self) -> Call:
        # A long axis that is pinned leaves room for several rows.
        long = (9 * size for axis, size in self.pins.items() if axis in self.axes)
        most = max(_LEAST_WORK, 3 * math.prod(self._shape()), *long)
        call = self._call()
        while self.spec.layout is None and extents.work(call) > most and self._shrink():
            call = self._call()
        while extents.work(call) > max(most, _MOST_LISTED_WORK) and self._step_down():
            call = self._call()
        return replace(call, widths={join: self._widths(join) for join in self.joins})

    def _step_down(self) -> bool:
        """To the next shorter size that is listed, for the axis which that leaves longest."""
        shorter = {
            axis: max((n for n in self.spec.test.sizes[axis] if n < size), default=0)
            for axis, size in self.longest.items()
        }
        axis = max(shorter, key=shorter.__getitem__, default="")
        if shorter.get(axis):
            self.longest[axis] = shorter[axis]
        return bool(shorter.get(axis))

    def _shrink(self) -> bool:
        """Halves the longest axis that is free to change, sparing the fastest ones."""
        fastest = {tensor.axes[-1] for tensor in self.tensors if tensor.axes}
        fixed = {*self.stated, *self.pins, *self.spec.test.sizes, *[0] * (GROUP in self.pins)}
        sizes: dict[Any, int] = {**dict(enumerate(self.group)), **self.wanted}
        weights = {
            key: size / 8 if key in fastest else size
            for key, size in sizes.items()
            if key not in fixed and size > 2
        }
        if weights:
            longest = max(weights, key=weights.__getitem__)
            sizes[longest] = (sizes[longest] + 1) // 2
            self.group = tuple(sizes.pop(place) for place in range(len(self.group)))
            self.wanted = sizes
        return bool(weights)

    def _widths(self, join: Join) -> Shape:
        program, total = self.form.program, self.known[hostexpr.size_key(join.joined)]
        if total < 0:
            raise ValueError("a size is negative")
        if join.own is None or join.own in program.piece_sizes:
            return extents.stated_widths(program, join, total, self.known)
        counts = (self.pins.get(name) for name, own in program.lists.items() if own == join)
        return extents.partition(self.rng, total, next(counts))

    def _call(self) -> Call:
        spec = self.spec
        self.known = {**self.form.constants, hostexpr.size_key(GROUP): math.prod(self.group)}
        for name in spec.test.ranges if self.case.values == "other" else ():
            self.known.pop(name, None)
        pending: list[tuple[str, list[str], Callable[[], Any]]] = []
        for p in spec.constants + spec.scalars:
            texts = [host_text(spec, self.form, f) for f in spec.test.ranges.get(p.name, ())]
            pending.append((p.name, texts, partial(self._parameter, p)))
        for axis in self.axes:
            texts = [self.stated[axis]] if axis in self.stated else []
            pending.append((hostexpr.size_key(axis), texts, partial(self._size, axis)))
        while pending := [item for item in pending if item[0] not in self.known]:
            # With none ready they use each other, which `range_of` reports.
            name, _, work_out = next((p for p in pending if self._is_ready(p[1])), pending[0])
            self.known[name] = work_out()
        parameters = {p.name: self.known[p.name] for p in spec.scalars + spec.constants}
        sizes = {axis: int(self.known[hostexpr.size_key(axis)]) for axis in self.axes}
        has_group = any(GROUP in tensor.axes for tensor in spec.tensors)
        group = self.group if has_group else ()
        return Call(spec, self.form, self.dtypes, parameters, group, sizes, {})

    def _is_ready(self, texts: list[str]) -> bool:
        return all(name in self.known for text in texts for name in hostexpr.free_names(text))

    def _size(self, axis: str) -> int:
        if axis in self.stated:
            size: int = hostexpr.evaluate(self.stated[axis], self.known)
            return size
        wanted = self.wanted.get(axis, 3)
        if self.spec.layout is not None:
            return wanted
        if axis in self.pins:
            return self.pins[axis]
        if listed := self.spec.test.sizes.get(axis):
            is_base = self.case.values == "ordinary" and self.case.draw == 0
            if self.attempt < 4 and (is_base or self.case.values != "ordinary") and self.moves:
                longest = max(size for size in listed if size <= max(_MOST_LISTED, min(listed)))
                return self.longest.setdefault(axis, longest)
            return listed[self.case.draw % len(listed)] if self.attempt < 4 else self._pick(listed)
        if self.attempt < 4:
            return wanted
        if self.attempt < 12:
            return wanted + -wanted % (1 << self.attempt - 3)
        if self.attempt % 3 == 0:  # sizes that must be equal, or in order
            return max([wanted, *self.wanted.values()])
        return self._pick((wanted, *range(1, 13), 16, 24, 32, 60, 64, 96, 128, 256, 1024))

    def _pick(self, choices: tuple[int, ...]) -> int:
        return choices[self.rng.integers(len(choices))]

    def _integers(self, name: str) -> Shape:
        count, axis = self.pins.get(name), self.cuts.get(name)
        if axis and (name not in self.spec.test.ranges or self.case.layout != "dense"):
            return extents.partition(self.rng, self.wanted.get(axis, 3), count)
        limits = (0.0, 9.0)
        if name in self.spec.test.ranges:
            limits = range_of(self.spec, self.form, name, self.known)
        shape = (count or int(self.rng.integers(1, 9)),)
        return tuple(values.ordinary(self.rng, "i64", shape, limits).tolist())

    def _parameter(self, parameter: Parameter) -> Value | Shape:
        if parameter.type == "list[int]":
            return self._integers(parameter.name)
        if parameter.name in self.pins:
            return self.pins[parameter.name]
        spec, name, default = self.spec, parameter.name, parameter.default
        has_range = name in spec.test.ranges
        is_constant = parameter in spec.constants
        gives_up = self.attempt >= _ATTEMPTS // 2 and self.attempt % 2 == 0
        is_singled_out = self.case.values == "constant" and is_constant and not gives_up
        if is_singled_out and spec.constants.index(parameter) == self.case.draw:
            return _another(default)
        keeps = self.case.values == "defaults" or gives_up or (is_constant and not has_range)
        if default is not None and keeps:
            return default
        if parameter.type == "word":
            cause = f"the constant '{name}' has no word to be tested with"
            raise SpecError(parameter.where, cause, f"list some, as in build: {{{name}: [relu]}}")

        dtype = self.dtypes.get(parameter.type, parameter.type)
        dtype = _PARAMETER_DTYPES.get(dtype, dtype)
        dtype = "f32" if numbers.is_float(dtype) else dtype  # so that no width rounds it
        limits = range_of(spec, self.form, name, self.known) if has_range else _near(default, dtype)
        # Each value of a constant is compiled anew, so it has just one.
        turn = self.attempt // 12 + _ATTEMPTS * self.case.draw * (self.case.values == "other")
        rng = generator(self.seed, spec.name, name, turn) if is_constant else self.rng
        sized = [a for a, text in self.stated.items() if name in hostexpr.free_names(text)]
        if sized and self.stated[sized[0]] == name and not is_constant and self.attempt < 4:
            wanted = self.pins.get(sized[0], self.wanted.get(sized[0], 3))
            if sized[0] in self.pins or not has_range or limits[0] <= wanted < limits[1]:
                return wanted
        is_special = self.case.values == "special" and self.case.draw and not (sized or is_constant)
        if is_special and not self.moves:
            drawn = rng.choice(values.special_values(dtype), 1)
        elif limits[0] < limits[1] or default is None:
            drawn = values.ordinary(rng, dtype, (1,), limits)
        else:
            return default
        value: Value = numbers.widened(drawn).item()
        return value


def changeable(spec: Spec, form: Form) -> Iterator[int]:
    """The numbers of the constants that other cases leave at their defaults."""
    for number, p in enumerate(spec.constants):
        is_drawn = p.name in spec.test.ranges and p.type != "bool"
        if not (is_drawn or p.default is None or p.name in form.constants):
            yield number


def _another(default: Value | None) -> Value:
    if isinstance(default, bool):
        return not default
    if isinstance(default, int):
        return default + 1
    return 0.75 * default if isinstance(default, float) and default else 0.5


def _near(default: Value | None, dtype: str) -> Range:
    """The range of a scalar that the spec gives none."""
    if dtype == "bool":
        return 0, 2
    if default is None or isinstance(default, str) or default == 0:
        return values.default_range(dtype) if numbers.is_float(dtype) else (-8, 9)
    if not math.isfinite(default):
        return default, default
    if not numbers.is_float(dtype):
        return default - 1, default + 3
    # A fraction, such as a rate or a probability, stays one.
    furthest = 2 * default if abs(default) >= 1 else default
    return min(default / 2, furthest), max(default / 2, furthest)
