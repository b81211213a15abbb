"""The rule for each kind of node."""

from kgen.errors import GradientError
from kgen.ir.gradients import attention, movement, pointwise, products, reductions, transforms
from kgen.ir.gradients.backward import Backward, Rule


def _refuse_loop(back: Backward, index: int, grad: int) -> None:
    fix = "write it with scans and products, or call it on tensors that need no gradient"
    raise back.refusal(back.node(index).args[0], "a loop", fix)


def _refuse_code(back: Backward, index: int, grad: int) -> None:
    node = back.node(index)
    code = back.node(node.args[0]).detail if node.op == "result" else node.detail
    cause = f"'{code.name}' is written in C, so it has no gradient"
    raise GradientError(code.where, cause, "write it as a formula under 'compute'")


def _refuse_bitcast(back: Backward, index: int, grad: int) -> None:
    raise back.refusal(index, "bitcast()", "write it with arithmetic, such as ldexp or copysign")


RULES: dict[str, Rule] = {
    **pointwise.RULES,
    **reductions.RULES,
    **movement.RULES,
    **products.RULES,
    **transforms.RULES,
    **attention.RULES,
    **dict.fromkeys(("final", "history"), _refuse_loop),
    **dict.fromkeys(("code", "result"), _refuse_code),
    "bitcast": _refuse_bitcast,
}
