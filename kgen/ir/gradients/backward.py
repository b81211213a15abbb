"""The reverse sweep: hands each node's gradient to its rule, which gives shares to its arguments.

A gradient is a node in the same builder as the forward program, whose nodes keep their places. It
never has an axis that its node lacks, and is the same all along any that it lacks itself. It may
be of any float type, and stays as narrow as it was loaded until arithmetic widens it. That of a
complex value is the real part's plus i times the imaginary part's, as in PyTorch.
"""

import heapq
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cached_property

from kgen.errors import GradientError
from kgen.ir.builder import Builder
from kgen.ir.gradients.algebra import Algebra
from kgen.ir.primitives import STAIRS
from kgen.ir.program import PIECE, Join, Node, Program
from kgen.ir.sizes import Sizes
from kgen.signature import free_keyword
from kgen.spec.model import GROUP, Spec

# Takes the sweep, a node, and that node's whole gradient.
Rule = Callable[["Backward", int, int], None]

_GROUP_SIZE = f"size({GROUP})"
_OPAQUE = ("code", "loop")  # which have no value of their own


class Backward(Algebra):
    """`spec` is the one being derived, and `program` and `sizes` are its forward's."""

    def __init__(
        self,
        spec: Spec,
        program: Program,
        sizes: Sizes,
        rules: Mapping[str, Rule],
        wanted: Collection[str],
    ) -> None:
        super().__init__(Builder.after(program))
        self.spec, self.program = spec, program
        self.is_deterministic = bool(spec.derivation and spec.derivation.is_deterministic)
        self.names = dict(program.names)
        self.sizes = dict(sizes.steps)  # rules may add axes, and conditions
        self.conditions = dict.fromkeys(program.conditions)
        self.lists = dict(program.lists)  # to which the gradients of lists are added
        self.live = program.needed_by(program.stores.values())
        self._rules = rules
        self._shares: dict[int, list[int]] = {}
        self._waiting: list[int] = []  # a heap of the nodes that have shares, negated
        self._active: set[int] = set()
        for index, node in enumerate(program.nodes):
            if node.detail in wanted if node.op == "load" else self._follows(node):
                self._active.add(index)

    @cached_property
    def users(self) -> dict[int, list[int]]:
        """Of each node, in the forward program."""
        found: dict[int, list[int]] = {index: [] for index in self.live}
        for index in self.live:
            for arg in self.node(index).args:
                found[arg].append(index)
        return found

    def _is_continuous(self, index: int) -> bool:
        kinds = self.build.domain.kinds(self.node(index).type)
        return kinds <= {"float", "complex"} or self.build.kind(index) in ("float", "complex")

    def wants(self, index: int) -> bool:
        """Whether a forward node varies smoothly with an input whose gradient is wanted."""
        return index in self._active and self._is_continuous(index)

    def _follows(self, node: Node) -> bool:
        """Integers follow an input only from its bits, so that a bitcast back can be refused."""
        args = [arg for arg in node.args if arg in self._active]
        if not args or node.op in STAIRS:
            return False
        if node.op in (*_OPAQUE, "bitcast"):
            return True
        kinds = self.build.domain.kinds(node.type)
        if kinds == {"bool"}:
            return False
        smooth = [self.node(arg).op in _OPAQUE or self._is_continuous(arg) for arg in args]
        return any(smooth) if kinds & {"float", "complex"} else not all(smooth)

    def give(self, arg: int, share: int, along: Iterable[str] = ()) -> None:
        """Adds to the gradient of `arg`. The share stands at every position `along` those axes
        and its own, and is summed over the ones that `arg` lacks.
        """
        if not self.wants(arg):
            return
        if arg not in self._shares:
            heapq.heappush(self._waiting, -arg)
        extra = (self.axes(share) | set(along)) - self.axes(arg)
        if extra and PIECE in extra | self.axes(share):
            share = self._sum_of_list(arg, share, extra)
        else:
            share = self.sum(share, self.spec.in_order(extra))
        self._shares.setdefault(arg, []).append(share)

    def _sum_of_list(self, arg: int, share: int, axes: frozenset[str]) -> int:
        """No sum runs over pieces, so they are joined, and cut again if `arg` is a list."""
        is_list = PIECE in self.axes(share)
        met = [share] if is_list else [u for u in self.users[arg] if PIECE in self.axes(u)]
        while (node := self.node(met[0])).op not in ("load", "split"):
            met = [own for own in node.args if PIECE in self.axes(own)]
        join = node.detail if node.op == "split" else self.lists[node.detail]
        pieces = {PIECE, *filter(None, [join.own])}
        if is_list:
            share = self.rejoined("concat", join, share)
        if PIECE in axes:
            return self.sum(share, self.spec.in_order(axes - pieces | {join.joined}))
        return self.rejoined("split", join, self.sum(share, self.spec.in_order(axes)))

    def rejoined(self, op: str, join: Join, value: int) -> int:
        """A concat or a split, unless the value is the same all along what that would change."""
        pieces, joined = {PIECE, *filter(None, [join.own])}, {join.joined}
        old, new = (pieces, joined) if op == "concat" else (joined, pieces)
        if old.isdisjoint(axes := self.axes(value)):
            return value
        return self.build.varying(op, join, self.node(value).type, axes - old | new, [value])

    def size(self, axis: str) -> int:
        """Kernels are only told the sizes of named axes."""
        if axis == GROUP:
            known = (name for name, size in self.sizes.items() if size == _GROUP_SIZE)
            axis = next(known, None) or self.new_axis("others", _GROUP_SIZE)
        return super().size(axis)

    def take(self, index: int) -> int | None:
        """A node's gradient so far, which its rule then does not get. None stands for zero."""
        if not (shares := self._shares.pop(index, None)):
            return None
        total = self.total(shares)
        if name := self.program.names.get(index):
            self.name(self.unmasked(total)[1], f"grad_{name}")
        return total

    def sweep(self) -> dict[str, int]:
        """Runs the rules on what has been given, and returns the gradient of each tensor."""
        found = {}
        while self._waiting:
            node = self.node(index := -heapq.heappop(self._waiting))
            if (grad := self.take(index)) is None:
                continue
            if node.op == "load":
                found[node.detail] = grad
            else:
                self._rules[node.op](self, index, grad)
        return found

    def name(self, index: int, name: str) -> int:
        """Names a value in the CUDA, unless it has a name."""
        if self.node(index).args and index >= len(self.program.nodes):
            self.names.setdefault(index, name)
        return index

    def new_axis(self, stem: str, size: str) -> str:
        """An axis with a free name, and the size that a host expression gives."""
        axis = free_keyword(stem, {*self.spec.own_names, *self.sizes})
        self.sizes[axis] = size
        return axis

    def refusal(self, index: int, what: str, fix: str) -> GradientError:
        where = self.program.places.get(index, self.spec.where)
        return GradientError(where, f"{what} has no gradient", fix)
