"""The reverse sweep: hands each node's gradient to its rule, which gives shares to its arguments.

A gradient is a node in the same builder as the forward program, whose nodes keep their places. It
never has an axis that its node lacks, and is the same all along any that it lacks itself. It may
be of any float type, and stays as narrow as it was loaded until arithmetic widens it. That of a
complex value is the real part's plus i times the imaginary part's, as in PyTorch.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from functools import reduce

from kgen.errors import SpecError
from kgen.ir.builder import Builder
from kgen.ir.gradients.algebra import Algebra
from kgen.ir.program import Node, Program
from kgen.spec.model import Spec

# Takes the sweep, a node, and that node's whole gradient.
Rule = Callable[["Backward", int, int], None]

_STEPS = ("floor", "ceil", "trunc", "rint", "sign", "floor_divide")


class Backward(Algebra):
    def __init__(
        self,
        spec: Spec,
        program: Program,
        build: Builder,
        rules: Mapping[str, Rule],
        wanted: Collection[str],
    ) -> None:
        super().__init__(build)
        self.spec, self.program = spec, program
        self.names = dict(program.names)
        self.hints = dict(program.hints)
        self.sizes: dict[str, str] = {}  # a host expression for each axis that a rule makes
        self.conditions: dict[str, None] = {}
        self.lists = dict(program.lists)
        self.piece_sizes = dict(program.piece_sizes)
        self._rules = rules
        self._shares: dict[int, list[int]] = {}
        self._active: set[int] = set()
        for index, node in enumerate(program.nodes):
            if node.detail in wanted if node.op == "load" else self._follows(node):
                self._active.add(index)

    def node(self, index: int) -> Node:
        return self.build.nodes[index]

    def is_continuous(self, index: int) -> bool:
        domain, type_ = self.build.domain, self.node(index).type
        return domain.kinds(type_) <= {"float", "complex"} or (
            domain.kind(type_) in ("float", "complex")
        )

    def wants(self, index: int) -> bool:
        """Whether a forward node varies smoothly with an input whose gradient is wanted."""
        return index in self._active and self.is_continuous(index)

    def _follows(self, node: Node) -> bool:
        """Integers follow an input only from its bits, so that a bitcast back can be refused."""
        args = [arg for arg in node.args if arg in self._active]
        if not args or node.op in _STEPS:
            return False
        if node.op in ("code", "loop", "bitcast"):
            return True
        kind = self.build.domain.kinds(node.type)
        if kind == {"bool"}:
            return False
        smooth = [self.node(a).op in ("code", "loop") or self.is_continuous(a) for a in args]
        return any(smooth) if kind & {"float", "complex"} else not all(smooth)

    def give(self, arg: int, share: int, along: Iterable[str]) -> None:
        """Adds to the gradient of `arg`. The share stands at every position `along` those axes
        and its own, and is summed over the ones that `arg` lacks.
        """
        if self.wants(arg):
            extra = (self.axes(share) | set(along)) - self.axes(arg)
            self._shares.setdefault(arg, []).append(self.sum(share, self.in_order(extra)))

    def take(self, index: int) -> int | None:
        """A node's whole gradient, which its rule then does not get. None stands for zero."""
        shares = self._shares.pop(index, None)
        if not shares:
            return None
        total = reduce(self.add, shares)
        if name := self.program.names.get(index):
            self.name(total, f"grad_{name}")
        return total

    def sweep(self, stops: Collection[int] = ()) -> dict[int, int]:
        """Runs the rules on what has been given. Returns the gradients of loads and `stops`."""
        found = {}
        while self._shares:
            index = max(self._shares)
            node, grad = self.node(index), self.take(index)
            assert grad is not None
            if node.op == "load" or index in stops:
                found[index] = grad
            elif node.op in self._rules:
                self._rules[node.op](self, index, grad)
            else:
                raise self.refusal(index, f"{node.op}()", "write it with other functions")
        return found

    def through(self, root: int, grad: int, stops: Collection[int]) -> dict[int, int]:
        """A sweep apart, from `root` down to `stops` and loads. The caller gives on the results."""
        waiting, self._shares = self._shares, {}
        self.give(root, grad, self.axes(root))
        found = self.sweep(stops)
        self._shares = waiting
        return found

    def in_order(self, axes: Collection[str]) -> tuple[str, ...]:
        """As the tensor that has the most of them declares them, so the last varies fastest."""
        tensors = sorted(self.spec.tensors, key=lambda tensor: -len(set(axes) & set(tensor.axes)))
        declared = (axis for tensor in tensors for axis in tensor.axes)
        return tuple(axis for axis in dict.fromkeys([*declared, *sorted(axes)]) if axis in axes)

    def name(self, index: int, name: str) -> int:
        """Names a value in the CUDA, unless it has a name."""
        if self.node(index).args:
            self.names.setdefault(index, name)
        return index

    def new_axis(self, stem: str, size: str) -> str:
        """An axis with a free name, and the size that a host expression gives."""
        spec = self.spec
        taken = {*spec.named_axes, *self.sizes, *(a for n in self.build.nodes for a in n.axes)}
        taken.update(t.name for t in spec.tensors)
        taken.update(p.name for p in spec.scalars + spec.constants)
        while stem in taken:
            stem += "_"
        self.sizes[stem] = size
        return stem

    def refusal(self, index: int, what: str, fix: str) -> SpecError:
        """The error for a node that has no gradient."""
        where = self.program.places.get(index, self.spec.where)
        return SpecError(where, f"{what} has no gradient", fix)
