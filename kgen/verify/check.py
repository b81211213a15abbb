"""Runs one case, in this process, and says what is wrong with its results."""

from collections.abc import Mapping
from contextlib import ExitStack
from typing import cast

import numpy as np

from kgen.api import synchronize
from kgen.runtime.backends.base import Backend, GpuBackend
from kgen.runtime.backends.cpu import CpuBackend
from kgen.verify import (
    authored,
    compare,
    contents,
    differences,
    draw,
    extents,
    literal,
    memory,
    numbers,
)
from kgen.verify.call import Call
from kgen.verify.case import LITERAL
from kgen.verify.evaluate import (
    Expected,
    Prediction,
    is_opaque,
    predict,
    reference_arguments,
    reference_results,
)
from kgen.verify.layouts import Placement
from kgen.verify.numbers import Array
from kgen.verify.subject import Subject, Trial

# All ones is a NaN of every float type, and neither is a bool.
_POISONS = (0xFF, 0x5A)
_MOST_DIFFERENCED = 100_000  # elements of work
_WORKSPACE = "its workspace"


class _Fault(Exception):
    pass


def check(subject: Subject, trial: Trial, backend: Backend) -> str | None:
    """A kernel that strays far enough raises a `BackendError`, or ends the process."""
    call = trial.call
    with np.errstate(all="ignore"):
        if trial.case.layout != LITERAL:
            call = contents.with_arrays(call, trial.placements, trial.case, subject.seed)
        prediction = predict(call)
        try:
            first = _run(subject, trial, call, backend, second=False)
            if problem := _judge(call, prediction, first):
                return problem
            second = _run(subject, trial, call, backend, second=True)
        except _Fault as fault:
            return str(fault)
        if _fingerprint(first) != _fingerprint(second):
            problem = _judge(call, prediction, second)
            change = "in reverse order of threads, and " if isinstance(backend, CpuBackend) else ""
            if problem or (prediction.repeats and not prediction.errors):
                return (
                    f"{problem or 'the results are within bounds, but not the same twice'}\n"
                    f"Only the second run shows this: {change}with other bytes around the tensors."
                )
        if isinstance(first, Exception):
            return f"the call raised {first!r}" if trial.case.layout == LITERAL else None
        if prediction.errors:
            return None
        if call.spec.derivation:
            return _differenced(subject, trial, call)
        return _second_opinion(trial, call, prediction.results, first)


def _differenced(subject: Subject, trial: Trial, call: Call) -> str | None:
    """Once for each form and size, since layouts and dtypes make no difference to a formula."""
    key = id(call.form), call.group, *call.sizes.values()
    is_plain = trial.case.layout == "dense" and trial.case.values in ("ordinary", "constant")
    if not is_plain or extents.work(call) > _MOST_DIFFERENCED or key in subject.differenced:
        return None
    rng = draw.generator(subject.seed, call.spec.name, trial.case, "differences")
    problem, is_complete = differences.against_differences(call, subject.forward_of(call), rng)
    subject.differenced.update([key] if is_complete and not problem else [])
    return problem


def _fingerprint(outcome: Mapping[str, Array] | Exception) -> object:
    return (
        type(outcome) if isinstance(outcome, Exception) else [a.tobytes() for a in outcome.values()]
    )


def _judge(
    call: Call, prediction: Prediction, outcome: Mapping[str, Array] | Exception
) -> str | None:
    causes = " and ".join(prediction.errors)
    if isinstance(outcome, Exception):
        if isinstance(outcome, tuple(prediction.errors.values())):
            return None
        found = f"but by the formula {causes}" if causes else "but the formula gives a result"
        return f"the call raised {type(outcome).__name__}, {found}: {outcome}"
    if prediction.must_raise:
        return f"the call raised no error, but by the formula {causes}"
    source = "the reference" if is_opaque(call.spec, call.form.program) else "the formula"
    return compare.against_formula(call, prediction.results, outcome, source)


def _second_opinion(
    trial: Trial, call: Call, formula: Mapping[str, Expected], results: Mapping[str, Array]
) -> str | None:
    spec = call.spec
    if trial.case.layout == LITERAL:
        written = spec.test.cases[trial.case.draw - 1]
        opinion, source = literal.expected(call, written), f"the case at {written.where}"
        return compare.against_opinion(call, formula, results, opinion, source)
    if not (spec.reference and _suits_reference(trial, results)):
        return None
    arguments = reference_arguments(call)
    opinion = reference_results(call, arguments)

    def own_error(name: str) -> Array:
        moved = reference_results(call, {"np": authored.OneUlpOff(), **arguments})
        return authored.distance(*(numbers.as_parts(found[name]) for found in (moved, opinion)))

    source = f"the reference at {spec.reference.where}, though it fits the formula"
    return compare.against_opinion(call, formula, results, opinion, source, own_error)


def _suits_reference(trial: Trial, results: Mapping[str, Array]) -> bool:
    """Its author wrote it for the sizes and ranges that the spec gives."""
    is_pinned = draw.pins_of(trial.call.spec, trial.call.form, trial.case)
    is_empty = not any(array.size for array in results.values())
    return not (is_pinned or is_empty or trial.case.values in ("special", "outside"))


def _run(
    subject: Subject, trial: Trial, call: Call, backend: Backend, second: bool
) -> dict[str, Array] | Exception:
    """The results, or the error that the call raised."""
    buffers: dict[str, memory.Buffer] = {}
    with ExitStack() as stack:

        def allocate(name: str, placement: Placement, dtype: str, values: Array | None) -> int:
            if isinstance(backend, CpuBackend):
                buffer = memory.guarded(placement, dtype, against_end=not second)
            else:
                gpu = cast(GpuBackend, backend)
                buffer = memory.DeviceBuffer(gpu, placement, dtype, padded=not second)
            stack.callback(buffer.release)
            buffer.fill(_POISONS[second], values)
            buffers[name] = buffer
            return buffer.address

        for tensor in (t for t in call.tensors if t.name not in trial.aliases):
            for name, index in call.pieces(tensor).items():
                values = call.arrays[tensor.name][index] if tensor.name in call.arrays else None
                allocate(name, trial.placements[name], call.dtype(tensor), values)
        homes = {n: trial.aliases.get(n, n) for t in call.tensors for n in call.pieces(t)}
        arrays = {name: buffers[home].argument for name, home in homes.items()}
        if isinstance(backend, CpuBackend):
            stack.callback(setattr, backend, "reverse", backend.reverse)
            backend.reverse = second
        stack.callback(setattr, trial.op, "lend_workspace", None)
        trial.op.lend_workspace = lambda n: allocate(_WORKSPACE, Placement((n,), (1,)), "u8", None)
        error = None
        try:
            trial.op(**subject.arguments(trial.case, call, arrays))
            if trial.plan and trial.plan.checks and not isinstance(backend, CpuBackend):
                synchronize()
        except (IndexError, ValueError) as raised:
            error = raised

        found = {name: buffer.collect() for name, buffer in buffers.items()}
        written = {_WORKSPACE, *(homes[name] for t in call.written for name in call.pieces(t))}
        for name, buffer in buffers.items():
            if (offset := buffer.stray_write(name in written and bool(trial.plan))) is not None:
                what = f"outside '{name}'" if name in written else f"to the input '{name}'"
                distance = offset // buffer.view.itemsize
                raise _Fault(f"the kernel wrote {what}, {distance} elements on from its first")
    return error or {
        t.name: call.join(t, [found[homes[name]] for name in call.pieces(t)]) for t in call.written
    }
