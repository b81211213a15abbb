"""Rewrites a program so that each complex value is two real ones, each with its own bounds."""

from dataclasses import dataclass, replace

from kgen.ir.program import Node
from kgen.ir.types import stored
from kgen.verify import numbers
from kgen.verify.call import Call


@dataclass(frozen=True)
class Part:
    """The detail of a `part` node: one part of what `whole` makes of its argument's parts."""

    whole: Node  # a load, a transform, or a product along axes
    number: int  # 0 for the real part


def key(name: str, number: int) -> str:
    """Under which a part of a complex tensor is stored."""
    return f"{name}.{number}"


def in_parts(call: Call) -> Call:
    program = call.form.program
    dtypes = [node.type.resolve(call.dtypes) for node in program.nodes]
    if not any(map(numbers.is_complex, dtypes)):
        return call
    nodes: list[Node] = []
    found: list[tuple[int, ...]] = []  # for each old node, the one or two that stand for it
    for node, dtype in zip(program.nodes, dtypes, strict=True):
        args = [found[arg] for arg in node.args]
        flat = tuple(part for arg in args for part in arg)
        if node.op in ("complex", "real", "imag"):
            found.append({"complex": flat, "real": flat[:1], "imag": flat[1:]}[node.op])
            continue
        count = 2 if numbers.is_complex(dtype) and node.op != "loop" else 1
        is_whole = node.op == "transform" or (count == 2 and node.op in ("load", "reduce", "scan"))
        real = replace(node, type=stored(numbers.part_type(dtype)), args=flat)
        for number in range(count):
            if is_whole:
                nodes.append(replace(real, op="part", detail=Part(node, number)))
            elif count == 2:
                nodes.append(replace(real, args=tuple(arg[number % len(arg)] for arg in args)))
            else:
                nodes.append(replace(node, args=flat))
        found.append(tuple(range(len(nodes) - count, len(nodes))))
    stores = {
        key(name, number) if len(found[index]) == 2 else name: part
        for name, index in program.stores.items()
        for number, part in enumerate(found[index])
    }
    program = replace(program, nodes=tuple(nodes), stores=stores)
    return replace(call, form=replace(call.form, program=program))
