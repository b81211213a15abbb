"""A call described on the command line: shapes, strides, types and values, but no arrays."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from itertools import cycle, islice
from typing import Any

import click

from kgen import hostexpr, limits
from kgen.cli.options import EVERY_VARIABLE, Command, read_dtypes
from kgen.cli.sizes import EVERY_TENSOR, Shape, Sizes
from kgen.dtypes import DTYPES
from kgen.errors import KgenError, suggest
from kgen.manifest import GROUP, Value
from kgen.signature import free_keyword
from kgen.spec.model import Parameter, Spec, Tensor

DEFAULT_SHAPE = (4096, 4096)
_DEFAULT_PIECES = 4
_PREFERRED_DTYPES = ("f32", "i32")

_OPTIONS = (
    click.option(
        "--shape",
        "shapes",
        multiple=True,
        metavar="[NAME=]D,D,...",
        help="The shape of one tensor, or of all; a tensor with fewer axes takes its part of it. "
        "Repeat it to give each piece of a list its own.",
    ),
    click.option(
        "--strides",
        multiple=True,
        metavar="NAME=S,S,...",
        help="A tensor's strides, in elements. Dense if left out.",
    ),
    click.option(
        "--dtype",
        "dtypes",
        multiple=True,
        metavar="[VARIABLE=]TYPE",
        help="The type of one type variable, or of all. By default f32, where the op takes it.",
    ),
    click.option(
        "--set",
        "settings",
        multiple=True,
        metavar="NAME=VALUE",
        help="A scalar, a constant, the size of an axis, axis, keepdims, or a list's pieces.",
    ),
)


def call_options(command: Command) -> Command:
    """Gives a command the parameters `shapes`, `strides`, `dtypes` and `settings`."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def abstract_call(
    spec: Spec,
    shapes: Sequence[str] = (),
    dtypes: Sequence[str] = (),
    settings: Sequence[str] = (),
    strides: Sequence[str] = (),
    default_shape: Shape = DEFAULT_SHAPE,
    has_algorithm: bool = False,
) -> dict[str, Any]:
    """The call's keyword arguments, with an `Abstract` for each array.

    An optional input is passed only if --shape names it.
    """
    from kgen.cli.axes import shapes_with_axis
    from kgen.runtime.arrays import Abstract

    passed = {tensor.name: tensor for tensor in spec.with_role("input", "update")}
    named = _read_lists("--shape", shapes, [EVERY_TENSOR, *passed])
    steps = _read_lists("--strides", strides, passed)
    each = [_read_lists("--shape", [shape], [EVERY_TENSOR, *passed]) for shape in shapes]
    if any(size < 0 for own in each for shape in own.values() for size in shape):
        raise KgenError("--shape: a size cannot be negative")
    types = _choose_dtypes(spec, dtypes)
    call: dict[str, Any] = _read_settings(spec, settings)
    solve = partial(
        Sizes, spec, values=dict(call), default=default_shape, has_algorithm=has_algorithm
    )
    call = {name: value for name, value in call.items() if " " not in name}  # but the sizes
    sizes = solve(named)
    shape_of: Callable[[Tensor], Shape] = sizes.shape_of
    if (axis := call.get(_keyword("axis", spec), -1)) != -1:
        shape_of = shapes_with_axis(spec, named, axis, solve)
    for name, tensor in passed.items():
        if tensor.optional and name not in {*named, *steps, *call}:
            continue
        shape = named[name] if name in named else shape_of(tensor)
        listed = [own[name] for own in each if name in own and tensor.is_list] or [shape]
        if name in steps and any(len(steps[name]) != len(own) for own in listed):
            cause = f"'{name}' has the shape {shape}, so it takes {len(shape)} strides"
            raise KgenError(f"--strides: {cause}")
        pinned = spec.layout.strides[name] if spec.layout else None
        if pinned is not None and len(pinned) != len(shape):
            pinned = None  # the call is refused for its shape
        dtype, count = types.get(tensor.dtype, tensor.dtype), call.get(name)
        call[name] = Abstract(shape, dtype, steps.get(name, pinned))
        if tensor.is_list:
            count = count or (len(listed) if listed[1:] else _DEFAULT_PIECES)
            call[name] = [
                Abstract(own, dtype, steps.get(name)) for own in islice(cycle(listed), count)
            ]

    given = [tensor for name, tensor in passed.items() if name in call]
    if free := [v for v in spec.dtypes if all(tensor.dtype != v for tensor in given)]:
        chosen = types[free[0]] if len(free) == 1 else {v: types[v] for v in free}
        call[_keyword("dtype", spec)] = chosen
    if not any(GROUP in tensor.axes for tensor in given) and any(
        GROUP in tensor.axes for tensor in spec.with_role("output")
    ):
        call[_keyword("shape", spec)] = sizes.group
    return call


def _keyword(option: str, spec: Spec) -> str:
    taken = {tensor.name for tensor in spec.with_role("input", "update")}
    return free_keyword(option, taken | {p.name for p in spec.scalars + spec.constants})


def _read_lists(option: str, values: Iterable[str], names: Collection[str]) -> dict[str, Shape]:
    lists = {}
    for value in values:
        name, _, text = value.rpartition("=")
        if name not in names:
            known = [known for known in names if known]
            listed = f"its inputs are {', '.join(known)}" if known else "it has no inputs"
            cause = f"the op has no input '{name}'" if name else "write NAME= before the numbers"
            raise KgenError(f"{option} {value}: {cause}; {suggest(name, known, listed)}")
        words = [word for word in re.split(r"[,x\s]+", text.strip("()[] ")) if word]
        if not all(re.fullmatch(r"-?[0-9]{1,18}", word) for word in words):
            raise KgenError(f"{option} {value}: write whole numbers with commas, as in 4096,1024")
        lists[name] = tuple(map(int, words))
    return lists


def _choose_dtypes(spec: Spec, values: Sequence[str]) -> dict[str, str]:
    wanted = read_dtypes(values)
    for variable, names in wanted.items():
        if len(names) > 1:
            raise KgenError("--dtype: a call has one type for each variable, as in T=f16,U=f32")
        if variable == EVERY_VARIABLE:
            offered = {name for allowed in spec.dtypes.values() for name in allowed}
            offered = offered or {tensor.dtype for tensor in spec.tensors}
        elif variable in spec.dtypes:
            offered = set(spec.dtypes[variable])
        else:
            known = ", ".join(spec.dtypes) or "none"
            raise KgenError(f"--dtype: '{variable}' is not a type variable; the op has {known}")
        if names[0] not in offered:
            known = ", ".join(name for name in DTYPES if name in offered)
            raise KgenError(f"--dtype: '{spec.name}' does not take {names[0]}; it takes {known}")
    chosen = {}
    for variable, allowed in spec.dtypes.items():
        asked = wanted.get(variable) or wanted.get(EVERY_VARIABLE, [])
        chosen[variable] = next(n for n in (*asked, *_PREFERRED_DTYPES, *allowed) if n in allowed)
    return chosen


def _read_settings(spec: Spec, settings: Iterable[str]) -> dict[str, Any]:
    parameters = {parameter.name: parameter for parameter in spec.scalars + spec.constants}
    passed = (axis for tensor in spec.with_role("input", "update") for axis in tensor.axes)
    given_axes = [axis for axis in dict.fromkeys(passed) if axis != GROUP and axis not in spec.axes]
    values: dict[str, Any] = {}
    for setting in settings:
        name, equals, text = setting.partition("=")
        if not equals:
            raise KgenError(f"--set {setting}: write NAME=VALUE, as in alpha=0.5")
        if name in parameters:
            values[name] = _read_value(parameters[name], text)
        elif any(t.name == name and t.is_list for t in spec.with_role("input", "update")):
            if not (re.fullmatch("[0-9]{1,9}", text) and 1 <= int(text) <= limits.PIECES):
                raise KgenError(f"--set {setting}: write how many pieces, 1 to {limits.PIECES:,}")
            values[name] = int(text)
        elif name == "keepdims" or (name == "axis" and text.lower() == "none"):
            words = {"true": True, "false": False, "none": None}
            values[_keyword(name, spec)] = words.get(text.lower(), text)
        elif name == "axis":
            (axes,) = _read_lists("--set axis", [text], [EVERY_TENSOR]).values()
            values[_keyword(name, spec)] = axes[0] if len(axes) == 1 else axes
        elif name in given_axes:
            if not re.fullmatch("[0-9]{1,18}", text):
                raise KgenError(f"--set {setting}: write the size of the axis, as in {name}=128")
            values[hostexpr.size_key(name)] = int(text)
        else:
            known = [*parameters, *given_axes]
            listed = f"it has {', '.join(known) or 'none'}"
            cause = f"the op has no scalar or constant '{name}', and no input has such an axis"
            raise KgenError(f"--set {setting}: {cause}; {suggest(name, known, listed)}")
    if missing := [n for n, p in parameters.items() if p.default is None and n not in values]:
        example = " ".join(f"--set {name}=VALUE" for name in missing)
        raise KgenError(f"'{spec.name}' has no default for {', '.join(missing)}; add {example}")
    return values


def _read_value(parameter: Parameter, text: str) -> Value | Shape:
    if parameter.type == "list[int]":
        return _read_lists(f"--set {parameter.name}", [text], [EVERY_TENSOR])[EVERY_TENSOR]
    if parameter.type == "word":
        return text
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    for read in (int, float):
        try:
            return read(text)
        except ValueError:
            continue
    raise KgenError(f"--set {parameter.name}={text}: write a number, true or false")
