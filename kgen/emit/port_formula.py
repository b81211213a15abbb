"""Prints a port as a C++ functor, which `kg/ports.cuh` calls for a run of lanes."""

from collections.abc import Mapping
from dataclasses import replace

from kgen.emit.expressions import Printer
from kgen.emit.formula import Block, Formula
from kgen.emit.names import Names
from kgen.emit.placement import Placement
from kgen.emit.slice_formula import SliceFunctor
from kgen.ir.program import Node
from kgen.manifest import View
from kgen.schedule.stage import Operand, Port, Stage
from kgen.spec.model import Spec


def render_port_formula(
    spec: Spec, port: Port, name: str, names: Names, types: Mapping[str, str]
) -> Formula:
    return _PortFunctor(spec, port, names, types).render(name)


class _PortFunctor(SliceFunctor):
    """It takes what it is given, its tensors, positions and checks, and what it hands over."""

    def __init__(self, spec: Spec, port: Port, names: Names, types: Mapping[str, str]) -> None:
        super().__init__(spec, port.stage, names, types)
        self._port = port
        self.template.remove("int Vec")
        if port.outline.precision:
            self.printer = Printer(_rounded(port), self.types)
            self.placement = Placement(port.stage, self.printer)
        self.exported = {
            alias: f"kg::Types<{', '.join(self.types(type_) for _, type_ in passed)}>"
            for alias, passed in (("Given", port.given), ("Handed", port.handed))
        }

    def _write_parameters(self, block: Block) -> None:
        block.template.append("int Vec")
        loads = self._find("load")
        for name, type_ in self._port.given:
            declared = f"const kg::Lanes<{self.types(type_)}, Vec>&"
            if name in loads:
                self._set_lanes(block, loads[name], block.parameter(declared, name))
            else:
                block.parameters.append(declared)
        super()._write_parameters(block)
        for name, type_ in self._port.handed:
            self._handles[name] = block.parameter(f"kg::Lanes<{self.types(type_)}, Vec>&", name)

    def _tensors(self) -> tuple[Operand, ...]:
        return self._port.tensors


def _rounded(port: Port) -> Stage:
    """The stage as if it stored what it hands over at its precision, for the choice of maths."""
    stage = port.stage
    nodes, stores = list(stage.program.nodes), {}
    for name, type_ in port.handed:
        index = stage.program.stores[name]
        if stage.program.domain.kinds(type_) != {"float"}:
            stores[name] = index
            continue
        for precision in port.outline.precision:
            stores[f"#{len(nodes)}"] = len(nodes)
            nodes.append(Node("convert", (index,), precision, frozenset(), False))
    return replace(
        stage,
        program=replace(stage.program, nodes=tuple(nodes), stores=stores),
        order=(*stage.order, *range(len(stage.program.nodes), len(nodes))),
        tensors=tuple(Operand(n, "output", nodes[i].type, View(n)) for n, i in stores.items()),
    )
