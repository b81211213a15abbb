"""Evaluates a call with NumPy in f64, keeping bounds on what f32 or f64 arithmetic may lose."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from kgen.errors import SpecError
from kgen.ir.program import Code, Program
from kgen.spec.model import Spec, Tensor
from kgen.verify import authored, bounds, numbers, parts
from kgen.verify.bounds import Bounds, exactly, union
from kgen.verify.call import Call
from kgen.verify.movement import Rivals
from kgen.verify.nodes import Evaluation
from kgen.verify.numbers import Array
from kgen.verify.traits import moves


@dataclass(frozen=True)
class Expected:
    """Of a complex tensor, as `numbers.as_parts` has it."""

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
    results = {}
    for tensor in call.written:
        array = call.join(tensor, found[tensor.name]) if tensor.is_list else found[tensor.name]
        if array.dtype.kind == "c" and not numbers.is_complex(call.dtype(tensor)):
            cause = f"the reference gives '{tensor.name}' complex numbers, but it is real"
            raise SpecError(call.spec.reference.where, cause, "take .real, or np.abs")
        results[tensor.name] = (
            array.astype(complex) if numbers.is_complex(call.dtype(tensor)) else array
        )
    return results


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
    arrays = {name: a for name, a in arguments.items() if isinstance(a, np.ndarray)}
    inexact = {n: exactly(numbers.as_parts(a)) for n, a in arrays.items() if a.dtype.kind in "fc"}

    def reference(changed: Mapping[str, Any]) -> dict[str, Array]:
        whole = {n: numbers.from_parts(changed[n]) for n in inexact if arrays[n].dtype.kind == "c"}
        results = reference_results(call, {**changed, **whole})
        return {name: numbers.as_parts(array) for name, array in results.items()}

    found = authored.estimate(reference, arguments | inexact)
    dtypes = {tensor.name: numbers.part_type(call.dtype(tensor)) for tensor in call.written}
    return {name: Expected(found[name], bounds.store(found[name], dtypes[name])) for name in dtypes}


def _where_they_agree(reference: Expected, formula: Expected) -> Expected:
    """A template may do more than its formula, so that alone is never enough."""
    a, b = reference.permitted, formula.permitted
    agree = a.holds(b.low) | b.holds(a.low)
    return Expected(reference.unnarrowed, bounds.choose(agree, union([a, b]), a))


def _from_formula(call: Call, casts_may_not_round: bool) -> Prediction:
    call = parts.in_parts(call)
    program, results = call.form.program, {}
    evaluation = Evaluation(call, casts_may_not_round)
    evaluation.run(program.needed_by(program.stores.values()))
    must_raise = False
    for tensor in call.written:
        if numbers.is_complex(call.dtype(tensor)):
            indices = [program.stores[parts.key(tensor.name, number)] for number in (0, 1)]
            both = [_expected(evaluation, tensor, index) for index in indices]
            results[tensor.name] = Expected(
                _stacked([part.unnarrowed for part in both]),
                _stacked([part.permitted for part in both]),
            )
        else:
            indices = [program.stores[tensor.name]]
            results[tensor.name] = _expected(evaluation, tensor, indices[0])
        for index in indices:
            failed = evaluation.failed[index]
            if program.nodes[index].op != "put":  # which may have writers in an empty tensor
                failed = call.from_space(tensor, failed)
            must_raise |= bool(failed.any())
    return Prediction(results, evaluation.movement.errors, must_raise, evaluation.movement.repeats)


def _expected(evaluation: Evaluation, tensor: Tensor, index: int) -> Expected:
    dtype = numbers.part_type(evaluation.call.dtype(tensor))
    wide, permitted = evaluation.unnarrowed(index), evaluation.values[index]
    rivals = evaluation.movement.rivals.get(evaluation.nodes[index])
    if not numbers.is_narrow(dtype):  # whose conversion has had its ulp
        permitted = replace(bounds.store(wide, dtype), nan_bits=permitted.nan_bits)
        if rivals:
            stored = replace(bounds.store(rivals.values, dtype), nan_bits=rivals.values.nan_bits)
            rivals = replace(rivals, values=stored)
    whole = partial(evaluation.call.from_space, tensor)
    return Expected(wide.map(whole), permitted.map(whole), rivals, evaluation.ranks(index))


def _stacked(both: Sequence[Bounds]) -> Bounds:
    return Bounds(*(np.stack(pair, -1) for pair in zip(*(b.arrays for b in both), strict=True)))
