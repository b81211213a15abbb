"""The stage of a user's template, which may use arguments that its formula does not."""

from collections.abc import Collection
from dataclasses import replace

from kgen.errors import SpecError
from kgen.ir.types import stored
from kgen.manifest import View
from kgen.schedule.stage import Operand, Stage
from kgen.spec.model import Spec


def with_every_argument(spec: Spec, stage: Stage, given: Collection[str]) -> Stage:
    """`given` are the optional inputs that are passed."""
    tensors = [tensor for tensor in spec.tensors if not tensor.optional or tensor.name in given]
    for tensor in tensors:
        if extra := [axis for axis in tensor.axes if axis not in stage.axes]:
            cause = f"'{tensor.name}' has the axis '{extra[0]}', which nothing written has"
            fix = "a template gets one element of each tensor for each that it writes"
            raise SpecError(tensor.where, cause, fix)
    operands = tuple(Operand(t.name, t.role, stored(t.dtype), View(t.name)) for t in tensors)
    return replace(stage, tensors=operands, scalars=spec.scalars)
