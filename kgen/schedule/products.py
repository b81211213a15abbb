"""The outline of a matrix product: its groups of axes, and the ports around it.

An axis is in `batch` if both operands have it, in `m` or `n` if only the left or the right does,
and in `k` if it is summed. `kg/product.cuh` describes the ports from the kernels' side.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from kgen.ir.program import Program, pointwise_sources
from kgen.manifest import Method
from kgen.schedule import hopper_products, product_streams, product_tiles
from kgen.schedule.outline import Group, Outline, PortOutline
from kgen.schedule.product_common import Product, is_narrow
from kgen.schedule.schedule import MethodSchedule
from kgen.schedule.stage import AlgorithmStage
from kgen.spec.model import Spec


@dataclass(frozen=True)
class _Scaled:
    """sum(dot * left_scale * right_scale, over=blocks), by its nodes. One scale may be absent."""

    dot: int
    scales: dict[str, int]  # by the port's name


def _factors(program: Program, index: int) -> list[int]:
    node = program.nodes[index]
    if node.op == "convert" and program.nodes[node.args[0]].op == "dot":
        return [node.args[0]]
    if node.op != "mul":
        return [index]
    return [factor for arg in node.args for factor in _factors(program, arg)]


def _scaled(program: Program, index: int) -> _Scaled | None:
    """The parts of a sum of scaled dots, if the node is one and tensor cores can take it."""
    nodes, total = program.nodes, program.nodes[index]
    if total.op != "reduce" or total.detail.kind != "sum":
        return None
    blocks = frozenset(total.detail.axes)
    factors = _factors(program, total.args[0])
    dots = [factor for factor in factors if nodes[factor].op == "dot"]
    if len(dots) != 1 or len(factors) == 1 or program.domain.options(total.type) != {"f32"}:
        return None
    left, right = (nodes[arg] for arg in nodes[dots[0]].args)
    types = program.domain.options(left.type) | program.domain.options(right.type)
    summed = frozenset(nodes[dots[0]].detail.axes)
    if not all(map(is_narrow, types)) or not blocks <= left.axes & right.axes or "..." in summed:
        return None
    scales: dict[str, int] = {}
    for factor in factors:
        if factor != dots[0]:
            sides = {"left_scale": left.axes - summed, "right_scale": right.axes - summed}
            free = (name for name in sides if name not in scales)
            name = next((name for name in free if nodes[factor].axes <= sides[name]), None)
            if name is None:
                return None
            scales[name] = factor
    return _Scaled(dots[0], scales)


def claims(program: Program, index: int) -> bool:
    return _scaled(program, index) is not None


def _operands(program: Program, dots: Sequence[int]) -> tuple[int, list[int]] | None:
    """The left operand, which all these dots have, and the right one of each."""
    pairs = [program.nodes[dot].args for dot in dots]
    for left in pairs[0]:
        if all(left in pair for pair in pairs):
            return left, [pair[pair[0] == left] for pair in pairs]
    return None


def shares(program: Program, members: Sequence[int], other: int) -> bool:
    """Two dots of one operand, as in a gate, read it once."""
    first, second = program.nodes[members[0]], program.nodes[other]
    if len(members) > 1 or {first.op, second.op} != {"dot"} or first.detail != second.detail:
        return False
    if (operands := _operands(program, [members[0], other])) is None:
        return False
    one, another = (program.nodes[right] for right in operands[1])
    return one.axes == another.axes and one.type == another.type


def _pair(spec: Spec, program: Program, dot: int) -> tuple[str, ...]:
    """The last summed axis, if it has size 2 and chooses part of an element, such as a nibble."""
    *others, last = program.nodes[dot].detail.axes
    sources = (program.nodes[i] for i in pointwise_sources(program, program.nodes[dot].args))
    chooses = any(node.op == "position" and node.detail == last for node in sources)
    is_two = last in spec.axes and spec.axes[last].text.strip() == "2"
    return (last,) if others and chooses and is_two else ()


def outline(spec: Spec, program: Program, members: Sequence[int]) -> Outline:
    nodes = program.nodes
    scaled = _scaled(program, members[0])
    dots = [scaled.dot] if scaled else members
    operands = _operands(program, dots)
    assert operands is not None
    left, rights = operands
    within = nodes[dots[0]].detail.axes
    summed = (*(nodes[members[0]].detail.axes if scaled else ()), *within)
    own, other = nodes[left].axes - set(summed), nodes[rights[0]].axes - set(summed)
    pair = () if scaled else _pair(spec, program, dots[0])
    depth = tuple(axis for axis in summed if axis not in pair)
    groups = [
        Group("batch", spec.in_order(own & other)),
        Group("m", spec.in_order(own - other), leads=("left", "result")),
        Group("n", spec.in_order(other - own), leads=("right", "result")),
        Group("k", depth, is_ordered=bool(scaled), is_needed=False, leads=("left", "right")),
        *[Group("pair", pair)] * len(pair),
    ]
    deep = tuple(group.name for group in groups[3:])
    handed = {"left": left, **dict(zip(("right", "right_2"), rights, strict=False))}
    handed |= scaled.scales if scaled else {}
    ports = [
        PortOutline(name, ("batch", "m" if name.startswith("left") else "n", *deep), hands=(node,))
        for name, node in handed.items()
    ]
    ports.append(PortOutline("result", ("batch", "m", "n"), given=tuple(members)))
    product = Product(
        dots=len(dots),
        is_tf32=nodes[dots[0]].detail.precision == "tf32",
        is_scaled=bool(scaled),
        is_paired=bool(pair),
        types=tuple(frozenset(program.domain.options(nodes[n].type)) for n in (left, rights[0])),
    )
    block = " * ".join(f"size({axis})" for axis in within) if scaled else 0
    return Outline(tuple(groups), tuple(ports), {"product": product, "block_depth": block})


def _table(product: Product, spec: Spec, stage: AlgorithmStage) -> tuple[Method, ...]:
    """In the order of preference, without the methods that no choice of dtypes could reach."""
    taken = [[product.suits_tensor_cores(dtype) for dtype in side] for side in product.types]
    sometimes, always = all(map(any, taken)), all(map(all, taken))
    methods = [
        (product_streams.thin, sometimes),
        (product_streams.direct, not product.is_scaled),
        (product_tiles.mma, sometimes),
        (product_tiles.registers, not always),
    ]
    first = hopper_products.methods(product, spec, stage)
    return (*first, *(method(product) for method, is_reached in methods if is_reached))


def schedule_of(spec: Spec, stage: AlgorithmStage) -> MethodSchedule:
    product = stage.outline.notes["product"]
    table = _table(product, spec, stage)
    kernels = dict.fromkeys(run.kernel for method in table for run in method.runs)
    return MethodSchedule(
        table_name="products",
        table=table,
        skeletons=("product.cu.j2", *["product_wgmma.cu.j2"] * ("wgmma" in kernels)),
        headers=tuple(f"product_{kernel}.cuh" for kernel in kernels if kernel != "merge"),
        settings={
            "dots": product.dots,
            "tf32": int(product.is_tf32),
            "block_depth": stage.outline.notes["block_depth"],
        },
        context={"kernels": tuple(kernels)},
    )
