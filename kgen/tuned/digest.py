"""Tells whether a spec has changed since it was tuned. Comments, `doc` and `test` do not count.

Tuning files hold these digests, so a change here makes every entry stale.
"""

import ast
import json
from collections.abc import Iterator
from hashlib import sha256
from typing import Any

from kgen.spec.library import Library
from kgen.spec.model import Formula, Spec


def digest_of(spec: Spec, library: Library) -> str:
    """Of the spec and all that it calls."""
    specs = [spec]
    for caller in specs:
        for name in _called(caller):
            if (callee := library.callee(name, caller)) and callee not in specs:
                specs.append(callee)
    return sha256(json.dumps(list(map(_content, specs))).encode()).hexdigest()[:16]


def _called(spec: Spec) -> Iterator[str]:
    formulas = [spec.compute] if spec.compute else []
    for step in spec.graph or ():
        yield step.op.text
        formulas += [*step.inputs, *step.options.values()]
    for statement in (statement for formula in formulas for statement in formula.statements):
        for node in ast.walk(statement):
            if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
                yield node.func.id


def _text(formula: Formula | None) -> str:
    """Without spaces, comments or brackets that say nothing, in any version of Python."""

    def tree(node: Any) -> Any:
        if isinstance(node, ast.AST):
            fields = (getattr(node, name, None) for name in node._fields if name != "ctx")
            return [type(node).__name__, *(tree(own) for own in fields if own not in (None, []))]
        return list(map(tree, node)) if isinstance(node, list | tuple) else repr(node)

    return json.dumps(tree(formula.statements)) if formula else ""


def _content(spec: Spec) -> list[object]:
    return [
        [(t.name, t.role, t.dtype, t.dims, t.optional, t.is_list) for t in spec.tensors],
        [(p.name, p.type, p.default) for p in spec.scalars + spec.constants],
        {axis: _text(size) for axis, size in spec.axes.items()},
        _text(spec.compute),
        [
            [
                step.op.text,
                [_text(given) for given in step.inputs],
                [name.text for name in step.outputs],
                {key: _text(value) for key, value in step.options.items()},
            ]
            for step in spec.graph or ()
        ],
        [text and text.text for text in (spec.cuda, spec.template)],
        {name: (own.args, own.c.text) for name, own in spec.functions.items()},
        spec.layout and (spec.layout.shape, dict(spec.layout.strides)),
        (spec.schedule.threads_per_block, spec.schedule.items_per_thread),
    ]
