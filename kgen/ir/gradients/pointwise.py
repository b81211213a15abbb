"""Gradients of the primitives."""

from kgen.ir.gradients.backward import Rule

RULES: dict[str, Rule] = {}
