"""Names a call's workspaces, and says why each is needed."""

import itertools
from collections.abc import Collection, Sequence
from dataclasses import replace

from kgen.ir.program import ALGORITHMS, Program
from kgen.manifest import Workspace
from kgen.schedule.access import Buffer
from kgen.spec.model import Spec

_NOUNS = {
    "dot": "a product",
    "attend": "attention",
    "transform": "a transform",
    "loop": "a loop",
    "crossed": "reductions over different axes",
}


class Workspaces:
    def __init__(self, spec: Spec, program: Program) -> None:
        self._spec, self._program = spec, program
        self._tensors = {tensor.name for tensor in spec.tensors}
        self.taken = set(spec.own_names)
        self.described: list[Workspace] = []

    def add(self, index: int, name: str = "", reason: str = "", axes: Sequence[str] = ()) -> Buffer:
        """For a node's value. What is left out follows from the node."""
        node = self._program.nodes[index]
        noun = node.detail.kind if node.op in ("reduce", "scan") else "staged"
        noun = node.op if node.op in (*ALGORITHMS, "topk") else noun
        name = stem = name or self._program.names.get(index) or f"{noun}_values"
        if name in self._tensors:
            name = stem = f"{stem}_work"
        numbered = (f"{stem}{number}" for number in itertools.count(2))
        while name in self.taken:
            name = next(numbered)
        self.taken.add(name)
        type_ = replace(node.type, weak=False)
        axes = tuple(axes or self.ordered(node.axes))
        rule = (type_.rule, *type_.members)
        self.described.append(Workspace(name, rule, axes, reason or self._reason(index)))
        return Buffer(name, type_, axes)

    def ordered(self, axes: Collection[str]) -> tuple[str, ...]:
        return self._spec.in_order(axes)

    def _reason(self, index: int) -> str:
        node = self._program.nodes[index]
        if node.op in ("reduce", "scan", "topk"):
            noun = (
                "top-k" if node.op == "topk" else "scan" if node.op == "scan" else node.detail.kind
            )
            return (
                f"the {noun} over {', '.join(node.detail.axes)} is used by a kernel that works"
                " along other axes, or through .at"
            )
        if node.op == "put":
            return "it is read after a put, which any thread may have made"
        if node.op in ("concat", "split"):
            return f"its {node.op} is used by a kernel that does not go piece by piece"
        return "it is read through .at, and would be costly or unsafe to work out at each read"

    def after_algorithm(self, op: str) -> str:
        """The reason for a value that an algorithm's stage leaves to others."""
        return f"only pointwise work over the same axes is fused after {_NOUNS[op]}"
