"""The outline of `attend`: its groups of axes, and the ports around it.

`keys` are summed over, and `values` are the axes that only v has. Of the rest, an axis is in
`batch` if the keys or values move along it, and otherwise in `queries`: so the heads of a group are
queries, and share each tile of keys. `kg/attention.cuh` has the kernels' side.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from kgen.dtypes import DTYPES
from kgen.ir.program import Program, pointwise_sources
from kgen.ir.types import stored
from kgen.schedule.attention_methods import Attention, methods
from kgen.schedule.mask_bounds import always_open, mask_bounds
from kgen.schedule.outline import Group, Outline, PortOutline
from kgen.schedule.schedule import MethodSchedule
from kgen.schedule.stage import AlgorithmStage
from kgen.spec.model import Spec

_MOST_DOTS = 4  # each holds a tile of sums in registers


@dataclass(frozen=True)
class _Dot:
    node: int
    query: int
    key: int
    depth: tuple[str, ...]


def shares(program: Program, members: Sequence[int], other: int) -> bool:
    """The value and the log-sum-exp of one call."""
    first, second = program.nodes[members[0]], program.nodes[other]
    is_alike = first.args == second.args and first.detail.axes == second.detail.axes
    return is_alike and "sum" not in (first.detail.part, second.detail.part)


def _dots(
    program: Program, roots: Sequence[int], keys: frozenset[str], scored: frozenset[str]
) -> list[_Dot]:
    """Those that have keys on one side only. Any other is worked out beforehand."""
    found = []
    for index in pointwise_sources(program, roots):
        node = program.nodes[index]
        if node.op == "dot" and scored.isdisjoint(node.detail.axes):
            query, key = sorted(node.args, key=lambda arg: bool(program.nodes[arg].axes & keys))
            if program.nodes[key].axes & keys and not program.nodes[query].axes & keys:
                found.append(_Dot(index, query, key, node.detail.axes))
    return found[:_MOST_DOTS]


def _factored(program: Program, score: int) -> tuple[int, dict[str, int]]:
    """The score but for a last uniform factor or divisor, which kernels fold into the exponent."""
    node = program.nodes[score]
    if node.op == "mul" and not node.uniform:
        for rest, factor in (node.args, node.args[::-1]):
            if program.nodes[factor].uniform:
                return rest, {"factor": factor}
    if node.op == "divide" and not node.uniform:
        # The reciprocal of just any number may overflow.
        sources = (program.nodes[index].op for index in program.needed_by(node.args[1:]))
        if {"size", "add", "convert", "sqrt"}.issuperset(sources):
            return node.args[0], {"divisor": node.args[1]}
    return score, {}


def outline(spec: Spec, program: Program, members: Sequence[int]) -> Outline:
    nodes, attend = program.nodes, program.nodes[members[0]]
    score, v, mask, sink = attend.args
    keys = frozenset(attend.detail.axes)
    rows = (nodes[score].axes | nodes[mask].axes | nodes[sink].axes) - keys
    dots = _dots(program, [score, mask], keys, rows | keys)
    batch = rows & nodes[v].axes.union(*(nodes[dot.key].axes for dot in dots))
    # What the mask ignores varies fastest, so that a tile spans as little of the mask as it can.
    queries = sorted(spec.in_order(rows - batch), key=lambda a: a not in nodes[mask].axes)
    values = spec.in_order(nodes[v].axes - rows - keys)
    has_softmax = attend.detail.part != "sum"
    parts = {nodes[member].detail.part if has_softmax else "value": member for member in members}
    groups = [
        Group("batch", spec.in_order(batch), leads=("value",)),
        Group("queries", tuple(queries), is_ordered=True),
        Group("keys", attend.detail.axes, is_ordered=True, is_needed=False),
        Group("values", values, is_needed="lse" not in parts, leads=("value",)),
    ]
    ports = []
    for number, dot in enumerate(dots):
        depth = f"depth{number}"
        groups.append(Group(depth, dot.depth, is_needed=False, leads=(f"key{number}",)))
        ports.append(PortOutline(f"query{number}", ("batch", "queries", depth), hands=(dot.query,)))
        ports.append(PortOutline(f"key{number}", ("batch", "keys", depth), hands=(dot.key,)))

    given, scored = tuple(dot.node for dot in dots), ("batch", "queries", "keys")
    ports.append(PortOutline("value", ("batch", "keys", "values"), hands=(v,)))
    unscaled, scaling = _factored(program, score) if has_softmax else (score, {})
    # The error of a score is that of its weight, so the coarse maths of bf16 would not do.
    ports.append(PortOutline("score", scored, given, (unscaled,), (nodes[v].type, stored("f16"))))
    ports += [PortOutline(name, ("batch",), hands=(node,)) for name, node in scaling.items()]
    bounds = None
    if (is_open := always_open(program, mask)) != "True":
        bounds = mask_bounds(program, mask, queries, keys, given)
        ports.append(PortOutline("mask", scored, given, (mask,)))
        if bounds.query_terms:
            ports.append(PortOutline("query_terms", ("batch", "queries"), hands=bounds.query_terms))
        if bounds.key_terms:
            ports.append(PortOutline("key_terms", ("batch", "keys"), hands=bounds.key_terms))
    if nodes[sink].op != "literal" or nodes[sink].detail != float("-inf"):
        ports.append(PortOutline("sink", ("batch", "queries"), hands=(sink,)))
    results = tuple(parts[part] for part in ("value", "lse") if part in parts)
    if "value" in parts:
        ports.append(PortOutline("result", ("batch", "queries", "values"), given=results))
    if "lse" in parts and (values or "value" not in parts):
        ports.append(PortOutline("lse", ("batch", "queries"), given=(parts["lse"],)))

    narrow = [v, *(side for dot in dots for side in (dot.query, dot.key))]
    attention = Attention(
        dots=len(dots),
        may_be_narrow=all(_may_be_narrow(program, index) for index in narrow),
        value_dot=next(
            (n for n, dot in enumerate(dots) if (dot.key, dot.depth) == (v, values)), -1
        ),
        terms=(len(bounds.query_terms), len(bounds.key_terms)) if bounds else None,
        has_softmax=has_softmax,
    )
    notes = {"attention": attention, "bounds": bounds, "is_open": is_open}
    return Outline(tuple(groups), tuple(ports), notes)


def _may_be_narrow(program: Program, index: int) -> bool:
    dtypes = (DTYPES[name] for name in program.domain.options(program.nodes[index].type))
    return any(dtype.kind == "float" and dtype.size <= 2 for dtype in dtypes)


def schedule_of(spec: Spec, stage: AlgorithmStage) -> MethodSchedule:
    notes = stage.outline.notes
    attention: Attention = notes["attention"]
    header = "wgmma" if attention.has_wgmma else "mma"
    headers = ["attention_plain.cuh", *[f"attention_{header}.cuh"] * attention.may_be_narrow]
    bounds, table = notes["bounds"], methods(attention)
    if bounds and bounds.is_partly_unknown:
        warning = "; part of the mask joins queries and keys in a way that rules out no tile"
        table = tuple(replace(method, reason=method.reason + warning) for method in table)
    return MethodSchedule(
        "attention",
        table,
        ("attention.cu.j2",),
        tuple(headers),
        {"needs_mask": f"0 if {notes['is_open']} else 1"},
        {"attention": attention, "bounds": bounds, "names": stage.program.names},
    )
