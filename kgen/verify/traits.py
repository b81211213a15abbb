"""What a program does besides pointwise arithmetic, as far as choosing its cases needs."""

from kgen.ir.program import ALGORITHMS, CHANGE_AXES, Node, Program

_SOURCES = ("load", "scalar")
_ACCUMULATING = ("reduce", "scan", "topk", "loop", *ALGORITHMS)


def needed_nodes(program: Program) -> list[Node]:
    return [program.nodes[index] for index in program.needed_by(program.stores.values())]


def moves(program: Program) -> bool:
    return bool(program.lists) or any(node.op in CHANGE_AXES for node in needed_nodes(program))


def has(program: Program, *ops: str) -> bool:
    return any(node.op in ops for node in needed_nodes(program))


def accumulates(program: Program) -> bool:
    return any(
        node.op in _ACCUMULATING or (node.op == "put" and node.detail.combine)
        for node in needed_nodes(program)
    )


def own_axes(program: Program) -> set[str]:
    """Those whose size differs from piece to piece."""
    joins = [node.detail for node in program.nodes if node.op in ("concat", "split")]
    return {join.own for join in (*joins, *program.lists.values()) if join.own}


def index_sources(program: Program) -> dict[str, str]:
    """The tensors and scalars that positions are worked out from, each with one such axis."""
    found: dict[str, str] = {}
    for node in needed_nodes(program):
        if node.op in ("at", "put"):
            positions = node.args[1 if node.op == "at" else 2 :]
            for axis, position in zip(node.detail.axes, positions, strict=False):
                for source in _sources(program, position):
                    found.setdefault(source, axis)
    return found


def _sources(program: Program, position: int) -> list[str]:
    """The ids of a topk are inside their axis whatever is ranked."""
    reached = {position}
    for index in range(position, -1, -1):
        if index in reached and program.nodes[index].op != "topk":
            reached.update(program.nodes[index].args)
    nodes = (program.nodes[index] for index in sorted(reached))
    return [node.detail for node in nodes if node.op in _SOURCES]
