"""The algorithms that have kernels of their own, and what the module of each one provides."""

from collections.abc import Sequence
from importlib import import_module
from typing import Protocol, cast

from kgen.ir.program import Program, pointwise_sources
from kgen.schedule.outline import Outline
from kgen.schedule.schedule import MethodSchedule
from kgen.schedule.stage import AlgorithmStage
from kgen.spec.model import Spec

# By a node's op; but a loop's members are its results, and those of "crossed" are reductions.
MODULES = {
    "dot": "products",
    "attend": "attention",
    "transform": "transforms",
    "loop": "loops",
    "crossed": "crossed",
}


class Algorithm(Protocol):
    """A stage's *members* are the nodes whose values its kernels work out, in program order."""

    def shares(self, program: Program, members: Sequence[int], other: int) -> bool:
        """Whether one stage can work out `other` too, which has their op and uses none of them."""

    def outline(self, spec: Spec, program: Program, members: Sequence[int]) -> Outline: ...

    def schedule_of(self, spec: Spec, stage: AlgorithmStage) -> MethodSchedule: ...


def algorithm_for(op: str) -> Algorithm:
    return cast(Algorithm, import_module(f"kgen.schedule.{MODULES[op]}"))


def is_claimed(program: Program, index: int) -> bool:
    """Whether this is a reduction of products that their own kernel can finish, as its member."""
    if (node := program.nodes[index]).op != "reduce":
        return False
    if not any(program.nodes[i].op == "dot" for i in pointwise_sources(program, node.args)):
        return False
    claims = getattr(algorithm_for("dot"), "claims", None)
    return bool(claims and claims(program, index))
