"""Matches a call's arguments to an op's parameters, and checks each on its own."""

import inspect
import numbers
import operator
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, cast

from kgen import limits
from kgen.dtypes import DTYPES, SPELLINGS
from kgen.errors import suggest, with_article
from kgen.manifest import Manifest, Parameter, Value
from kgen.signature import keyword_for, options_of, piece_names

_PLAIN_DTYPES = {"float": "f64", "int": "i64", "bool": "bool"}
_WANTED = {"float": "a real number", "int": "an integer", "bool": "True or False"}
_OPTION_DEFAULTS = {"axis": -1, "keepdims": False}

Axis = int | tuple[int, ...] | None


class Options(NamedTuple):
    dtype: str | tuple[tuple[str, str], ...] | None = None
    shape: tuple[int, ...] | None = None
    axis: Axis = -1
    keepdims: bool = False


class Arguments(NamedTuple):
    arrays: dict[str, Any]  # those that were passed, in the op's order; a list's, piece by piece
    scalars: dict[str, Value]
    constants: dict[str, Value]
    options: Options


class Signature:
    """An argument of None counts as left out."""

    def __init__(self, manifest: Manifest) -> None:
        self._manifest = manifest
        self._passed = [tensor for tensor in manifest.tensors if tensor.role != "output"]
        self._outputs = [tensor.name for tensor in manifest.tensors if tensor.role == "output"]
        self._lists = {tensor.name for tensor in manifest.tensors if tensor.is_list}
        self.names = [p.name for p in self._passed]
        self.names += [p.name for p in manifest.scalars + manifest.constants]
        self.options = options_of(manifest)
        parameters = (p for p in manifest.scalars + manifest.constants if p.default is not None)
        self._defaults = {p.name: p.default for p in parameters}
        self._defaults |= {tensor.name: None for tensor in self._passed if tensor.optional}

    def __str__(self) -> str:
        shown = {name: f"={value!r}" for name, value in self._defaults.items()}
        parts = [name + shown.get(name, "") for name in self.names]
        options = [f"{k}={_OPTION_DEFAULTS.get(o)}" for o, k in self.options.items()]
        return f"{self._manifest.name}({', '.join(parts + ['*'] * bool(options) + options)})"

    def for_inspect(self) -> inspect.Signature:
        kind, parameters, after_optional = inspect.Parameter, [], False
        for name in self.names:
            after_optional |= name in self._defaults  # Python allows no required one after that
            default = self._defaults.get(name) if after_optional else kind.empty
            parameters.append(kind(name, kind.POSITIONAL_OR_KEYWORD, default=default))
        for option, name in self.options.items():
            default = _OPTION_DEFAULTS.get(option)
            parameters.append(kind(name, kind.KEYWORD_ONLY, default=default))
        return inspect.Signature(parameters)

    def match(self, args: Sequence[Any], keywords: Mapping[str, Any]) -> dict[str, Any]:
        """What is passed, by name."""
        if len(args) > len(self.names):
            raise TypeError(f"{self} takes {len(self.names)} arguments, not {len(args)}")
        given = dict(zip(self.names, args, strict=False))
        for name, value in keywords.items():
            if name in given:
                raise TypeError(f"'{name}' is passed both by position and by keyword")
            if name not in self.names and name not in self.options.values():
                raise self._unknown(name)
            given[name] = value
        return given

    def with_defaults(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Every argument but the options, unchecked."""
        values = {name: given.get(name) for name in self.names}
        for name in (name for name in self.names if values[name] is None):
            if name not in self._defaults:
                raise TypeError(f"'{name}' is missing from the call to {self}")
            values[name] = self._defaults[name]
        return values

    def chosen(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """The options that are passed, by their usual names."""
        return {o: given[keyword] for o, keyword in self.options.items() if keyword in given}

    def bind(self, args: Sequence[Any], keywords: Mapping[str, Any]) -> Arguments:
        given = self.match(args, keywords)
        values, arrays = self.with_defaults(given), dict[str, Any]()
        chosen = self.chosen(given)
        passed = {tensor.name: values[tensor.name] for tensor in self._passed}
        if (out := chosen.get("out")) is not None:
            passed |= self.read_out(out)
        for name, array in passed.items():
            if array is not None:
                arrays |= self._named(name, array)
        return Arguments(
            arrays,
            {p.name: self._read(p, values[p.name]) for p in self._manifest.scalars},
            {p.name: self._read(p, values[p.name]) for p in self._manifest.constants},
            self.read_options(chosen),
        )

    def read_options(self, chosen: Mapping[str, Any]) -> Options:
        return Options(
            _read_dtypes(chosen.get("dtype")),
            _read_shape(chosen.get("shape")),
            _read_axis(chosen.get("axis", -1)),
            _read_flag(self.options.get("keepdims", ""), chosen.get("keepdims")),
        )

    def _unknown(self, name: str) -> TypeError:
        if name == keyword_for("keepdims", self._manifest):
            return TypeError(f"{self} takes no {name}=, since it reduces no axis that axis= names")
        fix = suggest(name, [*self.names, *self.options.values()], "remove it")
        return TypeError(f"{self} has no argument '{name}'; {fix}")

    def _named(self, name: str, given: Any) -> dict[str, Any]:
        if name not in self._lists:
            return {name: given}
        if not isinstance(given, tuple | list):
            raise TypeError(f"'{name}' must be a list or tuple of arrays, not {_shown(given)}")
        if not given:
            raise ValueError(f"'{name}' is an empty list; it needs at least one array")
        return dict(zip(piece_names(name, len(given)), given, strict=True))

    def read_out(self, out: Any) -> dict[str, Any]:
        arrays = out if isinstance(out, tuple | list) else (out,)
        is_nested = len(arrays) == 1 and isinstance(arrays[0], tuple | list | None)
        if len(self._outputs) == 1 and self._outputs[0] in self._lists and not is_nested:
            arrays = (out,)
        if len(arrays) != len(self._outputs):
            raise TypeError(
                f"{self.options['out']}= takes {len(self._outputs)} array(s), for "
                f"{', '.join(self._outputs)}, but was given {len(arrays)}"
            )
        return {name: a for name, a in zip(self._outputs, arrays, strict=True) if a is not None}

    def _read(self, parameter: Parameter, value: Any) -> Value:
        name = parameter.name
        if parameter.type == "list[int]":
            return cast(Value, _read_integers(name, value))  # only host expressions see it
        if parameter.type == "word":
            if not isinstance(value, str):
                raise TypeError(f"'{name}' must be a string, not {_shown(value)}")
            if not (value.isascii() and value.isidentifier()) or len(value) > limits.NAME_LENGTH:
                raise ValueError(f"'{name}' must be a single word, not {_shown(value)}")
            return str(value)
        number = _python_number(value)
        if number is None:
            wanted = _WANTED.get(parameter.type, "a number")
            raise TypeError(f"'{name}' must be {wanted}, not {_shown(value)}")
        dtype = _PLAIN_DTYPES.get(parameter.type)
        return number if dtype is None else convert(name, number, dtype)


def returned(results: Sequence[Any]) -> Any:
    """One output comes back alone, and several as a tuple."""
    return results[0] if len(results) == 1 else tuple(results) or None


def _read_integers(name: str, given: Any) -> tuple[int, ...]:
    is_vector = hasattr(given, "__array_interface__") and len(getattr(given, "shape", ())) == 1
    if not (isinstance(given, tuple | list | range) or is_vector):
        raise TypeError(f"'{name}' must be a list of integers, not {_shown(given)}")
    if not len(given):
        raise ValueError(f"'{name}' is an empty list; it needs at least one integer")
    items = []
    for place, item in enumerate(given):
        if type(item) is not int or item.bit_length() > 63:
            if (number := _python_number(item)) is None:
                raise TypeError(f"'{name}[{place}]' must be an integer, not {_shown(item)}")
            item = convert(f"{name}[{place}]", number, "i64")
        items.append(item)
    return tuple(items)


def convert(name: str, number: Value, dtype: str) -> Value:
    """A scalar as the kernel takes it for `dtype`; every float is passed in 64 bits."""
    kind = DTYPES[dtype].kind
    if kind == "float":
        try:
            return float(number)
        except OverflowError:
            raise ValueError(f"'{name}' is too large for a float") from None
    if not isinstance(number, int) or (kind == "bool" and number not in (0, 1)):
        raise TypeError(f"'{name}' must be {_WANTED[kind]}, not {_shown(number)}")
    check_range(f"'{name}'", number, dtype)
    return bool(number) if kind == "bool" else int(number)


def check_range(subject: str, number: int, dtype: str) -> None:
    low, high = DTYPES[dtype].bounds
    if not low <= number <= high:
        shown = number if int(number).bit_length() < 256 else "huge"
        raise ValueError(f"{subject} is {shown}, outside the range of {dtype}, {low} to {high}")


def dtype_name(dtype: Any) -> str | None:
    """kgen's name for one of its own spellings, or for a NumPy, ml_dtypes or torch type."""
    if isinstance(dtype, str):
        return SPELLINGS.get(dtype)
    if type(dtype).__module__ == "torch":
        return SPELLINGS.get(str(dtype).removeprefix("torch."))
    import numpy as np

    try:
        return SPELLINGS.get(np.dtype(dtype).name) if dtype is not None else None
    except (TypeError, ValueError):
        return None


def _python_number(value: Any) -> bool | int | float | None:
    if type(value) in (bool, int, float):
        return value  # type: ignore[no-any-return]
    # Scalars and 0-d arrays of NumPy and ml_dtypes. Reading a device's would stall it.
    if hasattr(value, "__array_interface__") and getattr(value, "shape", None) == ():
        value = value.item() if value.dtype.kind not in "mM" else None
    if isinstance(value, bool):
        return value
    if isinstance(value, numbers.Integral):
        return int(value)
    return float(value) if isinstance(value, numbers.Real) else None


def _shown(value: Any) -> str:
    simple = value is None or isinstance(value, str | float | complex | tuple | bool)
    small = isinstance(value, int) and value.bit_length() < 256
    return repr(value)[:60] if simple or small else with_article(type(value).__name__)


def _read_dtypes(option: Any) -> str | tuple[tuple[str, str], ...] | None:
    def read(dtype: Any) -> str:
        if (name := dtype_name(dtype)) is None:
            raise TypeError(f"{dtype!r} is not one of kgen's dtypes: {', '.join(DTYPES)}")
        return name

    if isinstance(option, Mapping):
        return tuple((str(variable), read(dtype)) for variable, dtype in option.items())
    return None if option is None else read(option)


def _read_shape(option: Any) -> tuple[int, ...] | None:
    if option is None:
        return None
    try:
        shape = tuple(map(operator.index, option if isinstance(option, Sequence) else [option]))
    except TypeError:
        raise TypeError(f"a shape is a tuple of integers, not {_shown(option)}") from None
    if any(size < 0 for size in shape):
        raise ValueError(f"the shape {shape} has a negative size")
    return shape


def _read_axis(option: Any) -> Axis:
    if option is None:
        return None
    listed = option if isinstance(option, tuple | list | range) else [option]
    try:
        axes = tuple(map(operator.index, listed))
    except TypeError:
        cause = f"an axis is an integer, a tuple of them or None, not {_shown(option)}"
        raise TypeError(cause) from None
    return axes[0] if len(axes) == 1 else axes


def _read_flag(name: str, option: Any) -> bool:
    if option is not None and _python_number(option) not in (False, True):
        raise TypeError(f"{name}= must be True or False, not {_shown(option)}")
    return bool(option)
