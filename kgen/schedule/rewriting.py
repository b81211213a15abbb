"""Copies a program node by node, so that a pass can put others in the place of some."""

from collections.abc import Sequence
from dataclasses import replace

from kgen.ir.builder import Builder
from kgen.ir.program import Node, Program


class Rewriter:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._build = Builder(program.domain, [])
        self._needed = program.needed_by(program.stores.values())
        self._uses = program.use_counts(self._needed)
        self._uses.update(program.stores.values())
        self._new: dict[int, int] = {}
        self._names: dict[int, str] = {}  # of new nodes

    def run(self) -> Program:
        program, new = self._program, self._new
        for index in self._needed:
            new[index] = self._rewritten(index)
        names = {new[index]: name for index, name in program.names.items() if index in new}
        return replace(
            program,
            nodes=tuple(self._build.nodes),
            names=self._names | names,
            hints={new[index]: hint for index, hint in program.hints.items() if index in new},
            stores={name: new[index] for name, index in program.stores.items()},
        )

    def _rewritten(self, index: int) -> int:
        node = self._program.nodes[index]
        return self._copy(node, [self._new[arg] for arg in node.args])

    def _copy(self, node: Node, args: Sequence[int]) -> int:
        if node.uniform:
            return self._build.add(node.op, args, node.type, node.detail)
        return self._build.varying(node.op, node.detail, node.type, node.axes, args)
