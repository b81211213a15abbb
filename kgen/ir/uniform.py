"""Writes a uniform node as a host expression, so that the call can check it before launching."""

from collections.abc import Sequence

from kgen.hostexpr import FUNCTIONS
from kgen.ir.program import Node
from kgen.ir.types import I64, WEAK_INT

_INFIX = {
    "add": "+",
    "sub": "-",
    "mul": "*",
    "divide": "/",
    "floor_divide": "//",
    "remainder": "%",
    "lt": "<",
    "le": "<=",
    "gt": ">",
    "ge": ">=",
    "eq": "==",
    "ne": "!=",
    "and": "and",
    "or": "or",
    "bit_and": "&",
    "bit_or": "|",
    "bit_xor": "^",
}
_PREFIX = {"neg": "-", "not": "not "}
_MOST_NODES = 100


class _NotOnHost(Exception):
    pass


def host_text(nodes: Sequence[Node], root: int) -> str | None:
    """None if the value depends on a tensor, or on something that only the device can do."""
    budget = _MOST_NODES

    def text(index: int, nested: bool) -> str:
        nonlocal budget
        budget -= 1
        node = nodes[index]
        if budget < 0 or not node.uniform:
            raise _NotOnHost
        if node.op in ("scalar", "constant", "literal"):
            return str(node.detail)
        if node.op == "size":
            return f"size({node.detail})"
        if node.op == "convert" and node.type.members == ("bool",):
            return f"({text(node.args[0], True)} != 0)"
        widens = node.type == I64 and nodes[node.args[0]].type == WEAK_INT if node.args else False
        if node.op == "convert" and (node.type.weak or widens):
            return text(node.args[0], nested)
        if node.op in _INFIX or node.op in _PREFIX:
            parts = [text(arg, True) for arg in node.args]
            joined = _PREFIX.get(node.op, "") + f" {_INFIX.get(node.op)} ".join(parts)
            return f"({joined})" if nested else joined
        if node.op in FUNCTIONS:
            return f"{node.op}({', '.join(text(arg, False) for arg in node.args)})"
        raise _NotOnHost

    try:
        return text(root, False)
    except _NotOnHost:
        return None
