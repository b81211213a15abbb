"""Gradients of making and taking apart complex values."""

from kgen.ir.gradients.backward import Rule

RULES: dict[str, Rule] = {}
