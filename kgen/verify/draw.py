"""Turns a case into a call: sizes and scalars that the op accepts, and then its arrays."""

import math
import zlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from kgen import hostexpr
from kgen.errors import SpecError
from kgen.ir.forms import Form
from kgen.ir.sizes import host_expression
from kgen.manifest import GROUP, Value
from kgen.spec.model import Formula, Parameter, Spec, Tensor
from kgen.verify import authored, numbers, values
from kgen.verify.call import Call, Shape
from kgen.verify.case import MOST_ELEMENTS, Case
from kgen.verify.layouts import Placement, element_count
from kgen.verify.numbers import Array
from kgen.verify.values import Range

_ATTEMPTS = 120
_PARAMETER_DTYPES = {"float": "f32", "int": "i64"}


def _generator(seed: int, *names: object) -> np.random.Generator:
    return np.random.default_rng([seed, zlib.crc32(" ".join(map(str, names)).encode())])


def attempts(
    spec: Spec, form: Form, dtypes: Mapping[str, str], case: Case, seed: int
) -> Iterator[Call]:
    """Calls with no arrays yet, further and further from the case's shape, for `require`."""
    rng = _generator(seed, spec.name, case)
    is_fixed = not (spec.named_axes or spec.scalars or spec.constants)
    for attempt in range(1 if is_fixed else _ATTEMPTS):
        draw = _Draw(spec, form, dtypes, case, seed, rng, attempt)
        try:
            call = draw.call()
        except ValueError:  # a size that has no value for these scalars
            continue
        if min(call.sizes.values(), default=0) >= 0 and element_count(call) <= MOST_ELEMENTS:
            yield call


@lru_cache(maxsize=256)
def _host_text(
    spec: Spec, formula: Formula, given: tuple[str, ...], words: tuple[tuple[str, str], ...]
) -> str:
    return host_expression(spec, formula, given, dict(words))


def host_text(spec: Spec, form: Form, formula: Formula) -> str:
    words = tuple((k, v) for k, v in form.constants.items() if isinstance(v, str))
    return _host_text(spec, formula, form.given, words)


def _range(spec: Spec, form: Form, name: str, known: Mapping[str, Value]) -> Range:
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
        self.known: dict[str, Value] = dict(form.constants)
        lead = max(spec.with_role("update", "output"), key=lambda tensor: len(tensor.axes))
        self.group, self.wanted = _spread(lead, self._shape(), self.stated)

    def _shape(self) -> Shape:
        pinned = self.spec.layout
        if pinned is None:
            return self.case.shape
        first = self.case.shape[0] if self.case.shape else 1
        return tuple(first if size is None else size for size in pinned.shape)

    def call(self) -> Call:
        spec = self.spec
        pending: list[tuple[str, list[str], Callable[[], Value]]] = []
        for p in spec.constants + spec.scalars:
            texts = [host_text(spec, self.form, f) for f in spec.test.ranges.get(p.name, ())]
            pending.append((p.name, texts, partial(self._parameter, p)))
        for axis in spec.named_axes:
            texts = [self.stated[axis]] if axis in self.stated else []
            pending.append((hostexpr.size_key(axis), texts, partial(self._size, axis)))
        while pending := [item for item in pending if item[0] not in self.known]:
            # With none ready they use each other, which `_range` reports.
            name, _, work_out = next((p for p in pending if self._is_ready(p[1])), pending[0])
            self.known[name] = work_out()
        parameters = {p.name: self.known[p.name] for p in spec.scalars + spec.constants}
        sizes = {axis: int(self.known[hostexpr.size_key(axis)]) for axis in spec.named_axes}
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
        if listed := self.spec.test.sizes.get(axis):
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

    def _parameter(self, parameter: Parameter) -> Value:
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
        limits = _range(spec, self.form, name, self.known) if has_range else _near(default, dtype)
        # Each value of a constant is compiled anew, so it has just one.
        rng = (
            _generator(self.seed, spec.name, name, self.attempt // 12) if is_constant else self.rng
        )
        sized = [a for a, text in self.stated.items() if name in hostexpr.free_names(text)]
        if sized and self.stated[sized[0]] == name and not is_constant and self.attempt < 4:
            wanted = self.wanted.get(sized[0], 3)
            if not has_range or limits[0] <= wanted < limits[1]:
                return wanted
        if self.case.values == "special" and self.case.draw and not (sized or is_constant):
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


def _spread(lead: Tensor, shape: Shape, stated: Mapping[str, str]) -> tuple[Shape, dict[str, int]]:
    """The sizes of `...` and of the lead's named axes, for it to have about this shape."""
    named = [dim for dim in lead.dims if dim != (GROUP,)]
    extents = [1] * (len(named) - len(shape)) + list(shape)
    spare = len(extents) - len(named)
    start = lead.dims.index((GROUP,)) if GROUP in lead.axes else 0
    group = tuple(extents[start : start + spare])
    del extents[start : start + spare]
    wanted: dict[str, int] = {}
    for dim, extent in zip(named, extents, strict=True):
        wanted |= dict.fromkeys(dim, 2 if extent % 2 == 0 else 1)
        free = next((axis for axis in dim if axis not in stated), dim[0])
        wanted[free] = extent // math.prod(wanted[axis] for axis in dim if axis != free)
    return group, wanted


def with_arrays(call: Call, placements: Mapping[str, Placement], case: Case, seed: int) -> Call:
    spec, rng = call.spec, _generator(seed, call.spec.name, case, "arrays")
    known = {**call.parameters, **{hostexpr.size_key(a): n for a, n in call.sizes.items()}}
    arrays: dict[str, Array] = {}
    turn = 0
    for tensor in (tensor for tensor in call.tensors if tensor.role != "output"):
        name, dtype, shape = tensor.name, call.dtype(tensor), placements[tensor.name].shape
        limits = values.default_range(dtype)
        if name in spec.test.ranges:
            limits = _range(spec, call.form, name, known)
        if case.values == "special":
            arrays[name] = values.special(rng, dtype, shape, turn)
            turn += tensor.dtype != "bool"
        else:
            arrays[name] = np.asarray(values.ordinary(rng, dtype, shape, limits))
    if spec.test.prepare is not None and case.values != "special":
        _prepare(call, arrays, rng)
    return replace(call, arrays={n: _consistent(a, placements[n]) for n, a in arrays.items()})


def _prepare(call: Call, arrays: Mapping[str, Array], rng: np.random.Generator) -> None:
    code = call.spec.test.prepare
    assert code is not None
    absent = dict.fromkeys(tensor.name for tensor in call.spec.with_role("input"))
    left = authored.run(code, "prepare", {"rng": rng, **absent, **arrays, **call.parameters})
    for name, array in arrays.items():
        if left.get(name) is not array:
            cause = f"prepare gives '{name}' a new value, which the test would not see"
            raise SpecError(code.where, cause, f"edit it in place, as in {name}[...] = ...")


def _consistent(array: Array, placement: Placement) -> Array:
    """Elements that share an address get one value."""
    if array.size < 2 or (array.ndim == 1 and placement.strides[0]):
        return array
    grids = np.indices(array.shape, sparse=True)
    offsets = sum(grid * stride for grid, stride in zip(grids, placement.strides, strict=True))
    _, first, inverse = np.unique(offsets, return_index=True, return_inverse=True)
    return array.ravel()[first][inverse].reshape(array.shape)


def is_consistent(array: Array, placement: Placement) -> bool:
    return bool(_consistent(array, placement).tobytes() == array.tobytes())
