"""Gradients of `dot`."""

from kgen.ir.gradients.backward import Rule

RULES: dict[str, Rule] = {}
