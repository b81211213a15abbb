"""Gradients of the Fourier transforms."""

from kgen.ir.gradients.backward import Rule

RULES: dict[str, Rule] = {}
