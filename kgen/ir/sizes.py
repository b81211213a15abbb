"""How a call finds the size of every named axis, and what it must then check."""

import ast
import copy
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from kgen import hostexpr
from kgen.errors import SpecError, suggest
from kgen.spec.model import GROUP, Formula, Spec, Tensor, Value

_ALIASES = {"min": "minimum", "max": "maximum", "clip": "clamp", "rint": "round", "power": "pow"}
_PLAIN = (ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.IfExp, ast.Compare)
_FOREIGN_OPERATORS = (ast.MatMult, ast.Is, ast.IsNot, ast.In, ast.NotIn)


@dataclass(frozen=True)
class Sizes:
    steps: tuple[tuple[str, str], ...]  # an axis and its host expression, each after what it uses
    conditions: tuple[str, ...]


class _HostExpression(ast.NodeTransformer):
    """Checks an author's expression, and settles the words and `given`s that a form fixes."""

    def __init__(
        self, spec: Spec, formula: Formula, given: Collection[str], words: Mapping[str, Value]
    ) -> None:
        self.spec, self.formula, self.given, self.words = spec, formula, given, words
        parameters = spec.scalars + spec.constants
        self.numbers = [p.name for p in parameters if p.type not in ("word", "list[int]")]
        self.lists = [p.name for p in parameters if p.type == "list[int]"]

    def refuse(self, node: ast.expr, cause: str, fix: str) -> SpecError:
        return SpecError(self.formula.place(node), cause, fix)

    def generic_visit(self, node: ast.AST) -> ast.AST:
        operators = [getattr(node, "op", None), *getattr(node, "ops", ())]
        plain = isinstance(node, _PLAIN) and not any(
            isinstance(operator, _FOREIGN_OPERATORS) for operator in operators
        )
        if isinstance(node, ast.expr) and not plain:
            fix = "use numbers, scalars, constants, size() and arithmetic"
            raise self.refuse(node, "this cannot be worked out before the kernel runs", fix)
        return super().generic_visit(node)

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        if isinstance(node.value, int) and node.value >= 2**63:
            raise self.refuse(node, "this integer does not fit in 64 bits", "write it as a float")
        return node if isinstance(node.value, int | float) else self.generic_visit(node)

    def visit_Name(self, node: ast.Name) -> ast.AST:
        if node.id in self.numbers or node.id in hostexpr.CONSTANTS:
            return node
        if node.id in ("true", "false"):
            return ast.Constant(node.id == "true")
        fix = suggest(node.id, self.numbers, "only scalars, constants and size() are known here")
        if node.id in self.spec.named_axes:
            fix = f"write size({node.id})"
        if node.id in self.lists:
            raise self.refuse(node, f"'{node.id}' is a list of integers", f"write sum({node.id})")
        raise self.refuse(node, f"'{node.id}' is not a scalar or a numeric constant", fix)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.op, ast.Not) and isinstance(node.operand, ast.Constant):
            return ast.Constant(not node.operand.value)
        return node

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        """Drops what a word has settled, so that a failed condition reads as the user's."""
        self.generic_visit(node)
        while len(node.values) > 1 and isinstance(first := node.values[0], ast.Constant):
            if bool(first.value) == isinstance(node.op, ast.Or):
                return first
            del node.values[0]
        return node if len(node.values) > 1 else node.values[0]

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        sides = [node.left, *node.comparators]
        if len(sides) == 2 and any(getattr(side, "id", None) in self.words for side in sides):
            left, right = (
                self.words.get(side.id, side.id)
                if isinstance(side, ast.Name)
                else getattr(side, "value", None)
                for side in sides
            )
            if isinstance(node.ops[0], ast.Eq | ast.NotEq):
                return ast.Constant((left == right) == isinstance(node.ops[0], ast.Eq))
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        name = ast.unparse(node.func)[:40]
        subject = ast.unparse(node.args[0])[:40] if len(node.args) == 1 else ""
        if name == "sum":
            if subject not in self.lists or node.keywords:
                cause = "here sum() takes one list[int] scalar"
                raise self.refuse(node, cause, suggest(subject, self.lists, "declare one"))
            return node
        if name in ("size", "given") and not node.keywords:
            optional = [tensor.name for tensor in self.spec.tensors if tensor.optional]
            known = self.spec.named_axes if name == "size" else optional
            if subject not in known:
                cause = f"{name}() takes {'an axis' if name == 'size' else 'an optional input'}"
                raise self.refuse(node, cause, suggest(subject, known, "check the declarations"))
            return node if name == "size" else ast.Constant(subject in self.given)
        if name == "cast" and len(node.args) == 2 and ast.unparse(node.args[1]) in ("i32", "i64"):
            name, node.args = "trunc", node.args[:1]
        name = _ALIASES.get(name, name)
        if name not in hostexpr.FUNCTIONS:
            fix = suggest(name, hostexpr.FUNCTIONS, f"use {', '.join(hostexpr.FUNCTIONS)}")
            raise self.refuse(node, f"'{name}' cannot be used before the kernel runs", fix)
        if len(node.args) != (arity := hostexpr.FUNCTIONS[name][1]) or node.keywords:
            raise self.refuse(node, f"'{name}' takes {arity} argument(s)", "pass them by position")
        return ast.Call(ast.Name(name, ast.Load()), [self.visit(arg) for arg in node.args], [])


def host_expression(
    spec: Spec, formula: Formula, given: Collection[str], words: Mapping[str, Value]
) -> str:
    checked = _HostExpression(spec, formula, given, words).visit(copy.deepcopy(formula.expression))
    return ast.unparse(checked)


def dim_index(tensor: Tensor, position: int) -> int:
    """The array dimension of a declared one: counted from the end if it follows the `...`."""
    follows_group = (GROUP,) in tensor.dims[:position]
    return position - len(tensor.dims) if follows_group else position


def solve_sizes(
    spec: Spec,
    given: Collection[str],
    words: Mapping[str, Value],
    implied: Collection[tuple[str, str]] = (),
) -> Sizes:
    """`implied` are the sizes that the formula and its callees give to axes."""
    passed = [t for t in spec.with_role("input", "update") if not t.optional or t.name in given]
    stated = {axis: host_expression(spec, f, given, words) for axis, f in spec.axes.items()}
    whole, quotients = [], []
    for tensor in passed:
        for position, dim in enumerate(tensor.dims):
            length = f"dim({tensor.name}, {dim_index(tensor, position)})"
            if len(dim) > 1:
                for axis in dim:
                    others = " // ".join(f"size({other})" for other in dim if other != axis)
                    quotients.append((axis, f"{length} // {others}"))
            elif dim != (GROUP,):
                whole.append((dim[0], length))

    steps: dict[str, str] = {}
    candidates = [*whole, *stated.items(), *quotients, *implied]
    while found := next((c for c in candidates if c[0] not in steps and _ready(c[1], steps)), None):
        steps[found[0]] = found[1]

    claims = [*stated.items(), *(claim for claim in implied if _ready(claim[1], steps))]
    conditions = [f"size({a}) == ({text})" for a, text in claims if steps.get(a) != text]
    for formula in spec.require:
        conditions.append(host_expression(spec, formula, given, words))
        names = {node.id for node in ast.walk(formula.expression) if isinstance(node, ast.Name)}
        chosen = ", ".join(f"{name} is '{words[name]}'" for name in words if name in names)
        if conditions[-1] == "False" and chosen and "given" not in names:
            cause = f"'{spec.name}' requires this, but {chosen}"
            raise SpecError(formula.where, cause, "choose a word that it allows")
    for tensor in (*passed, *spec.with_role("output")):
        for axis in tensor.axes:
            if axis != GROUP and axis not in steps:
                where = spec.axes[axis].where if axis in stated else tensor.where
                cause = f"nothing gives the size of the axis '{axis}'"
                fix = f"give it under axes, as in {axis}: 128, from sizes that are known"
                raise SpecError(where, cause, fix)
    for formula in (*spec.axes.values(), *spec.require):
        if not _ready(host_expression(spec, formula, given, words), steps):
            fix = "use only axes that a required input has, or that axes gives without a circle"
            raise SpecError(formula.where, "this uses a size that nothing gives", fix)
    tidy = (ast.unparse(hostexpr.parse(text)) for text in conditions if text != "True")
    return Sizes(tuple(steps.items()), tuple(tidy))


def _ready(text: str, steps: Mapping[str, str]) -> bool:
    known = {hostexpr.size_key(axis) for axis in (*steps, GROUP)}
    return all(key in known or not key.startswith("size ") for key in hostexpr.free_names(text))
