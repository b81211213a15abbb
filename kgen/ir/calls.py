"""What a call in a formula means: a built-in, one of `functions`, or another spec, inlined."""

import ast
import itertools
from collections.abc import Mapping, Sequence
from typing import Any

from kgen import hostexpr
from kgen.dtypes import DTYPES, SPELLINGS
from kgen.errors import Location, SpecError, suggest
from kgen.ir import algorithms, code, loops, movement
from kgen.ir.builder import Builder, TypingError
from kgen.ir.bundles import size_of
from kgen.ir.inline import Arguments, inline
from kgen.ir.lists import Lists
from kgen.ir.lower import Expression, Lowering, as_number
from kgen.ir.primitives import CALLABLE, PRIMITIVES
from kgen.ir.scope import Absent, Meaning, Scope, Word
from kgen.ir.types import Type
from kgen.ir.uniform import host_text
from kgen.spec.library import Library
from kgen.spec.model import Formula, GraphNode

# The built-ins that are not primitives, by their number of arguments.
_SPECIAL = {
    **dict.fromkeys(("given", "size", "square", "reciprocal", "highest", "lowest"), 1),
    **dict.fromkeys(("real", "imag", "conj"), 1),
    **dict.fromkeys(("cast", "bitcast", "complex"), 2),
    **dict.fromkeys(("clamp", "clip"), 3),
}
_CONVERSIONS = {"float": "f32", "double": "f64", "half": "f16", "int": "i64"}


class Calls(Lowering):
    def __init__(self, builder: Builder, library: Library, constants: Mapping[str, Any]) -> None:
        super().__init__(builder)
        self.library = library
        self.constants = constants
        self.conditions: dict[str, None] = {}
        self.own_axes: set[str] = set()  # that the outermost spec has no name for
        self.sizes: dict[tuple[str, str], None] = {}  # an axis, and a size that it must have
        self.sized: dict[str, Location] = {}  # axes whose size the formula needs
        self.same_size: dict[tuple[Type, Type], None] = {}
        self.places: dict[int, Location] = {}  # as in `Program`
        self.lists = Lists(self)
        self.open_loops: list[str] = []  # the axis of each, or "" for one that is written out

    def loop(self, scope: Scope, formula: Formula, statement: ast.For) -> None:
        with self.at(formula.place(statement.iter)):
            loops.lower(self, scope, formula, statement)

    def known_value(self, index: int) -> object:
        if (value := self.builder.value(index)) is not None:
            return value
        text = host_text(self.builder.nodes, index)
        if text is None or not set(hostexpr.free_names(text)) <= set(self.constants):
            return None
        self.consulted.update(hostexpr.free_names(text))
        try:
            return hostexpr.evaluate(text, self.constants)
        except ValueError:
            return None

    def new_axis(self, scope: Scope, stem: str) -> str:
        outermost = (*scope.callers, scope.spec)[0]
        taken = {*outermost.named_axes, *self.own_axes, *(t.name for t in outermost.tensors)}
        taken.update(parameter.name for parameter in outermost.scalars + outermost.constants)
        numbered = (f"{stem}{number or ''}" for number in itertools.count())
        name = next(name for name in numbered if name not in taken)
        self.own_axes.add(name)
        return name

    def body(self, scope: Scope) -> None:
        """Run a spec's body, which leaves its results in `scope`."""
        spec = scope.spec
        if spec.compute is not None:
            self.run(scope, spec.compute, spec.compute.statements)
        elif spec.graph is not None:
            for node in spec.graph:
                self._graph_node(scope, node)
        else:
            code.apply_body(self, scope)
        for tensor in spec.with_role("update", "output"):
            if tensor.name not in scope.assigned:
                fix = f"assign it, as in {tensor.name} = ..."
                if tensor.role == "update":
                    fix += ", or declare it under inputs"
                cause = f"the {tensor.role} '{tensor.name}' is never assigned"
                raise SpecError(tensor.where, cause, fix)

    def _graph_node(self, scope: Scope, node: GraphNode) -> None:
        args = [(formula, formula.expression) for formula in node.inputs]
        options = {key: (formula, formula.expression) for key, formula in node.options.items()}
        if node.op.text in ("cast", "bitcast") and list(options) == ["dtype"]:
            args.append(options.pop("dtype"))
        with self.at(node.op.where):
            result = self._apply(scope, node.op.text, args, options, node.op.where, in_graph=True)
        self.assign(scope, [(output.text, output.where) for output in node.outputs], result)

    def call(self, scope: Scope, formula: Formula, node: ast.Call) -> Meaning:
        where = formula.place(node)
        options: dict[str, Expression] = {}
        for keyword in node.keywords:
            if keyword.arg is None or keyword.arg in options:
                fix = "pass each one once, as name=value"
                raise SpecError(formula.place(keyword), "this argument cannot be used", fix)
            options[keyword.arg] = formula, keyword.value
        args = [(formula, arg) for arg in node.args]
        match node.func:
            case ast.Name(id=name):
                return self._apply(scope, name, args, options, where)
            case ast.Attribute(value=subject, attr="at"):
                return movement.read_at(self, scope, (formula, subject), args, options, where)
            case ast.Attribute(value=subject, attr="put"):
                movement.put(self, scope, (formula, subject), args, options, where)
                return ()
            case ast.Attribute(attr=name):
                cause, fix = "a function has no module or object", f"write {name}(...), with no dot"
                raise SpecError(where, cause, fix)
        raise SpecError(where, "only a function's name can be called", "write exp(x), say")

    def _apply(
        self,
        scope: Scope,
        name: str,
        args: Sequence[Expression],
        options: Mapping[str, Expression],
        where: Location,
        in_graph: bool = False,
    ) -> Meaning:
        cause = f"unknown function '{name}'"
        if isinstance(word := scope.values.get(name), Word):
            cause = f"{name} is '{word.text}', which is not a function"
            name = word.text
        function = scope.spec.functions.get(name)
        if function is not None:
            named = [options[arg] for arg in function.args[len(args) :] if arg in options]
            others = {k: v for k, v in options.items() if k not in function.args[len(args) :]}
            _check_arity(name, len(function.args), [*args, *named], others, where)
            operands = [self.number(scope, *arg) for arg in (*args, *named)]
            return code.apply_function(self.builder, scope.spec.name, function, operands)
        if name in movement.REDUCTIONS:
            return movement.reduce(self, scope, name, args, options, where)
        if name in algorithms.SIGNATURES:
            return algorithms.lower(algorithms.Call(self, scope, name, args, options, where))
        if name in ("concat", "split"):
            return self.lists.lower(scope, name, args, options, where)
        if name in _SPECIAL or name in CALLABLE:
            arity = _SPECIAL.get(name) or PRIMITIVES[CALLABLE[name]].arity
            _check_arity(name, arity, args, options, where)
            return self._builtin(scope, name, args)
        callee = self.library.callee(name, scope.spec)
        if callee is not None:
            return inline(self, scope, callee, Arguments(args, options, where, in_graph))
        if name == scope.spec.name:
            raise SpecError(where, f"'{name}' calls itself", "write the formula out")
        if dtype := _CONVERSIONS.get(name) or SPELLINGS.get(name):
            raise SpecError(where, cause, f"to convert a value, write cast(x, {dtype})")
        known = {*_SPECIAL, *CALLABLE, *movement.REDUCTIONS, *algorithms.SIGNATURES}
        known |= set(scope.spec.functions) | self.library.callable_names(scope.spec)
        raise SpecError(where, cause, suggest(name, known, "'kgen list' shows the catalogue"))

    def _builtin(self, scope: Scope, name: str, args: Sequence[Expression]) -> Meaning:
        build = self.builder
        formula, first = args[0]
        match name:
            case "where" if all(arg[0] is formula for arg in args):
                return self.choose(scope, formula, *(node for _, node in args))
            case "given":
                optional = [tensor.name for tensor in scope.spec.tensors if tensor.optional]
                if not isinstance(first, ast.Name) or first.id not in optional:
                    fix = "declare the input with a question mark, as in T[n]?"
                    raise SpecError(formula.place(first), "given() takes an optional input", fix)
                return build.literal(not isinstance(scope.values[first.id], Absent))
            case "size":
                where = formula.place(first)
                return size_of(build, scope, scope.axis_named(first, where), where)
            case "highest" | "lowest":
                return self._limit(name, self.type_argument(scope, formula, first))
            case "cast":
                target = self.type_argument(scope, *args[1])
                return build.convert(self.number(scope, formula, first), target)
            case "bitcast":
                target = self.type_argument(scope, *args[1])
                return self._bitcast(
                    self.number(scope, formula, first), target, formula.place(first)
                )
        operands = [as_number(self.meaning(scope, f, n), f.place(n)) for f, n in args]
        match name, operands:
            case "square", [x]:
                return build.apply("mul", [x, x])
            case "reciprocal", [x]:
                return build.apply("divide", [build.literal(1), x])
            case "real" | "imag", [z]:
                return build.parts(z)[name == "imag"]
            case "conj", [z] if build.is_complex(z):
                real, imaginary = build.parts(z)
                return build.complex(real, build.apply("neg", [imaginary]))
            case "conj", [x]:
                return x
            case "complex", [real, imaginary]:
                build.need_real(operands, "complex()")
                return build.complex(real, imaginary)
            case "clamp" | "clip", [x, low, high]:
                return build.apply("minimum", [build.apply("maximum", [x, low]), high])
        return build.apply(CALLABLE[name], operands)

    def _limit(self, name: str, of: Type) -> int:
        domain = self.builder.domain
        if domain.kind(of) == "complex":
            raise TypingError(f"a complex type has no {name} value", "name a real type")
        result = domain.real([of]) if domain.kind(of) == "float" else of
        return self.builder.add(name, (), result, of)

    def _bitcast(self, value: int, target: Type, where: Location) -> int:
        source = self.builder.type(value)
        have, want = (
            {DTYPES[name].size for name in self.builder.domain.options(side)}
            for side in (source, target)
        )
        if not have & want:
            raise SpecError(
                where,
                f"bitcast needs types of one size, but this value has {min(have)} bytes "
                f"and the result {min(want)}",
                "cast the value first; arithmetic on narrow floats is done in f32",
            )
        if len(have | want) > 1:
            self.same_size[source, target] = None
        result = self.builder.add("bitcast", [value], target)
        self.places[result] = where
        return result


def _check_arity(
    name: str,
    arity: int,
    args: Sequence[Expression],
    options: Mapping[str, Expression],
    where: Location,
) -> None:
    for key, (formula, node) in options.items():
        fix = f"pass its {arity} argument(s) by position" if len(args) < arity else "remove it"
        raise SpecError(formula.place(node), f"'{name}' takes no '{key}'", fix)
    if len(args) != arity:
        cause = f"'{name}' takes {arity} argument(s), but is given {len(args)}"
        raise SpecError(where, cause, f"pass exactly {arity}")
