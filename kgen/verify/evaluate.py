"""Evaluates a call with NumPy in f64, keeping bounds on what f32 or f64 arithmetic may lose."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

import numpy as np

from kgen.dtypes import DTYPES
from kgen.errors import SpecError
from kgen.ir.primitives import PRIMITIVES
from kgen.ir.program import Code, Node, Program
from kgen.spec.model import Spec, Tensor
from kgen.verify import authored, bounds, numbers, operations
from kgen.verify.bounds import Bounds, between, exactly, union
from kgen.verify.call import Call
from kgen.verify.movement import NEVER, Movement, Rivals
from kgen.verify.numbers import Array
from kgen.verify.traits import moves


@dataclass(frozen=True)
class Expected:
    unnarrowed: Bounds
    permitted: Bounds  # in the tensor's own dtype
    rivals: Rivals | None = None  # if it must also be one of these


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
    evaluation = _Evaluation(call, casts_may_not_round)
    for index in program.needed_by(program.stores.values()):
        evaluation.add(index)
    movement, must_raise = evaluation.movement, False
    for tensor in call.written:
        index, dtype = program.stores[tensor.name], call.dtype(tensor)
        wide, permitted = evaluation.unnarrowed(index), evaluation.values[index]
        if not _is_narrow(dtype):  # whose conversion has had its ulp
            permitted = replace(bounds.store(wide, dtype), nan_bits=permitted.nan_bits)
        rivals = movement.rivals.get(program.nodes[index])
        if rivals and not _is_narrow(dtype):
            stored = replace(bounds.store(rivals.values, dtype), nan_bits=rivals.values.nan_bits)
            rivals = replace(rivals, values=stored)
        whole = (_whole(call, tensor, value) for value in (wide, permitted))
        results[tensor.name] = Expected(next(whole), next(whole), rivals)
        failed = evaluation.failed[index]
        if program.nodes[index].op != "put":  # which may have writers though the tensor is empty
            failed = call.from_space(tensor, failed)
        must_raise |= bool(failed.any())
    return Prediction(results, movement.errors, must_raise, movement.repeats)


def _whole(call: Call, tensor: Tensor, value: Bounds) -> Bounds:
    return Bounds(*(call.from_space(tensor, part) for part in value.arrays))


class _Evaluation:
    def __init__(self, call: Call, casts_may_not_round: bool) -> None:
        self.call = call
        self.nodes = call.form.program.nodes
        self.values: dict[int, Any] = {}  # bounds; for a `cuda` body, those of each result
        self.failed: dict[int, Array] = {}  # as `Movement` describes
        self.movement = Movement(call)
        self._unnarrowed: dict[int, Bounds] = {}
        self._casts_may_not_round = casts_may_not_round
        self._fast = any(
            node.op == "convert" and _is_narrow(self._dtype(node)) for node in self.nodes
        )

    def _dtype(self, node: Node) -> str:
        return node.type.resolve(self.call.dtypes)

    def unnarrowed(self, index: int) -> Bounds:
        if index not in self._unnarrowed:
            self._unnarrowed[index] = self._before_narrowing(index)
        return self._unnarrowed[index]

    def _before_narrowing(self, index: int) -> Bounds:
        node = self.nodes[index]
        value: Bounds = self.values[index]
        if node.op == "where":  # the conversion may have been moved into its branches
            args = [self.values[node.args[0]], *map(self.unnarrowed, node.args[1:])]
            return operations.apply(PRIMITIVES["where"], args, (), self._dtype(node), False)
        if node.op == "convert" and value.is_float and self.values[node.args[0]].is_float:
            value = self.values[node.args[0]]
        return value

    def add(self, index: int) -> None:
        node, movement = self.nodes[index], self.movement
        args, failed = ([found[arg] for arg in node.args] for found in (self.values, self.failed))
        if node.op in ("at", "put"):
            move = movement.at if node.op == "at" else movement.put
            result = move(node, args, failed, self._dtype(node))
        elif node.op == "reduce":
            result = movement.reduce(node, args[0], failed[0], self._dtype(node))
        else:
            result = self._pointwise(node), reduce(np.logical_or, failed, NEVER)
        self.values[index], self.failed[index] = result

    def _keep_untouched(self, convert: Node, converted: Bounds) -> Bounds:
        """A narrow tensor is widened to be combined into, but only at the targets."""
        source, touched = self.nodes[convert.args[0]], NEVER
        while source.op == "put" and source.detail.combine:
            source, touched = self.nodes[source.args[0]], touched | self.movement.touched[source]
        if touched is NEVER or source.op != "convert":
            return converted
        if self.nodes[source.args[0]].type != convert.type:
            return converted
        return bounds.choose(touched, converted, self.values[source.args[0]])

    def _pointwise(self, node: Node) -> Any:
        call, dtype = self.call, self._dtype(node)
        args = [self.values[arg] for arg in node.args]
        types = [self._dtype(self.nodes[arg]) for arg in node.args]
        match node.op:
            case "load":
                tensor = next(t for t in call.tensors if t.name == node.detail)
                return exactly(call.to_space(tensor, call.arrays[tensor.name]))
            case "scalar" | "constant":
                return self._number(call.parameters[node.detail], dtype)
            case "literal":
                return self._number(node.detail, dtype)
            case "size":
                return self._number(call.sizes[node.detail], dtype)
            case "position":
                return exactly(call.along(node.detail, np.arange(call.sizes[node.detail])))
            case "highest" | "lowest":
                return self._number(_limits(node.detail.resolve(call.dtypes))[node.op], dtype)
            case "convert":
                return self._keep_untouched(node, self._convert(args[0], types[0], dtype))
            case "concat" | "split":  # a list is held with its pieces joined
                return args[0]
            case "bitcast":
                return operations.bitcast(args[0], types[0], dtype)
            case "code":
                return self._code(node.detail, args, dtype)
            case "result":
                return bounds.store(args[0][node.detail], dtype)
        return operations.apply(PRIMITIVES[node.op], args, types, dtype, self._fast)

    def _number(self, value: Any, dtype: str) -> Bounds:
        if not numbers.is_float(dtype):
            return exactly(np.array(value, numbers.numpy_type(dtype)))
        return self._convert(between(float(value), float(value)), "f64", dtype)

    def _convert(self, value: Bounds, source: str, dtype: str) -> Bounds:
        if source == dtype:
            return value
        # The fast forms of the maths functions lean on the rounding of a narrow result.
        result = bounds.store(value, dtype) if _is_narrow(dtype) else bounds.convert(value, dtype)
        if self._casts_may_not_round and result.is_float:
            return union([result, bounds.convert(value, "f64")])
        return result

    def _code(self, code: Code, args: list[Bounds], dtype: str) -> Any:
        reference = code.reference
        assert reference is not None
        shape = np.broadcast_shapes(*(part.shape for arg in args for part in arg.arrays))
        arguments: dict[str, Any] = {p.name: None for p in code.parameters if p.role == "absent"}
        for parameter, arg in zip(code.passed, args, strict=True):
            arguments[parameter.name] = arg
            if not code.is_function and parameter.role != "value":
                arguments[parameter.name] = Bounds(*(np.broadcast_to(a, shape) for a in arg.arrays))
        if not code.is_function:
            shapes = {p.name: shape for p in code.parameters if p.role in ("update", "output")}
            return authored.estimate(
                lambda names: authored.run_reference(reference, names, shapes), arguments
            )

        def function(names: Mapping[str, Any]) -> dict[str, Array]:
            value = authored.run(reference, f"the reference of '{code.name}'", names, "eval")
            return {code.name: authored.as_result(value, code.name, shape, reference)}

        return bounds.convert(authored.estimate(function, arguments)[code.name], dtype)


def _is_narrow(dtype: str) -> bool:
    return numbers.is_float(dtype) and DTYPES[dtype].size <= 2


def _limits(dtype: str) -> dict[str, float]:
    if numbers.is_float(dtype):
        top = float(numbers.float_info(dtype).max)
        return {"lowest": -top, "highest": top}
    return dict(zip(("lowest", "highest"), DTYPES[dtype].bounds, strict=True))
