"""Gradients of `.at`, `.put`, `concat` and `split`."""

from kgen.ir.gradients.backward import Rule

RULES: dict[str, Rule] = {}
