"""An algorithm stage as its C launcher's template sees it: the listed methods, and their tests."""

import ast
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from string import Formatter
from typing import Any

from kgen import hostexpr
from kgen.emit import host_c
from kgen.emit.launcher_facts import Known, Reader, StageFacts, Value, number, reachable
from kgen.emit.launcher_names import Scope
from kgen.emit.names import Names, braces
from kgen.manifest import GROUP, UNKNOWN, Group, Listed, Method, Run, Stage, TensorMap

# Beyond this many combinations of a stage and its dtypes, only the general kernels are listed.
_MOST_FOR_FAST_METHODS = 32
_MOST_FOR_EXTRA_METHODS = 8
_OWN_NAMES = "target groups bundle Work Ports ports tag index ranks"


def list_methods(
    scope: Scope, stage: Stage, elements: Sequence[str], most_group_rank: int
) -> dict[str, Any]:
    """`elements` has the C++ type of each operand."""
    names = Names([*scope.own_names, *_OWN_NAMES.split(), *scope.types.values()])
    types = {
        (port.name, kind): [scope.rule(rule) for rule in getattr(port, kind)]
        for port in stage.ports
        for kind in ("given", "handed")
    }
    facts = StageFacts(stage, elements, types, names)
    settings = {n: _setting(scope, names.claim(n), value) for n, value in stage.settings.items()}
    most = {
        group.name: max(sum(most_group_rank if a == GROUP else 1 for a in group.axes), 1)
        for group in stage.groups
    }
    listings = [
        _Listing(scope, facts, settings, names.copy(), method, listed, most)
        for method in scope.manifest.methods[stage.table]
        for listed in method.listed
        if listed.index_bits == 64 or scope.combinations <= _MOST_FOR_FAST_METHODS
        if not listed.is_extra or scope.combinations <= _MOST_FOR_EXTRA_METHODS
    ]
    choices = [listing.choice() for listing in listings if listing.is_possible]
    used = reachable(value for listing in listings if listing.is_possible for value in listing.used)
    return {
        "groups": [{"name": g.name, "text": _group(scope, stage, g)} for g in stage.groups],
        "dtypes": braces(f"host::dtype_of<{element}>" for element in elements),
        "facts": [own for own in (*facts.aliases.values(), *settings.values()) if own in used],
        "choices": choices,
    }


def _setting(scope: Scope, name: str, value: int | str) -> Value:
    if not isinstance(value, str):
        return Value(name, Known.NOW, str(int(value)), int(value))
    constants = scope.manifest.constants
    macros = {p.name: f"i64({p.macro})" for p in constants if p.type in ("int", "bool")}
    try:
        return Value(name, Known.WITH_DTYPES, host_c.integer(value, macros))
    except (KeyError, ValueError):
        return Value(name, Known.AT_CALL, f"{scope.number(value)}.as<i64>()")


def _group(scope: Scope, stage: Stage, group: Group) -> str:
    moving = [group.name in stage.groups_of(name) for name in stage.tensors]
    moving += (axis in group.axes for axis in stage.positions)
    members = braces(place for place, moves in enumerate(moving) if moves)
    is_apart = host_c.literal(group.is_apart)
    return braces([scope.axis_list(group.axes), is_apart, members, braces(stage.leads_of(group))])


def _ranks_in(guard: str) -> Iterator[tuple[str, int]]:
    """The most that each group's rank can be, where the guard says so outright."""
    whole = hostexpr.parse(guard)
    is_and = isinstance(whole, ast.BoolOp) and isinstance(whole.op, ast.And)
    for test in ast.iter_child_nodes(whole) if is_and else [whole]:
        match test:
            case ast.Compare(left, ops, [*middle, ast.Constant(value=int(most))]) if all(
                isinstance(op, ast.Eq | ast.LtE) for op in ops
            ):
                for side in (left, *middle):
                    match side:
                        case ast.Attribute(value=ast.Name(id=group), attr="rank"):
                            yield group, most


class _Listing:
    def __init__(
        self,
        scope: Scope,
        facts: StageFacts,
        settings: Mapping[str, Value],
        names: Names,
        method: Method,
        listed: Listed,
        most: Mapping[str, int],
    ) -> None:
        self.scope, self.facts, self.names = scope, facts, names
        self.method, self.listed, self.stage = method, listed, facts.stage
        limits = [*_ranks_in(method.guard), *_ranks_in(listed.guard), *listed.ranks.items()]
        self.ranks = {g: min([most[g], *(n for own, n in limits if own == g)]) for g in most}
        self.reader = Reader(facts, self.ranks, settings)
        self.used: list[Value] = []
        let = {name: listed.let.get(name, text) for name, text in method.let.items()}
        if listed.index_bits == 64:
            self.reader.bound["index_bits"] = number(64)
            let.pop("index_bits", None)
        self.tests = [
            Value(f"{alias.name}.rank <= {rank}", Known.AT_CALL, uses=[alias])
            for group, rank in self.ranks.items()
            if rank < most[group] and (alias := facts.aliases[group])
        ]
        self.lets = []
        for name, text in let.items():
            if name in listed.expects:
                expected = f"({text}) == ({listed.expects[name]})"
                self.tests.append(self.reader.read(expected, is_test=True))
            self.lets += self.bind(self.reader, {name: listed.expects.get(name, text)})
        texts = [method.guard, method.suits, listed.guard, f"index_bits == {listed.index_bits}"]
        self.tests += (test for text in texts for test in self.reader.conjuncts(text))
        self.reader.bound["index_bits"] = number(listed.index_bits)
        self.runs = list(map(self.with_shared_tested, method.runs))
        self.is_possible = all(test.number for test in self.tests if test.known == Known.NOW)

    def with_shared_tested(self, run: Run) -> Run:
        """At its first turn. The bytes get a name, if they are the same at each."""
        if run.shared == "0":
            return run
        if not hostexpr.uses(run.shared, [*run.let, "turn"]):
            name = self.names.copy().claim("shared_bytes")
            self.lets += self.bind(self.reader, {name: run.shared})
            run = replace(run, shared=name)
        first = self.for_turn(number(0))
        self.lets += self.bind(first, self.run_lets(run))
        fits = f"not ({run.times}) or ({run.shared}) <= shared_limit"
        self.tests.append(first.read(fits, is_test=True))
        return run

    def bind(self, reader: Reader, let: Mapping[str, str]) -> list[Value]:
        return [reader.bind(name, text, self.names.claim(name)) for name, text in let.items()]

    def for_turn(self, turn: Value) -> Reader:
        return Reader(self.facts, self.ranks, {**self.reader.bound, "turn": turn})

    def run_lets(self, run: Run) -> dict[str, str]:
        return {name: self.listed.let.get(name, text) for name, text in run.let.items()}

    def print(self, reader: Reader, text: str) -> str:
        self.used.append(value := reader.read(text))
        return str(value.number) if value.known == Known.NOW and not value.value else value.name

    def choice(self) -> dict[str, Any]:
        self.used += self.tests
        scratch = self.print(self.reader, self.method.scratch or "0")
        runs = [run for run in map(self.run, self.runs) if run]
        used = reachable(self.used)
        for run in runs:
            run["lets"] = [let for let in run["lets"] if let in used]
        lets = [let for let in self.lets if let in used]

        def tests(known: Known) -> list[str]:
            return list(dict.fromkeys(test.name for test in self.tests if test.known == known))

        return {
            "name": f"{self.method.name}, {self.listed.index_bits}-bit",
            "constants": [let for let in lets if let.known != Known.AT_CALL],
            "lets": [let for let in lets if let.known == Known.AT_CALL],
            "needs": tests(Known.WITH_DTYPES),
            "tests": tests(Known.AT_CALL),
            "scratch": scratch,
            "bundle": self.bundle(),
            "bits": self.listed.index_bits,
            "ranks": braces(self.ranks.values()),
            "runs": runs,
        }

    def bundle(self) -> str:
        stage = self.stage
        ranks = ", ".join(map(str, self.ranks.values()))
        arguments = [
            stage.arguments.format_map(self.scope.types),
            f"kg::Space<kg::i{self.listed.index_bits}, {ranks}>",
            *[f"kg::Reach<{', '.join([str(UNKNOWN)] * len(self.ranks))}>"] * len(stage.tensors),
            *[str(UNKNOWN)] * len(stage.positions),
        ]
        return f"{stage.bundle}<{', '.join(filter(None, arguments))}>"

    def run(self, run: Run) -> dict[str, Any] | None:
        times = self.reader.read(run.times)
        turn, opening = number(0), ""
        if times.known == Known.NOW and times.number == 0:
            return None
        if times.known != Known.NOW or times.number > 1:
            count, turn = (
                self.print(self.reader, run.times),
                Value(self.names.claim("turn"), Known.AT_CALL),
            )
            opening = f"for (i64 {turn.name} = 0; {turn.name} < ({count}); ++{turn.name})"
            if times.known == Known.WITH_DTYPES:
                opening = f"if constexpr (({count}) != 0) {opening}"
        reader = self.for_turn(turn)
        lets = self.bind(reader, self.run_lets(run))
        fields = {
            name: self.argument(reader, run, name)
            for _, name, _, _ in Formatter().parse(run.arguments)
            if name
        }
        arguments = ", ".join(filter(None, ["Ports", run.arguments]))
        for name, text in fields.items():
            arguments = arguments.replace(f"{{{name}}}", text)
        maps = [self.map(reader, own) for own in run.maps]
        return {
            "opening": opening,
            "lets": lets,
            "maps": maps,
            "instantiation": f"{self.stage.prefix}_{run.kernel}<{arguments}>",
            "grid": [self.print(reader, text) for text in (run.blocks, run.threads, run.shared)],
            "arguments": [
                *(own["name"] for own in maps),
                "ports",
                *["call.scratch"] * bool(self.method.scratch),
                *(self.print(reader, text) for text in run.integers),
            ],
        }

    def argument(self, reader: Reader, run: Run, name: str) -> str:
        value = reader.read(name)
        if value.known == Known.AT_CALL:
            raise AssertionError(
                f"the method '{self.method.name}' is listed, but the template argument '{name}' of "
                f"its kernel '{run.kernel}' depends on the call; give it a value in Listed.let"
            )
        if value.known == Known.NOW:
            return str(value.number)
        self.used.append(value)
        value.type = "constexpr int"  # nvcc misprints a long long that is a template argument
        return value.name

    def map(self, reader: Reader, described: TensorMap) -> dict[str, str]:
        def each(texts: Sequence[str]) -> str:
            return braces(self.print(reader, text) for text in texts)

        address, size = "call.scratch", "1"
        if (source := described.source) != "scratch":
            address, size = (
                f"work.data<char>({self.print(reader, f'({source}).place')})",
                f"({source}).size",
            )
        if described.offset != "0":
            address += f" + ({self.print(reader, described.offset)})"
        rows = map(each, (described.dims, described.strides, described.box))
        size, swizzle = (self.print(reader, t) for t in (described.size or size, described.swizzle))
        return {
            "name": self.names.claim("map"),
            "address": address,
            "shape": braces([size, *rows, swizzle]),
        }
