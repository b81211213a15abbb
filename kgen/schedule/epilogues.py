"""Sorts a program's algorithms into stages, and finds the pointwise work that each one finishes."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from kgen.ir.program import ALGORITHMS, CHANGE_AXES, Loop, Program, pointwise_sources
from kgen.schedule import crossed, product_puts
from kgen.schedule.algorithms import algorithm_for, is_claimed
from kgen.schedule.loop_shapes import results_of
from kgen.schedule.repeats import Nesting
from kgen.spec.model import Spec


@dataclass(eq=False)
class Epilogue:
    op: str
    members: list[int]
    stores: list[str] = field(default_factory=list)  # the tensors that its stage writes
    shared: list[int] = field(default_factory=list)  # the values that it leaves for other stages
    puts: dict[int, str] = field(default_factory=dict)  # that it makes, and into which tensor

    @property
    def written(self) -> list[str]:
        return [*self.stores, *self.puts.values()]


def made_from(program: Program, given: Collection[int], roots: Iterable[int]) -> set[int]:
    """`given`, and the values between them and `roots`, pointwise."""
    found = set(given)
    for index in pointwise_sources(program, roots):
        node = program.nodes[index]
        if node.op not in CHANGE_AXES and found.intersection(node.args):
            found.add(index)
    return found


def epilogues_of(spec: Spec, program: Program, nesting: Nesting) -> list[Epilogue]:
    """Each comes after those whose results it uses."""
    reductions = crossed.candidates(program, program.needed_by(program.stores.values()))
    if not reductions and not any(node.op in (*ALGORITHMS, "loop") for node in program.nodes):
        return []
    return _Finder(spec, program, nesting, reductions).epilogues


class _Finder:
    def __init__(
        self, spec: Spec, program: Program, nesting: Nesting, reductions: Collection[int]
    ) -> None:
        self._spec, self._program, self._nesting = spec, program, nesting
        self._reductions = reductions
        self._ops: dict[int, str] = {}
        self._sources: dict[int, Collection[int]] = {}  # what each live node takes from others
        self._trace()
        self.epilogues = self._grouped()
        self._ranks: dict[int, int] = {}  # the last epilogue that each node depends on
        self._owners = self._find_owners()
        self._fuse_puts()

        wanted: dict[Epilogue, set[int]] = defaultdict(set)
        for tensor in spec.with_role("update", "output"):
            if (owner := self._owners.get(store := program.stores[tensor.name])) is None:
                continue
            if store in owner.puts:
                continue
            if program.nodes[store].axes == set(tensor.axes) and not tensor.is_list:
                owner.stores.append(tensor.name)
            else:
                wanted[owner].add(store)
        for index, sources in self._sources.items():
            for source in sources:
                if (owner := self._owners.get(source)) not in (None, self._owners.get(index)):
                    wanted[self._owners[source]].add(source)
        for owner, values in wanted.items():
            owner.shared = self._fewest(owner, values)

    def _trace(self) -> None:
        """An algorithm takes what its ports do, so the products of a score are never reached."""
        program, pending = self._program, list(self._program.stores.values())
        while pending:
            if (index := pending.pop()) in self._sources:
                continue
            node = program.nodes[index]
            self._sources[index] = node.args
            if node.op == "loop":  # a step is not over until its histories are written
                kept = (program.nodes[result].args[1] for result in results_of(program, index))
                self._sources[index] = {*node.args, *kept}
            if op := self._algorithm(index):
                self._ops[index] = op
                taken: set[int] = set()
                for port in algorithm_for(op).outline(self._spec, program, [index]).ports:
                    inner = made_from(program, port.given, port.hands)
                    args = (a for i in inner - set(port.given) for a in program.nodes[i].args)
                    taken.update({*port.hands, *args} - inner)
                self._sources[index] = taken
            pending += self._sources[index]
        self._sources = dict(sorted(self._sources.items()))

    def _algorithm(self, index: int) -> str:
        node = self._program.nodes[index]
        if node.op in ("final", "history") and isinstance(node.detail, Loop):
            return "loop"
        if is_claimed(self._program, index):
            return "dot"
        return node.op if node.op in ALGORITHMS else "crossed" * (index in self._reductions)

    def _grouped(self) -> list[Epilogue]:
        nodes = self._program.nodes
        above: dict[int, set[int]] = {}  # the algorithms that each node depends on
        near: dict[int, set[int]] = {}  # and those that it is a pointwise formula of
        for index, sources in self._sources.items():
            above[index] = set().union(*(above[s] | ({s} & self._ops.keys()) for s in sources))
            near[index] = {index} & self._ops.keys()
            if nodes[index].op not in CHANGE_AXES:
                near[index] = set().union(*(near[source] for source in sources))
        meetings = {frozenset(found) for found in near.values() if len(found) > 1}

        found: list[Epilogue] = []
        used: set[int] = set()
        for index, op in sorted(self._ops.items()):
            used |= above[index]
            for epilogue in found:
                pair = {epilogue.members[0], index}
                is_free = epilogue.op == op and used.isdisjoint(epilogue.members)
                if is_free and self._shares(epilogue, index, any(map(pair.issubset, meetings))):
                    found.remove(epilogue)
                    found.append(Epilogue(op, [*epilogue.members, index]))
                    break
            else:
                found.append(Epilogue(op, [index]))
        program = self._program
        found = [e for e in found if e.op != "crossed" or crossed.is_crossed(program, e.members)]
        return self._hoisted(found, above)

    def _hoisted(self, found: list[Epilogue], above: Mapping[int, set[int]]) -> list[Epilogue]:
        """What no step of a loop changes comes first, so that its stages can fuse the use."""
        ordered = []
        while found:
            waiting = {member for own in found for member in own.members}
            ready = (e for e in found if all(above[m].isdisjoint(waiting) for m in e.members))
            ordered.append(first := min(ready, key=lambda e: len(self._nesting.of(e.members))))
            found.remove(first)
        return ordered

    def _shares(self, epilogue: Epilogue, index: int, meets: bool) -> bool:
        first, other = (self._program.nodes[i] for i in (epilogue.members[0], index))
        if epilogue.op in ALGORITHMS:
            is_related = meets or first.args == other.args
            if not (is_related and first.op == other.op == epilogue.op):
                return False
        if self._nesting.of(epilogue.members) != self._nesting.of([index]):
            return False
        return algorithm_for(epilogue.op).shares(self._program, epilogue.members, index)

    def _find_owners(self) -> dict[int, Epilogue]:
        """A value joins the last stage that it depends on, if it does so only pointwise."""
        nodes = self._program.nodes
        owners = {member: own for own in self.epilogues for member in own.members}
        ranks = self._ranks
        for index, sources in self._sources.items():
            if index in owners:
                ranks[index] = self.epilogues.index(owners[index])
                continue
            rank = ranks[index] = max((ranks[source] for source in sources), default=-1)
            if rank < 0 or nodes[index].op in (*CHANGE_AXES, "code"):
                continue
            latest = (source for source in sources if ranks[source] == rank)
            if self._nesting.of([index]) != self._nesting.of(self.epilogues[rank].members):
                continue
            if all(s in owners and nodes[s].axes == nodes[index].axes for s in latest):
                owners[index] = self.epilogues[rank]
        return owners

    def _fuse_puts(self) -> None:
        """A product makes all the puts into an update, or none of them."""
        program = self._program
        uses = program.use_counts(program.needed_by(program.stores.values()))
        uses.update(program.stores.values())
        for tensor in self._spec.with_role("update"):
            puts = product_puts.unordered_puts(program, tensor, uses)
            if not puts or (rank := self._ranks[puts[-1]]) < 0:
                continue
            owner = self.epilogues[rank]
            if owner.op == "dot" and all(self._may_put(owner, put) for put in puts):
                owner.puts |= dict.fromkeys(puts, tensor.name)
                self._owners |= dict.fromkeys(puts, owner)

    def _may_put(self, owner: Epilogue, put: int) -> bool:
        nodes, rank = self._program.nodes, self.epilogues.index(owner)
        latest = [arg for arg in nodes[put].args[1:] if self._ranks[arg] == rank]
        return (
            bool(latest)
            and all(self._owners.get(arg) is owner for arg in latest)
            and product_puts.spans(self._program, put, nodes[owner.members[0]].axes)
            and not self._nesting.of(owner.members)
        )

    def _fewest(self, owner: Epilogue, wanted: Collection[int]) -> list[int]:
        """The fewest values, and then the latest, from which others can work out those wanted."""
        nodes, domain = self._program.nodes, self._program.domain

        def narrow(index: int) -> int:
            node = nodes[index]
            is_widened = node.op == "convert" and domain.widens(nodes[node.args[0]].type, node.type)
            return node.args[0] if is_widened else index

        best = cut = set(map(narrow, wanted))
        while len(best) > 1 and (later := cut - set(owner.members)):
            args = nodes[last := max(later)].args
            cut = cut - {last} | {narrow(arg) for arg in args if self._owners.get(arg) is owner}
            best = cut if len(cut) < len(best) else best
        return sorted(best)
