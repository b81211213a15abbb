"""Holds a call's results to its formula, and to a second opinion: a reference or a literal case."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from kgen.spec.model import Tensor
from kgen.verify import bounds, numbers
from kgen.verify.bounds import Bounds, between, union
from kgen.verify.call import Call
from kgen.verify.evaluate import Expected, evaluate
from kgen.verify.movement import Rivals
from kgen.verify.numbers import Array
from kgen.verify.traits import moves

# A reference is itself rounded in f64, so it can judge only the first 32 or so bits of an f64.
_REFERENCE_F64_ULPS = 2.0**20


def accepts(permitted: Bounds, got: Array) -> Array:
    """For each element of an array in its own dtype."""
    bits = numbers.bits_of(got)
    if got.dtype == bool:
        return (permitted.low <= bits) & (bits <= permitted.high)
    same_nan = (permitted.nan_bits == 0) | (permitted.nan_bits == bits)
    return permitted.holds(numbers.widened(got)) & same_nan


def against_formula(
    call: Call, formula: Mapping[str, Expected], results: Mapping[str, Array], source: str
) -> str | None:
    """What is wrong, if anything is."""
    for tensor in call.written:
        permitted = formula[tensor.name].permitted
        got = numbers.as_parts(results[tensor.name])
        if not (good := accepts(permitted, got)).all():
            return _describe(call, tensor, got, good, permitted, source)
        rivals = formula[tensor.name].rivals
        if rivals and not (good := _is_a_rival(call, tensor, got, rivals)).all():
            return _describe(call, tensor, got, good, permitted, "every value that is put there")
        if ranks := formula[tensor.name].ranks:
            good = call.from_space(tensor, ranks(call.to_space(tensor, got)))
            if not good.all():
                return _describe(call, tensor, got, good, permitted, "every order of its row")
    return None


def _is_a_rival(call: Call, tensor: Tensor, got: Array, rivals: Rivals) -> Array:
    found = call.to_space(tensor, got).ravel()
    good = np.zeros(found.shape, bool)
    good[rivals.targets[accepts(rivals.values, found[rivals.targets])]] = True
    return call.from_space(tensor, good.reshape(rivals.shape))


def against_opinion(
    call: Call,
    formula: Mapping[str, Expected],
    results: Mapping[str, Array],
    opinion: Mapping[str, Array],
    source: str,
    own_error: Callable[[str], Array | float] = lambda _: 0.0,
) -> str | None:
    """For results that the formula accepts. The opinion's arrays are widened and whole, and
    `own_error` measures what rounding has done to one of them.
    """
    for tensor in call.written:
        if tensor.name not in opinion:
            continue
        got, wanted = (numbers.as_parts(found[tensor.name]) for found in (results, opinion))
        dtype = numbers.part_type(call.dtype(tensor))
        good, permitted = _agrees(got, wanted, formula[tensor.name], dtype)
        if not good.all():
            unrounded = evaluate(call, casts_may_not_round=True)[tensor.name]
            good, permitted = _agrees(got, wanted, unrounded, dtype, own_error(tensor.name))
        if not good.all():
            return _describe(call, tensor, got, good, permitted, source)
    return None


def _agrees(
    got: Array, wanted: Array, formula: Expected, dtype: str, lost: Array | float = 0.0
) -> tuple[Array, Bounds]:
    permitted = between(wanted, wanted)
    if numbers.is_float(dtype):
        width = formula.unnarrowed.high.astype(float) - formula.unnarrowed.low.astype(float)
        width = np.where(np.isfinite(width), width, 0.0)
        centre = wanted.astype(float)
        if dtype == "f64":
            width = (width + numbers.ulp(centre, dtype)) * _REFERENCE_F64_ULPS
        width = width + lost
        # Either zero will do.
        zero = np.where(centre == 0, -centre, centre)
        permitted = union([between(centre - width, centre + width, True), between(zero, zero)])
    permitted = bounds.store(permitted, dtype)
    # Past a jump or an overflow, both may be right and still be far apart.
    both_fit = formula.permitted.holds(numbers.converted(wanted, dtype))
    return accepts(permitted, got) | both_fit, permitted


def _describe(
    call: Call, tensor: Tensor, got: Array, good: Array, permitted: Bounds, source: str
) -> str:
    index = tuple(map(int, np.argwhere(~np.broadcast_to(good, got.shape))[0]))
    there = Bounds(*(np.broadcast_to(part, got.shape)[index] for part in permitted.arrays))
    shown = _number(got[index])
    if there.nan_bits or (got.dtype == bool and numbers.bits_of(got)[index] > 1):
        shown += f" (bits {int(numbers.bits_of(got)[index]):#x})"
    wrong = np.count_nonzero(~np.broadcast_to(good, got.shape))
    part = ""
    if numbers.is_complex(call.dtype(tensor)):
        index, part = index[:-1], (".real", ".imag")[index[-1]]
    element = f"{tensor.name}[{', '.join(map(str, index))}]{part}"
    if tensor.is_list:
        element += " (with its pieces joined)"
    lines = [
        f"{element} differs from {source}; {wrong} of {got.size} elements do",
        f"inputs  {_inputs_at(call, tensor, index) or 'none'}",
        f"got     {shown}",
        *_wanted(there),
    ]
    return "\n".join(lines)


def _wanted(there: Bounds) -> list[str]:
    low, high = _number(there.low), _number(there.high)
    if not there.uncertain:
        bits = f" (bits {int(there.nan_bits):#x})" if there.nan_bits else ""
        return [f"wanted  {low}{bits}", "bound   exactly that"]
    span = f"bound   {low} to {high}{', or nan' if there.nan else ''}"
    if there.is_float and np.isfinite(there.high - there.low):
        there = replace(there, low=there.low + (there.high - there.low) / 2)
    return [f"wanted  {_number(there.low)}", span]


def _inputs_at(call: Call, tensor: Tensor, index: tuple[int, ...]) -> str:
    shown = [
        f"{source.name} = "
        + _number(call.from_space(tensor, call.to_space(source, call.arrays[source.name]))[index])
        for source in call.tensors
        if source.name in call.arrays
        and not moves(call.form.program)
        and set(source.axes) <= set(tensor.axes)
    ]
    return ", ".join(shown + [f"{name} = {value}" for name, value in call.parameters.items()])


def _number(value: Array) -> str:
    return repr(numbers.widened(np.asarray(value)).item())
