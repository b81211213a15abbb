"""Gradients of the reductions."""

from kgen.ir.gradients.backward import Rule

RULES: dict[str, Rule] = {}
