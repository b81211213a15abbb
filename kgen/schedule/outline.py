"""How an algorithm tells the cutter what it needs: groups of axes, and ports over them.

An algorithm (a product, attention, a transform) sees each group as one flat range. All the formula
around it is in ports, which `kg/ports.cuh` describes from the kernel's side. An outline names only
nodes that the program already has; the cutter moves each `.at` down to the loads, decides what the
results are fused with, and puts whatever a port cannot work out by itself in a workspace.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from kgen.ir.types import Type
from kgen.manifest import Group as Group


@dataclass(frozen=True)
class PortOutline:
    """Its groups share no axis, and between them have every axis of its nodes.

    One that hands nothing over is a result port: it is given the stage's members, and writes what
    is made of them. It is left out if nothing that has exactly its axes is.
    """

    name: str  # of the function that makes it, in the stage's struct; no C++ keyword
    groups: tuple[str, ...]
    given: tuple[int, ...] = ()  # the nodes whose values the kernel supplies, needed or not
    hands: tuple[int, ...] = ()  # the nodes whose values the kernel gets back
    # If given, the floats that it hands over need be no more exact than results of these types.
    precision: tuple[Type, ...] = ()


@dataclass(frozen=True)
class Outline:
    groups: tuple[Group, ...]  # a kernel knows each by its place here
    ports: tuple[PortOutline, ...]
    notes: Mapping[str, Any] = field(default_factory=dict)  # for the algorithm's own use
    # Whether only the thread that will write an element reads it, if a tensor has all the axes.
    works_in_place: bool = False
