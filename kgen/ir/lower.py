"""Turns the statements and expressions of a formula into nodes."""

import ast
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from kgen import limits
from kgen.errors import Location, SpecError, suggest
from kgen.hostexpr import CONSTANTS
from kgen.ir.builder import Builder, TypingError
from kgen.ir.bundles import position_along
from kgen.ir.scope import Absent, Integers, Meaning, Scope, Word
from kgen.ir.types import BOOL, Type
from kgen.spec.model import Formula

OPERATORS: dict[type[ast.AST], str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "divide",
    ast.FloorDiv: "floor_divide",
    ast.Mod: "remainder",
    ast.Pow: "pow",
    ast.BitAnd: "bit_and",
    ast.BitOr: "bit_or",
    ast.BitXor: "bit_xor",
    ast.LShift: "shift_left",
    ast.RShift: "shift_right",
    ast.USub: "neg",
    ast.Invert: "invert",
    ast.Not: "not",
    ast.And: "and",
    ast.Or: "or",
    ast.Lt: "lt",
    ast.LtE: "le",
    ast.Gt: "gt",
    ast.GtE: "ge",
    ast.Eq: "eq",
    ast.NotEq: "ne",
}
_FIXES: dict[type[ast.AST], str] = {
    ast.If: "write where(condition, a, b), or a if condition else b",
    ast.Subscript: "leave the index out, since axes line up by name; or write x.at(n=position)",
    ast.List: "a list must be an argument: declare a list[T[..., n]] or a list[int]",
    ast.Attribute: "call functions by their bare names, as in exp(x)",
    ast.Return: "assign to an output instead",
    ast.Import: "the maths functions need no import",
    ast.FunctionDef: "write another spec, which can be called by its name",
}
Expression = tuple[Formula, ast.expr]
_TRUTH = {"true": True, "false": False}


class Lowering:
    """The part of lowering that knows Python's syntax; `Calls` adds what a call means."""

    def __init__(self, builder: Builder) -> None:
        self.builder = builder
        self.names: dict[int, tuple[int, str]] = {}  # how deep in calls it was named, and as what
        self.hints: dict[int, str] = {}
        self.consulted: set[str] = set()  # numeric constants whose values shaped the program
        self._work = 0

    def call(self, scope: Scope, formula: Formula, node: ast.Call) -> Meaning:
        raise NotImplementedError

    def loop(self, scope: Scope, formula: Formula, statement: ast.For) -> None:
        raise NotImplementedError

    def known_value(self, index: int) -> object:
        """The value of a node made of literals and constants; None for any other."""
        raise NotImplementedError

    @contextmanager
    def at(self, where: Location) -> Iterator[None]:
        try:
            yield
        except TypingError as error:
            raise SpecError(where, error.cause, error.fix) from None

    def count(self, formula: Formula, node: ast.expr | ast.stmt, amount: int = 1) -> None:
        self._work += amount
        if self._work > limits.INLINED_OPERATIONS:
            raise SpecError(
                formula.place(node),
                f"with calls and loops written out, the formula has more than "
                f"{limits.INLINED_OPERATIONS:,} operations",
                "split it into several ops",
            )

    def run(self, scope: Scope, formula: Formula, statements: Sequence[ast.stmt]) -> None:
        for statement in statements:
            self.count(formula, statement)
            match statement:
                case ast.Assign(targets=targets, value=value):
                    meaning = self.meaning(scope, formula, value)
                    for target in targets:
                        self._assign_target(scope, formula, target, meaning)
                case ast.AugAssign(target=ast.Name() as target, op=op, value=value):
                    combined = ast.copy_location(ast.BinOp(target, op, value), statement)
                    meaning = self.meaning(scope, formula, combined)
                    self._assign_target(scope, formula, target, meaning)
                case ast.For():
                    self.loop(scope, formula, statement)
                case ast.Expr(value=ast.Call(func=ast.Attribute(attr="put")) as value):
                    self.meaning(scope, formula, value)
                case ast.Expr(value=value):
                    self.meaning(scope, formula, value)
                    raise SpecError(
                        formula.place(statement), "this value is not used", "assign it: y = ..."
                    )
                case _:
                    raise _not_in_language(formula, statement, "write assignments, as in y = x + 1")

    def _assign_target(
        self, scope: Scope, formula: Formula, target: ast.expr, meaning: Meaning
    ) -> None:
        parts = target.elts if isinstance(target, ast.Tuple) else [target]
        names = []
        for part in parts:
            if not isinstance(part, ast.Name):
                raise _not_in_language(formula, part, "assign to a plain name")
            names.append((part.id, formula.place(part)))
        self.assign(scope, names, meaning)

    def assign(self, scope: Scope, names: Sequence[tuple[str, Location]], meaning: Meaning) -> None:
        values = meaning if isinstance(meaning, tuple) else (meaning,)
        if not values:
            raise SpecError(names[0][1], ".put has no value", "write it on a line of its own")
        if len(values) != len(names):
            raise SpecError(
                names[0][1],
                f"{len(values)} value(s) are assigned to {len(names)} name(s)",
                "give each value one name, and _ to those not needed",
            )
        for (name, where), value in zip(names, values, strict=True):
            if name in scope.spec.named_axes:
                raise SpecError(where, f"'{name}' is an axis", "give the value another name")
            if name != "_":
                scope.values[name] = value
                scope.assigned[name] = where
                if isinstance(value, int):
                    self.name(scope, value, name)

    def name(self, scope: Scope, index: int, name: str) -> None:
        """Keep the outermost spec's name for a node; a callee's names carry its own."""
        depth = len(scope.callers)
        if depth:
            outputs = [tensor.name for tensor in scope.spec.with_role("output")]
            name = scope.spec.name if outputs == [name] else f"{scope.spec.name}_{name}"
        if index not in self.names or depth < self.names[index][0]:
            self.names[index] = depth, name

    def number(self, scope: Scope, formula: Formula, node: ast.expr) -> int:
        meaning = self.meaning(scope, formula, node)
        return meaning if isinstance(meaning, int) else as_number(meaning, formula.place(node))

    def meaning(self, scope: Scope, formula: Formula, node: ast.expr) -> Meaning:
        self.count(formula, node)
        try:
            return self._meaning(scope, formula, node)
        except TypingError as error:
            raise SpecError(formula.place(node), error.cause, error.fix) from None

    def _meaning(self, scope: Scope, formula: Formula, node: ast.expr) -> Meaning:
        build = self.builder
        match node:
            case ast.Constant(value=bool() | int() | float() as value):
                return build.literal(value)
            case ast.Constant(value=str(text)):
                return Word(text)
            case ast.Constant(value=complex(imag=imaginary)):
                return build.complex(build.literal(0.0), build.literal(imaginary))
            case ast.Name():
                return self._lookup(scope, formula, node)
            case ast.UnaryOp(op=ast.UAdd(), operand=operand):
                return self.number(scope, formula, operand)
            case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int(magnitude))):
                return build.literal(-magnitude)
            case ast.UnaryOp(op=unary, operand=operand):
                return build.apply(OPERATORS[type(unary)], [self.number(scope, formula, operand)])
            case ast.BinOp(left=left, op=binary, right=right) if type(binary) in OPERATORS:
                operands = [self.number(scope, formula, side) for side in (left, right)]
                return build.apply(OPERATORS[type(binary)], operands)
            case ast.BoolOp(op=logic, values=values):
                result = build.literal(isinstance(logic, ast.And))
                for operand in values:
                    if build.value(result) is isinstance(logic, ast.Or):
                        break  # decided, so the rest may name an absent input
                    operands = [result, self.number(scope, formula, operand)]
                    result = build.apply(OPERATORS[type(logic)], operands)
                return result
            case ast.Compare(ops=ops) if all(type(op) in OPERATORS for op in ops):
                return self._comparison(scope, formula, node)
            case ast.IfExp(test=test, body=body, orelse=orelse):
                return self.choose(scope, formula, test, body, orelse)
            case ast.Tuple(elts=items):
                return tuple(self.number(scope, formula, item) for item in items)
            case ast.Call():
                return self.call(scope, formula, node)
        raise _not_in_language(formula, node, "use arithmetic, comparisons and function calls")

    def _lookup(self, scope: Scope, formula: Formula, node: ast.Name) -> Meaning:
        name = node.id
        if name in scope.values:
            return scope.values[name]
        where = formula.place(node)
        if name in scope.spec.named_axes:
            return position_along(self.builder, scope, name, where)
        if name in CONSTANTS or name in _TRUTH:
            return self.builder.literal({**CONSTANTS, **_TRUTH}[name])
        if any(tensor.name == name for tensor in scope.spec.tensors):
            raise SpecError(
                where,
                f"the output '{name}' is read before it is assigned",
                "assign it first, or declare it under updates to read its old value",
            )
        known = [*scope.values, *scope.spec.named_axes]
        fix = suggest(name, known, "declare it under inputs or scalars, or assign it first")
        raise SpecError(where, f"unknown name '{name}'", fix)

    def word_or_meaning(self, scope: Scope, formula: Formula, node: ast.expr) -> Meaning:
        """Where a word is expected, a name that means nothing else is that word."""
        if isinstance(node, ast.Name) and node.id not in scope.values:
            return Word(node.id)
        return self.meaning(scope, formula, node)

    def _comparison(self, scope: Scope, formula: Formula, node: ast.Compare) -> int:
        sides = [node.left, *node.comparators]
        result = self.builder.literal(True)
        if any(isinstance(s, ast.Name) and isinstance(scope.values.get(s.id), Word) for s in sides):
            match [self.word_or_meaning(scope, formula, side) for side in sides], node.ops:
                case [Word(text=left), Word(text=right)], [ast.Eq() | ast.NotEq() as op]:
                    return self.builder.literal((left == right) == isinstance(op, ast.Eq))
            raise SpecError(
                formula.place(node), "a word is compared with another word", "use == or != on two"
            )
        operands = [self.number(scope, formula, side) for side in sides]
        for position, comparison in enumerate(node.ops):
            holds = self.builder.apply(OPERATORS[type(comparison)], operands[position:][:2])
            result = self.builder.apply("and", [result, holds])
        return result

    def choose(
        self, scope: Scope, formula: Formula, test: ast.expr, yes: ast.expr, no: ast.expr
    ) -> Meaning:
        condition = self.builder.convert(self.number(scope, formula, test), BOOL)
        if (decided := self.builder.value(condition)) is not None:
            return self.meaning(scope, formula, yes if decided else no)
        branches = [self.number(scope, formula, branch) for branch in (yes, no)]
        return self.builder.apply("where", [condition, *branches])

    def type_argument(self, scope: Scope, formula: Formula, node: ast.expr) -> Type:
        name = node.id if isinstance(node, ast.Name) else ast.unparse(node)[:40]
        if isinstance(word := scope.values.get(name), Word):
            name = word.text
        where = formula.place(node)
        if scope.find_type(name) is None and name not in scope.spec.dtypes:
            known = [*scope.spec.dtypes, "f16", "bf16", "f32", "f64", "i32", "i64"]
            fix = suggest(name, known, "name a dtype such as f32, or a variable under dtypes")
            raise SpecError(where, f"'{name}' is not a type", fix)
        return scope.declared_type(name, where)


def place_of(expression: Expression) -> Location:
    return expression[0].place(expression[1])


def as_number(meaning: Meaning, where: Location) -> int:
    match meaning:
        case Absent(name=name):
            fix = f"write {name} if given({name}) else 0"
            raise SpecError(where, f"'{name}' is optional, and is used when it is not given", fix)
        case Word(text=text):
            raise SpecError(where, f"'{text}' is a word, not a number", "call it, or compare it")
        case Integers(name=name):
            fix = f"pass it to split as sizes=, or write sum({name}) under axes or require"
            raise SpecError(where, f"'{name}' is a list of integers, not a number", fix)
        case tuple():
            cause = f"this gives {len(meaning)} values where one is needed"
            raise SpecError(where, cause, "assign them first: a, b = ...")
    return meaning


def _not_in_language(formula: Formula, node: ast.expr | ast.stmt, fix: str) -> SpecError:
    text = ast.unparse(node).split("\n")[0]
    shown = text if len(text) < 40 else text[:37] + "..."
    return SpecError(
        formula.place(node), f"'{shown}' is not part of the language", _FIXES.get(type(node), fix)
    )
