"""What a mask can be over a whole tile of queries and keys, whatever its formula.

The formula is cut into *terms*, each the largest part that ignores either the keys or the queries.
A kernel finds each term's least and greatest value over a tile, so a term may be anything: a
position, a length in memory, a document's number. What joins the terms is redone on those spans.
"""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from kgen.dtypes import DTYPES
from kgen.ir.program import Program
from kgen.ir.types import Type
from kgen.ir.uniform import host_text

# These never round or wrap.
_EXACT = {"lt", "le", "gt", "ge", "eq", "ne", "and", "or", "not", "where", "minimum", "maximum"}
_ON_INTEGERS = {"add", "sub", "mul", "neg", "abs", "floor_divide", "remainder"}
_MOST_STEPS = 64
_MOST_TERMS = 16
_EXACT_IN_F32 = 2**24
_LARGEST_KNOWN = 2**53  # of integers in a span


@dataclass(frozen=True)
class Step:
    """`op` is a primitive, or one of these with its `detail`: query and key (a term's number),
    literal (a number), unknown (whether it is a bool), or within (the least and greatest
    values that do not wrap in the one argument's type).
    """

    op: str
    args: tuple[int, ...] = ()
    detail: Any = None


@dataclass(frozen=True)
class MaskBounds:
    query_terms: tuple[int, ...]  # nodes of the program
    key_terms: tuple[int, ...]
    steps: tuple[Step, ...]  # arguments first; the last is the mask

    @property
    def is_partly_unknown(self) -> bool:
        return any(step.op == "unknown" for step in self.steps)

    @property
    def shared(self) -> list[int]:
        """The steps that take some work, and are used more than once."""
        uses = Counter(arg for step in self.steps for arg in step.args)
        return [place for place, step in enumerate(self.steps) if step.args and uses[place] > 1]


def mask_bounds(
    program: Program,
    mask: int,
    queries: Collection[str],
    keys: Collection[str],
    given: Collection[int],
) -> MaskBounds:
    """`given` are the nodes that only the kernel can supply, and so no term may use."""
    return _Cut(program, queries, keys, given, mask).bounds()


def always_open(program: Program, mask: int, depth: int = 8) -> str:
    """A host expression that holds only if the mask is true everywhere."""
    node = program.nodes[mask]
    if node.uniform:
        return host_text(program.nodes, mask) or "False"
    if node.op not in ("and", "or") or depth == 0:
        return "False"
    sides = [always_open(program, arg, depth - 1) for arg in node.args]
    known = [f"({side})" for side in sides if side != "False"]
    is_possible = len(known) == len(sides) if node.op == "and" else known
    return f" {node.op} ".join(known) if is_possible else "False"


class _Cut:
    def __init__(
        self,
        program: Program,
        queries: Collection[str],
        keys: Collection[str],
        given: Collection[int],
        mask: int,
    ) -> None:
        self._program, self._mask = program, mask
        self._ignores = {"query": keys, "key": queries}
        self._terms: dict[str, list[int]] = {"query": [], "key": []}
        self._steps: list[Step] = []
        self._places: dict[int, int] = {}
        self._late = set(given)
        for index in program.needed_by([mask]):
            if self._late.intersection(program.nodes[index].args):
                self._late.add(index)

    def bounds(self) -> MaskBounds:
        self._place(self._mask)
        query_terms, key_terms = (tuple(terms) for terms in self._terms.values())
        return MaskBounds(query_terms, key_terms, tuple(self._steps))

    def _place(self, index: int) -> int:
        if index not in self._places:
            self._places[index] = -1  # counted before its arguments, which bounds the recursion
            self._places[index] = self._add(self._step(index))
        return self._places[index]

    def _add(self, step: Step) -> int:
        self._steps.append(step)
        return len(self._steps) - 1

    def _step(self, index: int) -> Step:
        node = self._program.nodes[index]
        kinds = self._program.domain.kinds(node.type)
        unknown = Step("unknown", detail=kinds == {"bool"})
        if node.op == "literal" and "float" not in kinds:
            is_known = abs(node.detail) < _LARGEST_KNOWN
            return Step("literal", detail=int(node.detail)) if is_known else unknown
        if len(self._places) > _MOST_STEPS or not kinds <= {"bool", "int", "float"}:
            return unknown
        for side, terms in self._terms.items():
            if index not in self._late and node.axes.isdisjoint(self._ignores[side]):
                if len(terms) == _MOST_TERMS:
                    return unknown
                terms.append(index)
                return Step(side, detail=len(terms) - 1)
        if node.op in _EXACT:
            return Step(node.op, tuple(map(self._place, node.args)))
        if node.op in _ON_INTEGERS and kinds == {"int"}:
            exact = Step(node.op, tuple(map(self._place, node.args)))
            limits = self._limits(node.type)
            is_wide = limits == (-_LARGEST_KNOWN, _LARGEST_KNOWN)
            return exact if is_wide else Step("within", (self._add(exact),), limits)
        if node.op == "convert" and kinds == {"int"} and self._is_whole(node.args[0]):
            return Step("within", (self._place(node.args[0]),), self._limits(node.type))
        if node.op == "convert" and self._is_widened(index):
            return Step("within", (self._place(node.args[0]),), (-_EXACT_IN_F32, _EXACT_IN_F32))
        if node.op == "shift_right" and (count := self._literal(node.args[1])) in range(53):
            divisor = self._add(Step("literal", detail=2**count))
            return Step("floor_divide", (self._place(node.args[0]), divisor))
        return unknown

    def _literal(self, index: int) -> Any:
        node = self._program.nodes[index]
        return node.detail if node.op == "literal" else None

    def _is_widened(self, index: int) -> bool:
        """Whether an integer becomes a float that arithmetic is done in."""
        node = self._program.nodes[index]
        is_real = self._program.domain.options(node.type) <= {"f32", "f64"}
        return is_real and self._is_whole(node.args[0])

    def _is_whole(self, index: int) -> bool:
        return self._program.domain.kinds(self._program.nodes[index].type) <= {"bool", "int"}

    def _limits(self, type_: Type) -> tuple[int, int]:
        bounds = [DTYPES[name].bounds for name in self._program.domain.options(type_)]
        lows, highs = zip(*bounds, strict=True)
        return max(-_LARGEST_KNOWN, *lows), min(_LARGEST_KNOWN, *highs)
