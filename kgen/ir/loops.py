"""Lowers `for t in steps(t)` and `for _ in range(count)`."""

import ast
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from kgen.errors import SpecError
from kgen.ir.builder import Builder
from kgen.ir.primitives import PRIMITIVES
from kgen.ir.program import CHANGE_AXES, PIECE, Loop, body_from
from kgen.ir.scope import Meaning, Scope
from kgen.ir.types import I64, Type
from kgen.spec.model import GROUP, Formula

if TYPE_CHECKING:
    from kgen.ir.calls import Calls

# A `range` is written out up to these counts, which lets it fuse with what is around it.
_UNROLLED_WITH_REDUCTIONS = 3
_UNROLLED_IF_POINTWISE = 256
_MOST_TURNS = 2**31 - 1


@dataclass(frozen=True)
class _State:
    type: Type
    axes: frozenset[str]  # without the loop's


def lower(calls: "Calls", scope: Scope, formula: Formula, statement: ast.For) -> None:
    match statement:
        case ast.For(
            target=ast.Name(id=name),
            iter=ast.Call(func=ast.Name(id="steps" | "range" as kind), args=[extent], keywords=[]),
            orelse=[],
        ):
            loop = _Lowering(calls, scope, formula, statement)
            (loop.steps if kind == "steps" else loop.range)(name, extent)
        case _:
            cause = "a loop runs over range(count) or steps(axis)"
            fix = "write for _ in range(4): or for t in steps(t):"
            raise SpecError(formula.place(statement.iter), cause, fix)


class _Lowering:
    def __init__(self, calls: "Calls", scope: Scope, formula: Formula, loop: ast.For) -> None:
        self.calls, self.scope, self.formula, self.loop = calls, scope, formula, loop
        self.build = calls.builder
        self.where = formula.place(loop.iter)
        self.inside = [node for statement in loop.body for node in ast.walk(statement)]
        stored = (n.id for n in self.inside if isinstance(n, ast.Name) and _is_stored(n))
        self.assigned = [name for name in dict.fromkeys(stored) if name != "_"]

    def steps(self, variable: str, extent: ast.expr) -> None:
        scope, where = self.scope, self.formula.place(extent)
        name = scope.axis_named(extent, where)
        if variable not in (name, "_"):
            cause = f"the variable of this loop is its axis, '{name}'"
            fix = f"write for {name} in steps({name}):"
            raise SpecError(self.formula.place(self.loop.target), cause, fix)
        axis, *others = scope.bundle(name, where)
        if others or axis == GROUP:
            cause = f"a loop steps along one axis, but '{name}' stands for several here"
            raise SpecError(where, cause, "pass one axis in the call")
        if axis in self.calls.open_loops:
            raise SpecError(where, f"this is already inside a loop along '{name}'", "merge them")
        if (put := self._put()) is not None:
            fix = "move it after the loop, where it writes for every step at once"
            raise SpecError(self.formula.place(put), ".put cannot be used inside steps()", fix)
        self.calls.sized[axis] = where
        initial = self._initial()
        for state, value in list(initial.items()):
            if axis not in self.build.nodes[value].axes:
                continue
            if state in scope.assigned:
                cause = f"'{state}' is carried from step to step, so it cannot start with the axis"
                fix = f"start from {state}.at({name}=0), or use another name inside the loop"
                raise SpecError(scope.assigned[state], f"{cause} '{name}'", fix)
            del initial[state]  # an input, which each step reads afresh
        tie, body = self._tie(axis, initial)
        self._check_body(axis, name, body)
        for gained in self.assigned:
            if gained not in initial and isinstance(each := scope.values.get(gained), int):
                scope.values[gained] = every = self._at_every_step(axis, tie, body, each)
                self.calls.name(scope, every, gained)

    def range(self, variable: str, count: ast.expr) -> None:
        calls, scope = self.calls, self.scope
        times = calls.known_value(calls.number(scope, self.formula, count))
        if type(times) is not int:
            raise SpecError(
                self.formula.place(count),
                "a loop's count must be an integer that is known when compiling",
                "write a number, or declare it under constants with a default",
            )
        done = self._repeat(variable, times)
        calls.count(self.formula, self.loop, max(times - done, 0))
        target = [(variable, self.formula.place(self.loop.target))]
        calls.open_loops.append("")
        try:
            for turn in range(done, times):
                calls.assign(scope, target, self.build.literal(turn))
                calls.run(scope, self.formula, self.loop.body)
        finally:
            calls.open_loops.pop()
        if times > 0 and done == times:
            calls.assign(scope, target, self.build.literal(times - 1))

    def _repeat(self, variable: str, times: int) -> int:
        """Keeps a `range` as a loop if that means the same and pays. Returns the turns covered."""
        calls, scope = self.calls, self.scope
        counts = any(getattr(node, "id", "") == variable != "_" for node in self.inside)
        is_plain = not counts and not calls.open_loops and self._put() is None
        if not is_plain or not _UNROLLED_WITH_REDUCTIONS < times <= _MOST_TURNS:
            return 0
        restore = self._checkpoint()
        with suppress(SpecError):  # which writing the loop out will meet again, if it is real
            initial = self._initial()
            axis = calls.new_axis(scope, "turn")
            _, body = self._tie(axis, initial, self._same_every_turn)
            ops = {self.build.nodes[index].op for index in body}.intersection(CHANGE_AXES)
            reduces = ops & {"reduce", "dot"}
            if ops - reduces == {"carried"} and (reduces or times > _UNROLLED_IF_POINTWISE):
                others = [name for name in self.assigned if name not in initial]
                done = times - any(map(self._is_used_later, others))  # the last turn gives those
                calls.sizes[axis, str(done)] = None
                for name in others:
                    scope.values.pop(name, None)
                return done
        restore()
        return 0

    def _same_every_turn(self, first: int, following: int) -> None:
        nodes = self.build.nodes
        same_kind = self.build.kind(first) == self.build.kind(following)
        same_width = self.build.kind(first) != "int" or nodes[first].type == nodes[following].type
        keeps_axes = nodes[first].axes <= nodes[following].axes
        if not (same_kind and same_width and keeps_axes) or nodes[following].uniform:
            raise SpecError(self.where, "the first turn differs from the others", "")

    def _put(self) -> ast.Attribute | None:
        attributes = (node for node in self.inside if isinstance(node, ast.Attribute))
        return next((node for node in attributes if node.attr == "put"), None)

    def _is_used_later(self, name: str) -> bool:
        nodes = (node for statement in self.formula.statements for node in ast.walk(statement))
        uses = sum(getattr(node, "id", "") == name for node in nodes)
        inside = sum(getattr(node, "id", "") == name for node in self.inside)
        return uses > inside or any(tensor.name == name for tensor in self.scope.spec.tensors)

    def _initial(self) -> dict[str, int]:
        values = {name: self.scope.values.get(name) for name in self.assigned}
        initial = {name: value for name, value in values.items() if isinstance(value, int)}
        for name, value in initial.items():
            if PIECE in self.build.nodes[value].axes:
                cause = f"'{name}' is a list, which a loop cannot carry"
                raise SpecError(self.where, cause, "concat it first")
        return initial

    def _checkpoint(self) -> Callable[[], None]:
        """A function that undoes all lowering from here on."""
        holders = self.build, self.calls, self.calls.lists, self.scope
        parts = [v for h in holders for v in vars(h).values() if isinstance(v, list | dict | set)]
        saved = [part.copy() for part in parts]

        def restore() -> None:
            for part, before in zip(parts, saved, strict=True):
                part.clear()
                part.extend(before) if isinstance(part, list) else part.update(before)

        return restore

    def _run(self, axis: str, state: Mapping[str, int], is_trial: bool) -> dict[str, int]:
        """One step. A trial skips what it cannot lower, since the state may still lack an axis."""
        self.scope.values |= state
        self.calls.open_loops.append(axis)
        try:
            for statement in self.loop.body:
                with suppress(*[SpecError] * is_trial):
                    self.calls.run(self.scope, self.formula, [statement])
        finally:
            self.calls.open_loops.pop()
        return {name: self._number(name, self.scope.values[name]) for name in state}

    def _number(self, name: str, meaning: Meaning) -> int:
        if not isinstance(meaning, int):
            cause = f"'{name}' is carried from step to step, so it must stay a number"
            raise SpecError(self.scope.assigned[name], cause, "use another name inside the loop")
        return meaning

    def _settle(
        self, axis: str, initial: Mapping[str, int], check: Callable[[int, int], None] | None
    ) -> dict[str, _State]:
        """The least types and axes that hold the state at every step."""
        build, restore = self.build, self._checkpoint()
        states: dict[str, _State] = {}
        was_trial = self.scope.is_trial
        while True:
            before = self._carried(axis, initial, states) if states else initial
            # A `range` means what it would if written out, so its first turn gains no axis early.
            self.scope.is_trial = was_trial or check is None
            try:
                after = self._run(axis, before, is_trial=True)
            finally:
                self.scope.is_trial = was_trial
            wider = {name: _join(build, axis, before[name], after[name]) for name in initial}
            for name in initial if check and not states else ():
                assert check is not None
                check(initial[name], after[name])
            restore()
            if wider == states:
                return states
            states = wider

    def _carried(
        self, axis: str, initial: Mapping[str, int], states: Mapping[str, _State]
    ) -> dict[str, int]:
        build, number = self.build, len(self.build.nodes)
        carried = {}
        for slot, (name, state) in enumerate(states.items()):
            start = build.unify([initial[name]], state.type)
            detail, axes = Loop(axis, number, slot), state.axes | {axis}
            carried[name] = build.varying("carried", detail, state.type, axes, start)
            self.calls.name(self.scope, carried[name], name)
        return carried

    def _tie(
        self, axis: str, initial: Mapping[str, int], check: Callable[[int, int], None] | None = None
    ) -> tuple[int, list[int]]:
        """Lowers the body, and leaves the final state in scope. Gives the loop node and body."""
        build = self.build
        carried = self._carried(axis, initial, self._settle(axis, initial, check))
        after = self._run(axis, carried, is_trial=False)
        if not carried:
            return -1, []
        nodes = [build.nodes[index] for index in carried.values()]
        following = [build.unify([after[n]], build.type(c))[0] for n, c in carried.items()]
        axes = frozenset[str]().union(*(node.axes for node in nodes))
        detail = nodes[0].detail
        tie = build.varying("loop", detail, nodes[0].type, axes, [*carried.values(), *following])
        self.calls.places[tie] = self.where
        for (name, index), node in zip(carried.items(), nodes, strict=True):
            final = build.varying("final", detail, node.type, node.axes - {axis}, [tie, index])
            self.scope.values[name] = final
            self.calls.name(self.scope, final, name)
        return tie, body_from(build.nodes, tie)

    def _check_body(self, axis: str, name: str, body: list[int]) -> None:
        for node in (self.build.nodes[index] for index in body):
            if node.op in PRIMITIVES or (node.op == "at" and node.args[0] not in body):
                continue
            if node.op in ("concat", "split", "put"):
                cause = f"{node.op} cannot be used on what a loop carries"
                raise SpecError(self.where, cause, "move it after the loop")
            if axis in getattr(node.detail, "axes", ()):
                cause = f"'{name}' is fixed inside this loop, but its body works along '{name}'"
                fix = "move that after the loop, or carry what it needs as state"
                raise SpecError(self.where, cause, fix)

    def _at_every_step(self, axis: str, tie: int, body: list[int], value: int) -> int:
        build = self.build
        node = build.nodes[value]
        if value in body:
            detail = build.nodes[tie].detail
            return build.varying("history", detail, node.type, node.axes, [tie, value])
        if axis in node.axes:
            return value
        always = build.apply("ge", [build.varying("position", axis, I64, [axis]), build.literal(0)])
        return build.apply("where", [always, value, value])


def _is_stored(name: ast.Name) -> bool:
    return isinstance(name.ctx, ast.Store)


def _join(build: Builder, axis: str, before: int, after: int) -> _State:
    first, second = build.nodes[before], build.nodes[after]
    type_ = first.type if first.type == second.type else build.common([before, after])
    return _State(replace(type_, weak=False), (first.axes | second.axes) - {axis})
