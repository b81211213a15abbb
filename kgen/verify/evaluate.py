"""Evaluates a call with NumPy in f64, keeping bounds on what f32 or f64 arithmetic may lose."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from kgen.errors import SpecError
from kgen.ir.program import Code, Program
from kgen.spec.model import Spec, Tensor
from kgen.verify import authored, bounds, numbers
from kgen.verify.bounds import Bounds, exactly, union
from kgen.verify.call import Call
from kgen.verify.movement import Rivals
from kgen.verify.nodes import Evaluation
from kgen.verify.numbers import Array
from kgen.verify.traits import moves


@dataclass(frozen=True)
class Expected:
    unnarrowed: Bounds
    permitted: Bounds  # in the tensor's own dtype
    rivals: Rivals | None = None  # if it must also be one of these
    ranks: Callable[[Array], Array] | None = None  # if it is a topk's ids: as `Along.rankings`


@dataclass(frozen=True)
class Prediction:
    results: Mapping[str, Expected]  # for each output and update, in its own shape
    errors: Mapping[str, type[Exception]] = field(default_factory=dict)  # the call may raise these
    must_raise: bool = False
    repeats: bool = True  # bit for bit


def _codes(program: Program) -> list[Code]:
    needed = (program.nodes[index] for index in program.needed_by(program.stores.values()))
    return [node.detail for node in needed if node.op == "code"]


def has_own_c(spec: Spec, program: Program) -> bool:
    return bool(spec.template or _codes(program))


def is_opaque(spec: Spec, program: Program) -> bool:
    """Whether only the spec's `reference` can say what the op computes."""
    unexplained = [code.name for code in _codes(program) if code.reference is None]
    if not (spec.template or spec.cuda or unexplained):
        return False
    if spec.reference is None:
        what = "its template" if spec.template else "its cuda body"
        fix = "add 'reference:', with NumPy code that assigns each output"
        where = spec.where
        if not (spec.template or spec.cuda):
            what, fix = f"'{unexplained[0]}'", "give it a 'reference' in NumPy, or the spec one"
            where = getattr(spec.functions.get(unexplained[0]), "where", where)
        cause = f"'{spec.name}' cannot be tested: nothing says what {what} should compute"
        raise SpecError(where, cause, fix)
    return True


def reference_arguments(call: Call) -> dict[str, Any]:
    absent = dict.fromkeys(tensor.name for tensor in call.spec.with_role("input"))
    arrays = {name: numbers.widened(array) for name, array in call.arrays.items()}
    if moves(call.form.program):  # NumPy's indexing does not broadcast as its arithmetic does
        given = (tensor for tensor in call.tensors if tensor.name in arrays)
        arrays = {t.name: call.from_space(t, call.to_space(t, arrays[t.name])) for t in given}
    for tensor in (tensor for tensor in call.tensors if tensor.is_list and tensor.name in arrays):
        arrays[tensor.name] = [
            arrays[tensor.name][at].copy() for at in call.pieces(tensor).values()
        ]
    listed = {name: list(v) for name, v in call.parameters.items() if isinstance(v, tuple)}
    return {**call.dtypes, **absent, **arrays, **call.parameters, **listed}


def reference_results(call: Call, arguments: Mapping[str, Any]) -> dict[str, Array]:
    assert call.spec.reference is not None
    shapes = {
        t.name: list(call.piece_shapes(t).values()) if t.is_list else call.shape(t)
        for t in call.written
    }
    found = authored.run_reference(call.spec.reference, arguments, shapes)
    return {
        t.name: call.join(t, found[t.name]) if t.is_list else found[t.name] for t in call.written
    }


def evaluate(call: Call, casts_may_not_round: bool = False) -> Mapping[str, Expected]:
    return predict(call, casts_may_not_round).results


def predict(call: Call, casts_may_not_round: bool = False) -> Prediction:
    """A reference cannot round as a cast to a type variable does, so the flag allows for both."""
    spec, program = call.spec, call.form.program
    if not is_opaque(spec, program):
        return _from_formula(call, casts_may_not_round)
    results = _from_reference(call)
    if all(code.is_function and code.reference for code in _codes(program)):  # inside a template
        formula = _from_formula(call, casts_may_not_round=True).results
        results = {name: _where_they_agree(results[name], formula[name]) for name in results}
    return Prediction(results)


def _from_reference(call: Call) -> dict[str, Expected]:
    arguments = reference_arguments(call)
    for name, value in arguments.items():
        if isinstance(value, np.ndarray) and value.dtype.kind == "f":
            arguments[name] = exactly(value)
    found = authored.estimate(lambda changed: reference_results(call, changed), arguments)
    return {
        t.name: Expected(found[t.name], bounds.store(found[t.name], call.dtype(t)))
        for t in call.written
    }


def _where_they_agree(reference: Expected, formula: Expected) -> Expected:
    """A template may do more than its formula, so that alone is never enough."""
    a, b = reference.permitted, formula.permitted
    agree = a.holds(b.low) | b.holds(a.low)
    return Expected(reference.unnarrowed, bounds.choose(agree, union([a, b]), a))


def _from_formula(call: Call, casts_may_not_round: bool) -> Prediction:
    program, results = call.form.program, {}
    evaluation = Evaluation(call, casts_may_not_round)
    evaluation.run(program.needed_by(program.stores.values()))
    movement, must_raise = evaluation.movement, False
    for tensor in call.written:
        index, dtype = program.stores[tensor.name], call.dtype(tensor)
        wide, permitted = evaluation.unnarrowed(index), evaluation.values[index]
        if not numbers.is_narrow(dtype):  # whose conversion has had its ulp
            permitted = replace(bounds.store(wide, dtype), nan_bits=permitted.nan_bits)
        rivals = movement.rivals.get(program.nodes[index])
        if rivals and not numbers.is_narrow(dtype):
            stored = replace(bounds.store(rivals.values, dtype), nan_bits=rivals.values.nan_bits)
            rivals = replace(rivals, values=stored)
        whole = (_whole(call, tensor, value) for value in (wide, permitted))
        results[tensor.name] = Expected(next(whole), next(whole), rivals, evaluation.ranks(index))
        failed = evaluation.failed[index]
        if program.nodes[index].op != "put":  # which may have writers though the tensor is empty
            failed = call.from_space(tensor, failed)
        must_raise |= bool(failed.any())
    return Prediction(results, movement.errors, must_raise, movement.repeats)


def _whole(call: Call, tensor: Tensor, value: Bounds) -> Bounds:
    return Bounds(*(call.from_space(tensor, part) for part in value.arrays))
