"""Lowers `concat` and `split`, and settles how each list's pieces lie end to end."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace

from kgen.errors import Location, SpecError
from kgen.ir.lower import Expression, Lowering, place_of
from kgen.ir.program import PIECE, Join, Node
from kgen.ir.scope import Integers, Scope
from kgen.ir.uniform import host_text
from kgen.spec.model import GROUP, Spec, Tensor
from kgen.spec.names import check_identifier

_USAGE = {
    "concat": "concat(parts, over=n, into=m), or leave over out to stack",
    "split": "split(x, over=m, into=n, sizes=sizes)",
}


def as_joined(tensor: Tensor, join: Join) -> Tensor:
    """The one tensor that a list's pieces make. An axis that stacks them comes last."""
    dims = tuple((join.joined,) if dim == (join.own,) else dim for dim in tensor.dims)
    return replace(tensor, dims=dims + ((join.joined,),) * (join.own is None))


def _axis(scope: Scope, given: Expression) -> str:
    where = place_of(given)
    name = check_identifier(scope.axis_named(given[1], where), "an axis", where)
    axis, *others = scope.bundle(name, where)
    if others or axis == GROUP:
        cause = f"a list is cut along one axis, but '{name}' stands for several here"
        raise SpecError(where, cause, "pass one axis in the call")
    return axis


class Lists:
    """The joins of one form, and the lists that each one cuts."""

    def __init__(self, lowering: Lowering) -> None:
        self._lowering = lowering
        self._nodes: Sequence[Node] = lowering.builder.nodes
        self._places: dict[Join, Location] = {}
        self.joins: dict[str, Join] = {}  # by list
        self.sizes: dict[str, str] = {}  # by own axis, as in `Program.piece_sizes`

    def lower(
        self,
        scope: Scope,
        name: str,
        args: Sequence[Expression],
        options: Mapping[str, Expression],
        where: Location,
    ) -> int:
        usage = f"write {_USAGE[name]}"
        for key in options:
            if key not in ("over", "into") and (name, key) != ("split", "sizes"):
                raise SpecError(place_of(options[key]), f"{name}() takes no '{key}'", usage)
        needed = "into" if name == "concat" else "over"
        if len(args) != 1 or needed not in options:
            raise SpecError(where, f"{name}() takes one value and {needed}=", usage)
        value = self._lowering.number(scope, *args[0])
        if (PIECE in self._nodes[value].axes) != (name == "concat"):
            cause = f"this value is {'not' if name == 'concat' else 'already'} a list"
            fix = "declare it as list[T[..., n]]" if name == "concat" else "concat it first"
            raise SpecError(place_of(args[0]), cause, fix)

        over, into = (_axis(scope, options[k]) if k in options else None for k in ("over", "into"))
        axes = self._nodes[value].axes
        if over is not None and over not in axes:
            listed = ", ".join(sorted(axes - {PIECE})) or "none"
            cause = f"this value has no axis '{over}'; its axes are {listed}"
            raise SpecError(place_of(options["over"]), cause, "name one of them")
        if into in axes:
            cause = f"this value already has the axis '{into}'"
            raise SpecError(place_of(options["into"]), cause, "give the new axis another name")

        join = Join(over, str(into)) if name == "concat" else Join(into, str(over))
        self._remember(join, where)
        if name == "concat":
            self._settle(value, join, where)
        elif "sizes" in options:
            self._read_sizes(scope, join, options["sizes"])
        changed = axes ^ {PIECE, join.joined, *filter(None, [join.own])}
        return self._lowering.builder.varying(name, join, self._nodes[value].type, changed, [value])

    def _remember(self, join: Join, where: Location) -> None:
        for other in self._places:
            if join.own is not None and join.own == other.own and join != other:
                cause = f"the pieces along '{join.own}' already make up the axis '{other.joined}'"
                raise SpecError(where, cause, f"use {other.joined} here too")
            for axis in {join.own, other.own} & {join.joined, other.joined}:
                raise _own_axis_error(where, str(axis), "pieces cannot be joined into it")
        self._places.setdefault(join, where)

    def _read_sizes(self, scope: Scope, join: Join, given: Expression) -> None:
        where = place_of(given)
        if join.own is None:
            raise SpecError(where, "without into=, each piece is one position", "add into=n")
        text: str | None
        if isinstance(listed := self._lowering.meaning(scope, *given), Integers):
            text = listed.name
        else:
            size = self._lowering.number(scope, *given)
            is_integer = self._lowering.builder.kind(size) == "int"
            text = host_text(self._nodes, size) if is_integer else None
        if text is None:
            cause = "sizes takes a list[int] scalar, or one integer that is known at the call"
            raise SpecError(where, cause, "use only scalars, constants and size()")
        if self.sizes.setdefault(join.own, text) != text:
            cause = f"the pieces along '{join.own}' already have the sizes {self.sizes[join.own]}"
            raise SpecError(where, cause, "split into another axis")

    def _sources(self, value: int) -> list[Node]:
        """The loads and splits that make a value a list."""
        found, pending, seen = [], [value], {value}
        while pending:
            node = self._nodes[pending.pop()]
            if PIECE not in node.axes:
                continue
            if node.op in ("load", "split"):
                found.append(node)
            else:
                pending += set(node.args) - seen
                seen.update(node.args)
        return found

    def _join_of(self, source: Node) -> Join | None:
        return source.detail if source.op == "split" else self.joins.get(source.detail)

    def _settle(self, value: int, join: Join, where: Location) -> None:
        for source in self._sources(value):
            label = f"'{source.detail}'" if source.op == "load" else "a split"
            if self._join_of(source) not in (None, join) or join.own not in {None, *source.axes}:
                cause = f"the pieces of {label} are not those that make up '{join.joined}' here"
                raise SpecError(where, cause, "lists that meet must differ along the same axis")
            if source.op == "load":
                self.joins[source.detail] = join

    def finish(self, spec: Spec, present: Sequence[Tensor], scope: Scope) -> None:
        """Finds a join for each list that has none yet, and refuses what no kernel can do."""
        for tensor in spec.with_role("update", "output"):
            value, where = scope.values[tensor.name], scope.assigned[tensor.name]
            if not isinstance(value, int):
                continue
            sources = self._sources(value)
            if sources and not tensor.is_list:
                cause = f"this value is a list, but '{tensor.name}' is one tensor"
                raise SpecError(where, cause, "concat it, or declare a list[...]")
            if tensor.is_list and not sources:
                cause = f"'{tensor.name}' is a list, but this value is one tensor"
                raise SpecError(where, cause, f"write {_USAGE['split']}")
            if tensor.is_list:
                known = [self.joins.get(tensor.name), *map(self._join_of, sources)]
                join = next(filter(None, known), None) or self._implied(spec, tensor)
                self._settle(value, join, where)
                self.joins[tensor.name] = join
        for tensor in present:
            if tensor.is_list and tensor.name not in self.joins:
                self.joins[tensor.name] = self._implied(spec, tensor)
        for join, where in self._places.items():
            self._check_own_axis(spec, present, join, where)

    def _implied(self, spec: Spec, tensor: Tensor) -> Join:
        """For a list that is never joined: its pieces may differ along its last axis, if only
        lists have that.
        """
        for join in self._places:
            if join.own in tensor.axes:
                return join
        shared = {GROUP, *(axis for t in spec.tensors if not t.is_list for axis in t.axes)}
        shared |= {*spec.axes, *(n.detail for n in self._nodes if n.op in ("size", "position"))}
        last = tensor.dims[-1] if tensor.dims else (GROUP,)
        own = last[0] if len(last) == 1 and last[0] not in shared else None
        taken = {*spec.own_names, *(join.joined for join in self._places)}
        names = (f"joined{number or ''}" for number in itertools.count())
        join = Join(own, next(name for name in names if name not in taken))
        self._places[join] = tensor.where
        return join

    def _check_own_axis(
        self, spec: Spec, present: Sequence[Tensor], join: Join, where: Location
    ) -> None:
        lists = [tensor for tensor in present if self.joins.get(tensor.name) == join]
        for tensor in lists:
            if join.joined in tensor.axes or (join.own and (join.own,) not in tensor.dims):
                cause = f"'{tensor.name}' cannot hold the pieces that make up '{join.joined}'"
                wanted = f"with {join.own} as a whole dimension, and " if join.own else ""
                raise SpecError(tensor.where, cause, f"declare it {wanted}without {join.joined}")
        if (own := join.own) is None:
            return
        for tensor in present:
            if own in tensor.axes and tensor not in lists:
                cause = f"'{tensor.name}' cannot lie along it"
                raise _own_axis_error(tensor.where, own, cause, join.joined)
        if own in spec.axes:
            raise _own_axis_error(spec.axes[own].where, own, "it has no one size", join.joined)
        for node in self._nodes:
            if node.op in ("size", "position") and node.detail == own:
                raise _own_axis_error(where, own, f"its {node.op} cannot be used", join.joined)
        if own not in self.sizes and all(tensor.role == "output" for tensor in lists):
            raise SpecError(where, f"nothing gives the sizes along '{own}'", "add sizes=")


def _own_axis_error(where: Location, own: str, effect: str, joined: str = "") -> SpecError:
    fix = f"use the joined axis, {joined}" if joined else "name another axis"
    return SpecError(where, f"'{own}' differs from piece to piece, so {effect}", fix)
