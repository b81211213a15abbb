"""Checks a call, and lays out its outputs. No kernel is chosen yet."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from kgen import hostexpr, limits
from kgen.dtypes import DTYPES, resolve
from kgen.manifest import Form, Manifest, Value
from kgen.runtime import faults, layouts, overlap
from kgen.runtime.arguments import Options, check_range, convert
from kgen.runtime.arrays import Abstract
from kgen.runtime.axes import AxisChoice
from kgen.runtime.lists import Lists
from kgen.runtime.shapes import Space, check_new, check_rank, solve_space
from kgen.runtime.unit import Unit
from kgen.runtime.variables import solve_dtypes


class Laid(NamedTuple):
    """A call that has been checked, with its outputs laid out."""

    manifest: Manifest  # with each list joined
    form: Form
    dtypes: dict[str, str]
    constants: dict[str, Value]
    known: dict[str, Value]
    space: Space
    choice: AxisChoice
    lists: Lists
    views: dict[str, Abstract]  # as they are declared
    arrays: dict[str, Abstract]  # as they are passed, with each list joined
    outputs: dict[str, Abstract]  # as in `CallPlan`


def lay_out(
    unit: Unit,
    passed: Mapping[str, Abstract],
    scalars: Mapping[str, Value],
    constants: Mapping[str, Value],
    options: Options,
) -> Laid:
    """Under torch.compile, sizes, strides and integer scalars may be symbols."""
    manifest = unit.manifest
    lists = Lists(manifest, passed)
    dtypes = solve_dtypes(manifest, lists.samples, options)
    constants = typed(manifest, constants, dtypes)
    values = {**constants, **typed(manifest, scalars, dtypes)}
    given = _given(manifest, lists.samples)
    form = unit.form(given, constants, dtypes)
    manifest, passed = lists.join(form, options.axis)
    if any(tensor.needs for tensor in manifest.tensors):
        made = tuple(t for t in manifest.tensors if not t.needs or t.name in given)
        manifest = replace(manifest, tensors=made)

    shapes = {name: view.shape for name, view in passed.items()}
    choice = AxisChoice(manifest, shapes, options.axis, options.keepdims)
    views = _as_declared(manifest, passed, choice, options)
    space = solve_space(manifest, form, views, values, _asked_shape(manifest, views, options))
    known = {**values, **space.known}
    check_values(form, dtypes, known)
    _check_bitcasts(form, dtypes)

    spreadable = choice.spreadable(form)
    outputs = {}
    for tensor in manifest.tensors:
        name = tensor.name
        if tensor.role != "input" and name in passed:
            overlap.refuse_self_overlap(name, passed[name].region)
        if tensor.role != "output":
            continue
        dtype = dtypes.get(tensor.dtype, tensor.dtype)
        dense = choice.passed(tensor, Abstract(space.shape_of(tensor), dtype))
        check_new(tensor, dense.shape)
        if name in passed:
            if (shape := passed[name].shape) != dense.shape:
                cause = f"has shape {shape}, but must have shape {dense.shape}"
                raise ValueError(f"the output '{name}' {cause}")
            outputs[name] = passed[name]
            continue
        new = Abstract(
            dense.shape, dtype, layouts.output_strides(manifest, form, tensor, dense.shape, passed)
        )
        suits = all(dim[0] in spreadable for dim in choice.broken(tensor, new))
        outputs[name] = views[name] = new if suits else dense
        if manifest.layout:
            pinned = layouts.pinned_shape(manifest.layout, views, None)
            layouts.check_pinned(manifest.layout, pinned, tensor, views[name])

    arrays = {**passed, **outputs}
    outputs = lists.cut(manifest, outputs, space, known)
    return Laid(
        manifest, form, dtypes, constants, known, space, choice, lists, views, arrays, outputs
    )


def results_of(
    manifest: Manifest, lists: Mapping[str, Sequence[str]], arrays: Mapping[str, Any]
) -> list[Any]:
    """One for each output, picked from the call's arrays; None for one that is not made."""
    return [
        [arrays[name] for name in lists[t.name]] if t.name in lists else arrays.get(t.name)
        for t in manifest.tensors
        if t.role == "output"
    ]


def _given(manifest: Manifest, passed: Collection[str]) -> set[str]:
    """The optional tensors of a call."""
    for tensor in manifest.tensors:
        if tensor.needs and tensor.name in passed and tensor.needs not in passed:
            cause = f"'{tensor.needs}' is not passed, so there is no '{tensor.name}'"
            raise TypeError(f"{cause}; pass None in its place among the outputs")
    return {t.name for t in manifest.tensors if t.optional and (t.needs or t.name) in passed}


def _as_declared(
    manifest: Manifest, passed: Mapping[str, Abstract], choice: AxisChoice, options: Options
) -> dict[str, Abstract]:
    """The views with their dimensions as the spec declares them."""
    views = {}
    for tensor in manifest.tensors:
        if (view := passed.get(tensor.name)) is None:
            continue
        if manifest.layout:
            pinned = layouts.pinned_shape(manifest.layout, passed, options.shape)
            view = layouts.check_pinned(manifest.layout, pinned, tensor, view)
        if choice.is_default or len(view.shape) > limits.RANK:
            check_rank(tensor, view)
        if choice.is_default or tensor.role != "output":  # whose shape is checked as it is passed
            views[tensor.name] = choice.declared(tensor, view, {})
    return views


def _asked_shape(
    manifest: Manifest, views: Mapping[str, Abstract], options: Options
) -> tuple[int, ...] | None:
    layout = manifest.layout
    if layout and options.shape is None and not views and None not in layout.shape:
        dims = manifest.tensors[0].dims
        if ("...",) in dims:
            first = dims.index(("...",))
            shape = layouts.pinned_shape(layout, views, None)
            return shape[first : first + len(shape) - len(dims) + 1]
    return options.shape


def typed(
    manifest: Manifest, values: Mapping[str, Value], dtypes: Mapping[str, str]
) -> dict[str, Value]:
    found = dict(values)
    for p in manifest.scalars + manifest.constants:
        if p.type in dtypes and p.name in values:
            found[p.name] = convert(p.name, values[p.name], dtypes[p.type])
    return found


def check_values(form: Form, dtypes: Mapping[str, str], known: Mapping[str, Value]) -> None:
    for text in form.conditions:
        if not hostexpr.evaluate(text, known):
            raise faults.refusal(form, text, known)
    for text, rule in form.fits:
        if DTYPES[dtype := resolve(rule, dtypes)].kind == "int":
            check_range(f"'{text}'", hostexpr.evaluate(text, known), dtype)


def _check_bitcasts(form: Form, dtypes: Mapping[str, str]) -> None:
    for sides in form.same_size:
        source, target = (DTYPES[resolve(rule, dtypes)] for rule in sides)
        if source.size != target.size:
            raise TypeError(
                f"the formula bitcasts between {source.name} and {target.name}, which take "
                f"{source.size} and {target.size} bytes"
            )
