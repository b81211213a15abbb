"""Gradients of `attend`."""

from kgen.ir.gradients.backward import Rule

RULES: dict[str, Rule] = {}
