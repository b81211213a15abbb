"""The op under test, and the call that each case makes of it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kgen.errors import KgenError, SpecError
from kgen.ir.forms import Form, forms_of
from kgen.manifest import GROUP, Value
from kgen.runtime.arrays import Abstract
from kgen.runtime.op import Op
from kgen.runtime.planning import CallPlan
from kgen.signature import options_of
from kgen.spec.library import Library
from kgen.spec.model import Spec
from kgen.verify import draw, layouts, literal, numbers
from kgen.verify.call import Call, Shape
from kgen.verify.case import LITERAL, Case
from kgen.verify.layouts import Placement

GIVEN = "given"


class Refused(KgenError):
    """The op takes no call like this case."""


@dataclass(frozen=True)
class Trial:
    """A case that the op accepts. A drawn one has no arrays until it is run."""

    case: Case
    op: Op
    call: Call
    placements: Mapping[str, Placement]
    aliases: Mapping[str, str]  # an output, and the input that it is written over
    plan: CallPlan


class Subject:
    """`spare` renders the forms that `op`, if it is a generated one, was not built with."""

    def __init__(
        self, spec: Spec, library: Library, op: Op, seed: int, spare: Op | None = None
    ) -> None:
        self.spec, self.op, self.seed = spec, op, seed
        self.forms = forms_of(spec, library)
        self._library, self._spare = library, spare or op

    def trial(self, case: Case) -> Trial:
        if case.layout == LITERAL:
            return self._literal(case)
        form, dtypes = self._chosen(case)
        reason = "its axes have no size that can be tested"
        for call in draw.attempts(self.spec, form, dtypes, case, self.seed):
            placements = layouts.place(call, case.layout)
            aliases = layouts.aliases(call, case.layout)
            try:
                plan = self.op.plan(**self.arguments(case, call, _abstract(call, placements)))
            except TypeError as error:  # no other draw would help
                raise Refused(str(error)) from None
            except ValueError as error:
                reason = str(error)
            else:
                return Trial(case, self.op, call, placements, aliases, plan)
        raise Refused(reason)

    def arguments(self, case: Case, call: Call, arrays: Mapping[str, Any]) -> dict[str, Any]:
        """The keywords of the call, given something for every tensor."""
        options = options_of(self.op.manifest)
        outputs = [tensor.name for tensor in self.spec.with_role("output")]
        keywords = {name: array for name, array in arrays.items() if name not in outputs}
        for p in self.spec.scalars + self.spec.constants:
            value = call.parameters[p.name]
            if not (case.values == "defaults" and value is p.default):
                keywords[p.name] = value
        if outputs:
            keywords[options["out"]] = tuple(arrays[name] for name in outputs)
        if "dtype" in options:
            keywords[options["dtype"]] = call.dtypes
        return keywords

    def _chosen(self, case: Case) -> tuple[Form, dict[str, str]]:
        choices = dict(case.choices)
        dtypes = {variable: choices.get(variable, "") for variable in self.spec.dtypes}
        for form in self.forms:
            if _takes(form, dtypes) and dict(choices_of(form, dtypes)) == choices:
                return form, dtypes
        form = self.forms[0]
        dtypes = {variable: names[0] for variable, names in form.program.domain.variables.items()}
        example = replace(case, choices=choices_of(form, dtypes))
        raise KgenError(f"'{self.spec.name}' has no case '{case}'; one that it has is {example}")

    def _literal(self, case: Case) -> Trial:
        spec = self.spec
        if not 1 <= case.draw <= len(spec.test.cases):
            raise KgenError(f"'{spec.name}' has {len(spec.test.cases)} literal case(s), not {case}")
        written = spec.test.cases[case.draw - 1]
        dtypes = literal.dtypes_of(spec, written)
        arrays = literal.arrays_of(spec, written, dtypes)
        declared = spec.scalars + spec.constants
        parameters: dict[str, Any] = {p.name: written.args.get(p.name, p.default) for p in declared}
        form, op = self._form_for(parameters, set(arrays), dtypes)

        options = options_of(op.manifest)
        keywords = dict(parameters)
        for tensor in (tensor for tensor in spec.tensors if tensor.name in arrays):
            shape, strides = arrays[tensor.name].shape, None
            if spec.layout and len(shape) == len(spec.layout.shape):
                strides = spec.layout.strides[tensor.name]
            keywords[tensor.name] = Abstract(shape, dtypes.get(tensor.dtype, tensor.dtype), strides)
        if "dtype" in options:
            keywords[options["dtype"]] = dtypes
        if "shape" in options:
            keywords[options["shape"]] = written.args.get(options["shape"])
        try:
            plan = op.plan(**keywords)
        except (TypeError, ValueError) as error:
            cause = f"the op refuses this case: {error}"
            raise SpecError(written.where, cause, "change its args") from None

        shapes = {name: a.shape for name, a in (*arrays.items(), *plan.outputs.items())}
        sizes = {axis: plan.sizes.get(axis, 1) for axis in spec.named_axes}
        call = Call(spec, form, dtypes, parameters, _group(spec, shapes), sizes, arrays)
        placements = {}
        for name, shape in shapes.items():
            strides = spec.layout.strides[name] if spec.layout else layouts.dense(shape)
            placements[name] = Placement(shape, strides)
            if name in arrays and not draw.is_consistent(arrays[name], placements[name]):
                cause = f"this case gives different values to elements of '{name}' that coincide"
                raise SpecError(written.where, cause, "repeat them as the layout's strides do")
        literal.expected(call, written)
        plan = op.plan(**self.arguments(case, call, _abstract(call, placements)))
        return Trial(case, op, call, placements, {}, plan)

    def _form_for(
        self, parameters: Mapping[str, Value], passed: set[str], dtypes: Mapping[str, str]
    ) -> tuple[Form, Op]:
        given = {t.name for t in self.spec.tensors if t.optional} & passed

        def suits(form: Form) -> bool:
            made_for = all(str(parameters[k]) == str(v) for k, v in form.constants.items())
            return made_for and set(form.given) == given and _takes(form, dtypes)

        if built := next(filter(suits, self.forms), None):
            return built, self.op
        constants = {p.name: parameters[p.name] for p in self.spec.constants}
        return next(filter(suits, forms_of(self.spec, self._library, constants))), self._spare


def choices_of(form: Form, dtypes: Mapping[str, str]) -> tuple[tuple[str, str], ...]:
    constants = ((name, str(value)) for name, value in form.constants.items())
    return (*dtypes.items(), *constants, *((name, GIVEN) for name in form.given))


def _takes(form: Form, dtypes: Mapping[str, str]) -> bool:
    return all(dtypes[name] in allowed for name, allowed in form.program.domain.variables.items())


def _abstract(call: Call, placements: Mapping[str, Placement]) -> dict[str, Abstract]:
    views = {}
    for tensor in call.tensors:
        placement, dtype = placements[tensor.name], call.dtype(tensor)
        address = placement.skew * numbers.numpy_type(dtype).itemsize
        views[tensor.name] = Abstract(placement.shape, dtype, placement.strides, address)
    return views


def _group(spec: Spec, shapes: Mapping[str, Shape]) -> Shape:
    own = []
    for tensor in spec.tensors:
        if GROUP in tensor.axes and tensor.name in shapes:
            start, shape = tensor.dims.index((GROUP,)), shapes[tensor.name]
            own.append(shape[start : start + len(shape) - len(tensor.dims) + 1])
    return np.broadcast_shapes(*own)
