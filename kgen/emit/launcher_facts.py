"""What a method's expressions mean in a C launcher, and how early each one is known."""

import ast
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

from kgen import hostexpr
from kgen.dtypes import DTYPES
from kgen.emit import host_c
from kgen.emit.names import Names, braces
from kgen.manifest import DTYPE_NUMBERS, Port, Stage

# How a generator's terms are joined, what they start from, and how each is written.
_FOLDS = {
    "sum": (" + ", "0", "({})"),
    "all": (" and ", "1", "(({}) != 0)"),
    "any": (" or ", "0", "(({}) != 0)"),
}


class Known(IntEnum):
    NOW = 0
    WITH_DTYPES = 1  # and constants: when the launcher is compiled
    AT_CALL = 2


@dataclass(eq=False)
class Value:
    """A variable of the launcher. One with no `value` is there already."""

    name: str
    known: Known
    value: str = ""
    number: int = 0  # if it is known now
    uses: Sequence["Value"] = ()
    type: str = "const i64"
    conjuncts: Sequence["Value"] = field(default=(), repr=False)  # all true, if it is

    def __post_init__(self) -> None:
        if self.known != Known.AT_CALL:
            self.type = "constexpr i64"


def reachable(values: Iterable[Value]) -> set[Value]:
    found, unseen = set(), list(values)
    while unseen:
        if (value := unseen.pop()) not in found:
            found.add(value)
            unseen += value.uses
    return found


def number(value: int) -> Value:
    return Value(f"i64({host_c.literal(int(value))})", Known.NOW, number=int(value))


class StageFacts:
    """The facts of `kgen.runtime.ports`. `elements` has the C++ type of each operand, and `types`
    those of the values that each port is `given` and has `handed`.
    """

    def __init__(
        self,
        stage: Stage,
        elements: Sequence[str],
        types: Mapping[tuple[str, str], Sequence[str]],
        names: Names,
    ) -> None:
        self.stage, self.elements, self.types = stage, elements, types
        self.ports = {port.name: port for port in stage.ports}
        self.groups = [group.name for group in stage.groups]
        self.aliases = {
            name: Value(names.claim(name), Known.AT_CALL, text, type="const auto&")
            for name, text in self._aliases()
        }
        self.values = {
            **{n: Value(f"KGEN_{n.upper()}", Known.NOW, "", k) for n, k in DTYPE_NUMBERS.items()},
            **{n: Value(f"target.{n}", Known.AT_CALL) for n in ("arch", "multiprocessors")},
            **{n: Value(f"work.{n}", Known.AT_CALL) for n in ("reach", "index_bits", "tensors")},
            "shared_limit": Value("target.shared_limit", Known.AT_CALL),
            **self.aliases,
        }

    def _aliases(self) -> Iterator[tuple[str, str]]:
        for place, name in enumerate(self.groups):
            yield name, f"work.groups[{place}]"
        for name, port in self.ports.items():
            if len(places := self.candidates(port)) == 1:
                yield name, f"work.tensors[{places[0]}]"
            elif places:
                yield name, f"work.largest({braces(places)})"

    def places(self, names: Iterable[str]) -> list[int]:
        return list(map(self.stage.tensors.index, names))

    def candidates(self, port: Port) -> list[int]:
        """For its main operand."""
        return self.places([whole] if (whole := port.moved or port.stored) else port.tensors)

    def of_type(self, fact: str, element: str) -> Value:
        if (dtype := DTYPES.get(element.removeprefix("kg::"))) and "::" in element:
            return number(dtype.size) if fact == "size" else self.values[dtype.name]
        text = f"i64(sizeof({element}))" if fact == "size" else f"host::dtype_of<{element}>"
        return Value(text, Known.WITH_DTYPES)

    def of_operands(self, fact: str, places: Sequence[int]) -> Value | None:
        """If the call does not decide it, whichever of these is meant."""
        stage, found = self.stage, []
        for place in places:
            name = stage.tensors[place]
            if fact in ("size", "dtype"):
                found.append(self.of_type(fact, self.elements[place]))
            elif fact in ("loaded", "written"):
                found.append(number(name in getattr(stage, fact)))
            elif fact == "indexed":
                found.append(number(len(stage.views[name].indexed) if name in stage.views else 0))
        return found[0] if len({value.name for value in found}) == 1 else None


class Reader(ast.NodeTransformer):
    """Reads expressions for a listed method, whose kernels have these `ranks`."""

    def __init__(self, facts: StageFacts, ranks: Mapping[str, int], bound: Mapping[str, Value]):
        self.facts, self.ranks, self.bound = facts, ranks, {**facts.values, **bound}
        self._found: dict[str, Value] = {}

    def read(self, text: str, is_test: bool = False) -> Value:
        """As a value whose name is the whole expression."""
        self._found = {}
        own = ast.unparse(self.visit(hostexpr.parse(text)))
        uses = {key: self._found[key] for key in hostexpr.free_names(own)}
        if own in uses and not is_test:
            return uses[own]
        known = max((value.known for value in uses.values()), default=Known.NOW)
        if known == Known.NOW:
            return number(hostexpr.evaluate(own, {key: v.number for key, v in uses.items()}))
        printer = host_c.test if is_test else host_c.integer
        code = printer(own, {key: value.name for key, value in uses.items()})
        return Value(code, known, uses=list(uses.values()))

    def conjuncts(self, text: str) -> list[Value]:
        """Tests that all hold just if it does. A `let` adds those of its own that come early."""
        match hostexpr.parse(text):
            case ast.BoolOp(op=ast.And(), values=parts):
                return [test for part in parts for test in self.conjuncts(ast.unparse(part))]
            case ast.Name(id=name) if self.bound[name].known == Known.AT_CALL:
                early = (own for own in self.bound[name].conjuncts if own.known != Known.AT_CALL)
                return [*early, self.read(text, is_test=True)]
        return [self.read(text, is_test=True)]

    def bind(self, name: str, text: str, spelled: str) -> Value:
        own = self.read(text)
        is_and = isinstance(hostexpr.parse(text), ast.BoolOp | ast.Name)
        conjuncts = self.conjuncts(text) if is_and else ()
        code = host_c.literal(own.number) if own.known == Known.NOW else own.name
        value = Value(spelled, own.known, code, own.number, [own], conjuncts=conjuncts)
        self.bound[name] = value
        return value

    def _use(self, value: Value) -> ast.expr:
        same = (key for key, own in self._found.items() if own.name == value.name)
        self._found[key := next(same, f"_{len(self._found)}")] = value
        return ast.Name(key, ast.Load())

    def _now(self, node: ast.expr) -> int | None:
        """The value of a part that has been visited, if it is known."""
        text = ast.unparse(node)
        uses = {key: self._found[key] for key in hostexpr.free_names(text)}
        if any(value.known != Known.NOW for value in uses.values()):
            return None
        return int(hostexpr.evaluate(text, {key: value.number for key, value in uses.items()}))

    def visit_IfExp(self, node: ast.IfExp) -> ast.expr:
        test, body, orelse = map(self.visit, (node.test, node.body, node.orelse))
        truth = self._now(test)
        return ast.IfExp(test, body, orelse) if truth is None else body if truth else orelse

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        is_and, kept = isinstance(node.op, ast.And), list[ast.expr]()
        for place, part in enumerate(map(self.visit, node.values), 1):
            value = self._now(part)
            if is_and and value == 0:
                return ast.Constant(0)
            is_passed = value is not None and bool(value) == is_and
            if is_passed and (place < len(node.values) or (kept and not is_and)):
                continue
            if not kept or ast.dump(part) != ast.dump(kept[-1]):
                kept.append(part)
            if value and not is_and:
                break
        return ast.BoolOp(node.op, kept) if kept[1:] else kept[0]

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        left, *others = map(self.visit, (node.left, *node.comparators))
        if len(others) == 1 and ast.dump(left) == ast.dump(others[0]):  # compilers warn of it
            return ast.Constant(isinstance(node.ops[0], ast.Eq | ast.LtE | ast.GtE))
        return ast.Compare(left, node.ops, others)

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return self._use(self.bound[node.id])

    def visit_Call(self, node: ast.Call) -> ast.expr:
        match node:
            case ast.Call(func=ast.Name(id=name), args=[ast.GeneratorExp() as generator]):
                return self.visit(self._unrolled(name, generator))  # type: ignore[no-any-return]
        return ast.Call(node.func, [self.visit(argument) for argument in node.args], [])

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        if (places := self._operands(node)) is not None:
            return self._use(Value(f"work.tensors[{places[0]}]", Known.AT_CALL))
        if self._is_blank(node):
            return self._use(number(0))
        return ast.Subscript(self.visit(node.value), self.visit(node.slice), ast.Load())

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        facts, fact = self.facts, node.attr
        match node.value:
            case ast.IfExp(test, body, orelse):
                either = (ast.Attribute(owner, fact, ast.Load()) for owner in (body, orelse))
                return self.visit_IfExp(ast.IfExp(test, *either))
            case ast.Name(id=group) if group in self.ranks and fact in ("rank", "vec"):
                # As the kernel has it, which may be with leading dimensions of length 1.
                vec = "16" if self.ranks[group] == 1 else f"gcd(16, {group}.inner)"
                text = vec if fact == "vec" else str(self.ranks[group])
                return self.visit(hostexpr.parse(text))  # type: ignore[no-any-return]
            case ast.Name(id=name) if fact in ("is_move", "is_plain"):
                port = facts.ports[name]
                whole = port.moved or port.stored
                view = facts.stage.views.get(whole)
                is_plain = bool(whole) and not (view and view.indexed)
                return self._use(number(is_plain if fact == "is_plain" else bool(port.moved)))
            case ast.Subscript(ast.Attribute(ast.Name(id=name), "given" | "handed" as kind), index):
                element = facts.types[name, kind][ast.literal_eval(index)]
                return self._use(facts.of_type(fact, element))
        if self._is_blank(node):
            return self._use(number(0))
        if (places := self._operands(node.value)) is not None:
            if value := facts.of_operands(fact, places):
                return self._use(value)
            if fact in facts.groups:
                along = ast.Attribute(self.visit(node.value), "along", ast.Load())
                return ast.Subscript(along, ast.Constant(facts.groups.index(fact)), ast.Load())
        return ast.Attribute(self.visit(node.value), fact, ast.Load())

    def _is_blank(self, node: ast.expr) -> bool:
        """Whether it is a fact of a port that has no operand."""
        while isinstance(node, ast.Attribute | ast.Subscript):
            node = node.value
        return self._operands(node) == []

    def _operands(self, node: ast.expr) -> list[int] | None:
        """Those that it may stand for, if it stands for one."""
        match node:
            case ast.Name(id=name) if name in self.facts.ports:
                return self.facts.candidates(self.facts.ports[name])
            case ast.Subscript(value=owner, slice=index) if (own := self._list(owner)) is not None:
                return [own[ast.literal_eval(index)]]
        return None

    def _list(self, node: ast.expr) -> list[int] | None:
        match node:
            case ast.Name(id="tensors"):
                return self.facts.places(self.facts.stage.tensors)
            case ast.Attribute(value=ast.Name(id=name), attr="tensors"):
                return self.facts.places(self.facts.ports[name].tensors)
        return None

    def _unrolled(self, function: str, generator: ast.GeneratorExp) -> ast.expr:
        (loop,) = generator.generators
        body, target = ast.unparse(generator.elt), ast.unparse(loop.target)
        if tests := " and ".join(f"({ast.unparse(test)})" for test in loop.ifs):
            body = f"({body}) if {tests} else {int(function == 'all')}"
        match loop.iter:
            case ast.Tuple(elts=elements) | ast.List(elts=elements):
                items = list(map(ast.unparse, elements))
            case ast.Attribute(value=ast.Name(id=name), attr="given" | "handed" as kind):
                items = [f"{name}.{kind}[{n}]" for n in range(len(self.facts.types[name, kind]))]
            case _:
                items = [f"tensors[{place}]" for place in self._list(loop.iter) or ()]
        joint, neutral, term = _FOLDS[function]
        terms = (term.format(re.sub(rf"(?<![\w.]){target}\b", item, body)) for item in items)
        return hostexpr.parse(joint.join([neutral, *terms]))
