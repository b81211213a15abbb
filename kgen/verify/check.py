"""Runs one case, in this process, and says what is wrong with its results."""

from collections.abc import Mapping
from contextlib import ExitStack
from typing import cast

import numpy as np

from kgen.runtime.backends.base import Backend, GpuBackend
from kgen.runtime.backends.cpu import CpuBackend
from kgen.verify import compare, draw, literal, memory
from kgen.verify.call import Call
from kgen.verify.case import LITERAL
from kgen.verify.evaluate import (
    Expected,
    evaluate,
    is_opaque,
    reference_arguments,
    reference_results,
)
from kgen.verify.numbers import Array
from kgen.verify.subject import Subject, Trial

# All ones is a NaN of every float type, and neither is a bool.
_POISONS = (0xFF, 0x5A)


class _Fault(Exception):
    pass


def check(subject: Subject, trial: Trial, backend: Backend) -> str | None:
    """A kernel that strays far enough raises a `BackendError`, or ends the process."""
    call = trial.call
    with np.errstate(all="ignore"):
        if trial.case.layout != LITERAL:
            call = draw.with_arrays(call, trial.placements, trial.case, subject.seed)
        formula = evaluate(call)
        source = "the reference" if is_opaque(call.spec, call.form.program) else "the formula"
        try:
            first = _run(subject, trial, call, backend, second=False)
            if problem := compare.against_formula(call, formula, first, source):
                return problem
            second = _run(subject, trial, call, backend, second=True)
        except _Fault as fault:
            return str(fault)
        if any(first[name].tobytes() != second[name].tobytes() for name in first):
            problem = compare.against_formula(call, formula, second, source)
            change = "in reverse order of threads, and " if isinstance(backend, CpuBackend) else ""
            return (
                f"{problem or 'the results are within bounds, but not the same twice'}\n"
                f"Only the second run shows this: {change}with other bytes around the tensors."
            )
        return _second_opinion(trial, call, formula, first)


def _second_opinion(
    trial: Trial, call: Call, formula: Mapping[str, Expected], results: Mapping[str, Array]
) -> str | None:
    spec = call.spec
    if trial.case.layout == LITERAL:
        written = spec.test.cases[trial.case.draw - 1]
        opinion, source = literal.expected(call, written), f"the case at {written.where}"
    elif spec.reference and trial.case.values != "special":
        opinion = reference_results(call, reference_arguments(call))
        source = f"the reference at {spec.reference.where}, though it fits the formula"
    else:
        return None
    return compare.against_opinion(call, formula, results, opinion, source)


def _run(
    subject: Subject, trial: Trial, call: Call, backend: Backend, second: bool
) -> dict[str, Array]:
    buffers: dict[str, memory.Buffer] = {}
    with ExitStack() as stack:
        for tensor in (t for t in call.tensors if t.name not in trial.aliases):
            placement, dtype = trial.placements[tensor.name], call.dtype(tensor)
            if isinstance(backend, CpuBackend):
                buffer = memory.guarded(placement, dtype, against_end=not second)
            else:
                buffer = memory.DeviceBuffer(
                    cast(GpuBackend, backend), placement, dtype, not second
                )
            stack.callback(buffer.release)
            buffer.fill(_POISONS[second], call.arrays.get(tensor.name))
            buffers[tensor.name] = buffer
        homes = {
            tensor.name: trial.aliases.get(tensor.name, tensor.name) for tensor in call.tensors
        }
        arrays = {name: buffers[home].argument for name, home in homes.items()}
        if isinstance(backend, CpuBackend):
            stack.callback(setattr, backend, "reverse", backend.reverse)
            backend.reverse = second
        trial.op(**subject.arguments(trial.case, call, arrays))

        contents = {name: buffer.collect() for name, buffer in buffers.items()}
        written = {homes[tensor.name] for tensor in call.written}
        for name, buffer in buffers.items():
            if (offset := buffer.stray_write(name in written)) is not None:
                what = f"outside '{name}'" if name in written else f"to the input '{name}'"
                distance = offset // buffer.view.itemsize
                raise _Fault(f"the kernel wrote {what}, {distance} elements on from its first")
    return {tensor.name: contents[homes[tensor.name]] for tensor in call.written}
