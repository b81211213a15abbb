"""Works out the bounds of a program's nodes, one after another."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from kgen.dtypes import DTYPES
from kgen.ir.primitives import PRIMITIVES
from kgen.ir.program import Code, Node
from kgen.verify import authored, bounds, loops, numbers, operations
from kgen.verify.along import Along
from kgen.verify.bounds import Bounds, between, exactly, union
from kgen.verify.call import Call
from kgen.verify.movement import NEVER, Movement
from kgen.verify.numbers import Array

_LOOP_RESULTS = ("final", "history")


class Evaluation:
    def __init__(self, call: Call, casts_may_not_round: bool) -> None:
        self.call = call
        self.nodes = call.form.program.nodes
        self.values: dict[int, Any] = {}  # bounds; for a `cuda` body, those of each result
        self.failed: dict[int, Array] = {}  # as `Movement` describes
        self.movement, self._along = Movement(call), Along(call)
        self._unnarrowed: dict[int, Bounds] = {}
        self._casts_may_not_round = casts_may_not_round
        self._fast = any(
            node.op == "convert" and numbers.is_narrow(self._dtype(node)) for node in self.nodes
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

    def ranks(self, index: int) -> Callable[[Array], Array] | None:
        """If the node is the ids of a topk, in any integer type that holds them."""
        node = self.nodes[index]
        while node.op == "convert" and self._dtype(node) in ("i32", "i64", "u32", "u64"):
            node = self.nodes[node.args[0]]
        return self._along.rankings.get(node)

    def run(self, indices: Sequence[int]) -> None:
        """Arguments come first. A loop is run when the first of its results is reached."""
        inside = self._loops_of(indices)
        own = [index for index in indices if index not in inside]
        for index in own:
            if self.nodes[index].op not in _LOOP_RESULTS:
                self.add(index)
            elif index not in self.values:
                loop = self.nodes[index].args[0]
                self._loop(loop, [i for i in own if self.nodes[i].args[:1] == (loop,)])

    def _loops_of(self, indices: Iterable[int]) -> set[int]:
        """The loops that have results among these, with their bodies, and the loops in those."""
        found = {self.nodes[i].args[0] for i in indices if self.nodes[i].op in _LOOP_RESULTS}
        bodies = [self.call.form.program.body_of(loop) for loop in found]
        return found.union(*bodies, *map(self._loops_of, bodies))

    def _loop(self, loop: int, results: Sequence[int]) -> None:
        program, axis = self.call.form.program, self.nodes[loop].detail.axis
        inside = (self._loops_of(results) - {loop}) & set(program.needed_by(results))
        states = dict(program.states_of(loop))
        steps = sorted(inside - states.keys())
        used = {arg for index in (*inside, loop, *results) for arg in self.nodes[index].args}
        outer = used - inside - {loop}

        stepping = loops.Stepping(self.call, axis, [self.nodes[index] for index in inside])
        step = Evaluation(stepping.call, self._casts_may_not_round)
        step.movement.errors = self.movement.errors
        carried = {}
        for index in states:
            (initial,) = self.nodes[index].args
            carried[index] = stepping.state(self.values[initial], self.failed[initial])
        seen: dict[int, list[tuple[Bounds, Array]]] = {
            index: [] for index in results if self.nodes[index].op == "history"
        }
        for node in (self.nodes[index] for index in steps if self.nodes[index].op == "reduce"):
            self.movement.note_if_empty(node)  # even if there is no step
        for turn in range(self.call.sizes[axis]):
            take = partial(stepping.take, turn=turn)
            step.values.clear()
            for index in outer:
                step.values[index] = self.values[index].map(take)
                step.failed[index] = take(self.failed[index])
            for index, state in carried.items():
                step.values[index], step.failed[index] = state.value, state.failed
            step.run(steps)
            for index, found in seen.items():
                value = self.nodes[index].args[1]
                found.append((step.values[value], step.failed[value]))
            for index, state in carried.items():
                state.advance(step.values[states[index]], step.failed[states[index]])
        for index in results:
            node = self.nodes[index]
            if node.op == "final":
                self.values[index], self.failed[index] = carried[node.args[1]].final()
            else:
                joined = stepping.history(seen[index], self._dtype(node))
                self.values[index], self.failed[index] = joined

    def add(self, index: int) -> None:
        node, movement = self.nodes[index], self.movement
        args, failed = ([found[arg] for arg in node.args] for found in (self.values, self.failed))
        if node.op in ("at", "put"):
            move = movement.at if node.op == "at" else movement.put
            result = move(node, args, failed, self._dtype(node))
        elif node.op == "reduce":
            terms = self._summed(node.args[0]) if node.detail.kind == "sum" else args[0]
            result = movement.reduce(node, terms, failed[0], self._dtype(node))
        elif node.op in ("scan", "topk", "dot", "attend", "part"):
            result = getattr(self._along, node.op)(node, args, failed)
        else:
            result = self._pointwise(node), reduce(np.logical_or, failed, NEVER)
        self.values[index], self.failed[index] = result

    def _summed(self, index: int) -> Bounds:
        """In a sum of dots with two scales each, the scales may be multiplied together first."""
        value: Bounds = self.values[index]
        factors = sorted(self._factors(index), key=self._is_dot)
        if not value.is_float or list(map(self._is_dot, factors)) != [False, False, True]:
            return value
        dtype = self._dtype(self.nodes[index])

        def times(a: Bounds, b: Bounds) -> Bounds:
            return operations.apply(PRIMITIVES["mul"], [a, b], [dtype] * 2, dtype, False)

        return union([value, reduce(times, (self.values[factor] for factor in factors))])

    def _factors(self, index: int, depth: int = 2) -> list[int]:
        if self.nodes[index].op != "mul" or depth == 0:
            return [index]
        return [each for arg in self.nodes[index].args for each in self._factors(arg, depth - 1)]

    def _is_dot(self, index: int) -> bool:
        node = self.nodes[index]
        return (self.nodes[node.args[0]] if node.op == "convert" else node).op == "dot"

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
        result = (
            bounds.store(value, dtype) if numbers.is_narrow(dtype) else bounds.convert(value, dtype)
        )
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


def _limits(dtype: str) -> dict[str, float]:
    if numbers.is_float(dtype):
        top = float(numbers.float_info(dtype).max)
        return {"lowest": -top, "highest": top}
    return dict(zip(("lowest", "highest"), DTYPES[dtype].bounds, strict=True))
