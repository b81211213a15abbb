"""A plan, with what every call that follows it can share."""

from collections.abc import Mapping

from kgen.runtime import overlap, sweep
from kgen.runtime.arrays import Abstract
from kgen.runtime.arrays.adapter import Adapter
from kgen.runtime.backends.base import Backend, Launcher
from kgen.runtime.planning import CallPlan


class Prepared:
    def __init__(self, plan: CallPlan) -> None:
        self.plan = plan
        self.hazards = plan.hazards()
        buffers = {name for step in plan.steps for name in step.buffers(step.stage.tensors)}
        tensors = sorted(buffers - set(plan.workspaces))
        self.roles = {tensor.name: tensor.role for tensor in plan.unit.manifest.tensors}
        self.touched = [name for tensor in tensors for name in plan.arrays_of(tensor)]
        self._launchers: dict[Backend, list[Launcher]] = {}

    def endangered(self, views: Mapping[str, Abstract]) -> set[str]:
        """The inputs that would be overwritten before they are read."""
        found: set[str] = set()
        for read, written, may_coincide in self.hazards:
            sources, targets = self.plan.arrays_of(read), self.plan.arrays_of(written)
            if not (sources and targets and targets[0] in views):
                continue
            if read in self.plan.lists or written in self.plan.lists:
                regions = {name: views[name].region for name in (*sources, *targets)}
                found.update(name for name, _ in sweep.overlapping(regions, set(targets)))
            elif not (may_coincide and views[read].address == views[written].address):
                found.update([read] * overlap.overlaps(views[read].region, views[written].region))
        return found

    def relayout(self, adapter: Adapter, addresses: Mapping[str, int], back: bool) -> None:
        """Copies into their workspaces the arrays that are read, or `back` those written."""
        for name, move in self.plan.relayouts.items():
            if name in self.touched and self.roles[name] != ("input" if back else "output"):
                ends = addresses[name], addresses[move.workspace]
                move.run(adapter.backend(), *ends, back, adapter.stream)

    def launchers(self, backend: Backend) -> list[Launcher]:
        if backend not in self._launchers:
            plan = self.plan
            self._launchers[backend] = plan.unit.launchers(backend, plan.source, plan.launches)
        return self._launchers[backend]
