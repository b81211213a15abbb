"""Gradients of `dot`: two more products."""

from kgen.ir.gradients.backward import Backward, Rule


def _dot(back: Backward, index: int, grad: int) -> None:
    node = back.node(index)
    operand = back.as_operand(grad, node.args)
    for own, other in (node.args, node.args[::-1]):
        if back.wants(own):
            axes = back.spec.in_order(back.axes(other) - back.axes(own))
            back.give(own, back.contract(operand if axes else grad, other, axes, node.detail))


RULES: dict[str, Rule] = {"dot": _dot}
