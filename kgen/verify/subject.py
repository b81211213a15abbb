"""The op under test, and the call that each case makes of it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kgen.errors import KgenError, SpecError
from kgen.ir.forms import Form, forms_of
from kgen.ir.movement import NEED_AN_ELEMENT
from kgen.manifest import GROUP, Value
from kgen.runtime.arrays import Abstract
from kgen.runtime.dispatch import Launch
from kgen.runtime.op import Op
from kgen.runtime.planning import CallPlan
from kgen.signature import options_of
from kgen.spec.library import Library
from kgen.spec.model import Derivation, Spec
from kgen.verify import contents, draw, layouts, literal, numbers, traits
from kgen.verify.axes import Axes, keywords_of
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
    plan: CallPlan | None  # None if it raises for an index or an empty reduction, as it may have to

    @property
    def launches(self) -> tuple[Launch, ...]:
        return self.plan.launches if self.plan else ()


class Subject:
    """`spare` renders the forms that `op`, if it is a generated one, was not built with."""

    def __init__(
        self, spec: Spec, library: Library, op: Op, seed: int, spare: Op | None = None
    ) -> None:
        self.spec, self.op, self.seed = spec, op, seed
        self.forms = forms_of(spec, library)
        self._library, self._spare = library, spare or op
        self.foreseen: list[Case] = []  # those with a draw that has no plan
        self.differenced: set[tuple[object, ...]] = set()

    def forward_of(self, call: Call) -> Form:
        """For a call of a backward op."""
        assert self.spec.derivation is not None
        forward = self.spec.derivation.forward
        chosen = forward.with_dtypes({name: (dtype,) for name, dtype in call.dtypes.items()})
        given = tuple(name for name in call.form.given if name in call.arrays)
        constants = {p.name: call.parameters[p.name] for p in forward.constants}
        alone = replace(chosen, derivation=Derivation(chosen, given=given))
        (form,) = forms_of(alone, self._library, constants)
        return form

    def trial(self, case: Case) -> Trial:
        if case.layout == LITERAL:
            return self._literal(case)
        form, dtypes = self._chosen(case)
        if layouts.LAYOUTS[case.layout].axis >= 0 and "axis" not in options_of(self.op.manifest):
            raise Refused("it takes no axis=")
        if not draw.pins_of(self.spec, form, case):
            return self._drawn(case, form, dtypes, may_raise=case.values in ("outside", "foreseen"))
        try:  # the spec's ranges and `prepare` were not written for these sizes
            trial = self._drawn(case, form, dtypes, may_raise=True)
            contents.try_drawing(trial.call, trial.placements, case, self.seed)
        except SpecError as error:
            raise Refused(str(error)) from None
        return trial

    def _drawn(self, case: Case, form: Form, dtypes: Mapping[str, str], may_raise: bool) -> Trial:
        op, reason = self.op, "its axes have no size that can be tested"
        for call in draw.attempts(self.spec, form, dtypes, case, self.seed):
            if case.values == "other":
                shaped, op = self._form_for(call.parameters, set(form.given), dtypes)
                call = draw.in_form(call, shaped)
            placements = layouts.place(call, case.layout)
            trial = Trial(case, op, call, placements, layouts.aliases(call, case.layout), None)
            try:
                plan = op.plan(**self.arguments(case, call, _abstract(call, placements)))
            except TypeError as error:  # no other draw would help
                raise Refused(str(error)) from None
            except (IndexError, ValueError) as error:
                reason = str(error)
                if isinstance(error, IndexError) or _reduces_nothing(call, reason):
                    if may_raise:
                        return trial
                    self.foreseen.append(case)
            else:
                return replace(trial, plan=plan)
        raise Refused(reason)

    def arguments(self, case: Case, call: Call, arrays: Mapping[str, Any]) -> dict[str, Any]:
        """The keywords of the call, given something for every tensor or piece."""
        options = options_of(self.op.manifest)
        outputs = [tensor.name for tensor in self.spec.with_role("output")]
        lists = {t.name: [arrays[n] for n in call.pieces(t)] for t in call.tensors if t.is_list}
        arrays = {t.name: lists[t.name] if t.is_list else arrays[t.name] for t in call.tensors}
        keywords = {name: array for name, array in arrays.items() if name not in outputs}
        if (axis := layouts.axis_of(call, case.layout)) >= 0:
            keywords[options["axis"]] = axis
        if case.layout == LITERAL:
            keywords |= keywords_of(self.spec, self.spec.test.cases[case.draw - 1])
        for p in self.spec.scalars + self.spec.constants:
            value = call.parameters[p.name]
            if not (case.values == "defaults" and value is p.default):
                keywords[p.name] = value
        if outputs:
            keywords[options["out"]] = tuple(arrays.get(name) for name in outputs)
        if "dtype" in options:
            keywords[options["dtype"]] = call.dtypes
        return keywords

    def _chosen(self, case: Case) -> tuple[Form, dict[str, str]]:
        choices = dict(case.choices)
        dtypes = {variable: choices.get(variable, "") for variable in self.spec.dtypes}
        for form in self.forms:
            pins = draw.pins_of(self.spec, form, case)
            picking = {
                name: value
                for name, value in case.choices
                if pins.get(name) is None or value == GIVEN
            }
            if _takes(form, dtypes) and dict(choices_of(form, dtypes)) == picking:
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
        parameters |= {name: tuple(v) for name, v in parameters.items() if isinstance(v, list)}
        form, op = self._form_for(parameters, set(arrays), dtypes)

        options = options_of(op.manifest)
        keywords = parameters | keywords_of(spec, written)
        for tensor in (tensor for tensor in spec.tensors if tensor.name in arrays):
            dtype = dtypes.get(tensor.dtype, tensor.dtype)
            if tensor.is_list:
                keywords[tensor.name] = [Abstract(a.shape, dtype) for a in arrays[tensor.name]]
                continue
            shape, strides = arrays[tensor.name].shape, None
            if spec.layout and len(shape) == len(spec.layout.shape):
                strides = spec.layout.strides[tensor.name]
            keywords[tensor.name] = Abstract(shape, dtype, strides)
        if "dtype" in options:
            keywords[options["dtype"]] = dtypes
        if "shape" in options:
            keywords[options["shape"]] = written.args.get(options["shape"])
        try:
            plan = op.plan(**keywords)
        except (IndexError, TypeError, ValueError) as error:
            cause = f"the op refuses this case: {error}"
            raise SpecError(written.where, cause, "change its args") from None

        axes = Axes.of_case(spec, written)
        shapes = {name: axes.declared_shape(name, a.shape) for name, a in plan.outputs.items()}
        arrays = {name: _as_declared(axes, name, array) for name, array in arrays.items()}
        for name, array in arrays.items():
            listed = enumerate(array) if isinstance(array, list) else None
            shapes |= (
                {f"{name}[{k}]": a.shape for k, a in listed} if listed else {name: array.shape}
            )
        sizes = {axis: plan.sizes.get(axis, 1) for axis in draw.axes_of(spec, form)}
        call = Call(spec, form, dtypes, parameters, _group(spec, shapes), sizes, arrays)
        call = _with_lists_joined(call, shapes)
        placements = {}
        for name, shape in shapes.items():
            strides = spec.layout.strides[name] if spec.layout else layouts.dense(shape)
            placements[name] = axes.placed(name, Placement(shape, strides))
            if name in arrays and not contents.is_consistent(arrays[name], placements[name]):
                cause = f"this case gives different values to elements of '{name}' that coincide"
                raise SpecError(written.where, cause, "repeat them as the layout's strides do")
        literal.expected(call, written)
        plan = op.plan(**self.arguments(case, call, _abstract(call, placements)))
        return Trial(case, op, call, placements, {}, plan)

    def _form_for(
        self, parameters: Mapping[str, Value], passed: set[str], dtypes: Mapping[str, str]
    ) -> tuple[Form, Op]:
        given = {t.name for t in self.spec.tensors if t.optional and (t.needs or t.name) in passed}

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
        dtype = call.dtype(tensor)
        for name in call.pieces(tensor):
            shape, strides = placements[name].passed
            address = placements[name].skew * numbers.numpy_type(dtype).itemsize
            views[name] = Abstract(shape, dtype, strides, address)
    return views


def _as_declared(axes: Axes, name: str, given: Any) -> Any:
    if isinstance(given, list):
        return [axes.declared(name, piece) for piece in given]
    return axes.declared(name, given)


def _reduces_nothing(call: Call, refusal: str) -> bool:
    reductions = (n.detail for n in traits.needed_nodes(call.form.program) if n.op == "reduce")
    return any(
        own.kind in NEED_AN_ELEMENT and 0 in call.extents(own.axes) and own.kind in refusal
        for own in reductions
    )


def _with_lists_joined(call: Call, shapes: Mapping[str, Shape]) -> Call:
    """For a literal case. `shapes` are those of the arrays that are passed."""
    widths, arrays = {}, dict(call.arrays)
    for tensor in (tensor for tensor in call.tensors if tensor.is_list):
        join, dim = call.form.program.lists[tensor.name], call.joined_dim(tensor)
        own = [shape for name, shape in shapes.items() if name.startswith(f"{tensor.name}[")]
        widths[join] = tuple(shape[dim] if join.own else 1 for shape in own)
        if tensor.name in arrays:
            arrays[tensor.name] = call.join(tensor, arrays[tensor.name])
    return replace(call, arrays=arrays, widths=widths)


def _group(spec: Spec, shapes: Mapping[str, Shape]) -> Shape:
    own = []
    for tensor in spec.tensors:
        name = f"{tensor.name}[0]" if tensor.is_list else tensor.name
        if GROUP in tensor.axes and name in shapes:
            start, shape = tensor.dims.index((GROUP,)), shapes[name]
            own.append(shape[start : start + len(shape) - len(tensor.dims) + 1])
    return np.broadcast_shapes(*own)
