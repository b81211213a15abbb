"""The rule for each kind of node."""

from kgen.ir.gradients import (
    attention,
    complexes,
    movement,
    pointwise,
    products,
    reductions,
    transforms,
)
from kgen.ir.gradients.backward import Rule

RULES: dict[str, Rule] = {
    **pointwise.RULES,
    **reductions.RULES,
    **movement.RULES,
    **products.RULES,
    **transforms.RULES,
    **complexes.RULES,
    **attention.RULES,
}
