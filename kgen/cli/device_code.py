"""Compiles a generated `.cu` for the device. A C++ template is only checked once instantiated."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from math import prod

from kgen import resources
from kgen.dtypes import DTYPES
from kgen.errors import BackendError
from kgen.ir.types import Type
from kgen.manifest import Form, Manifest, Stage, TypeRule
from kgen.runtime.backends import nvrtc
from kgen.runtime.backends.base import Source
from kgen.runtime.dispatch import Launch, plan_launch
from kgen.runtime.facts import Operand

# Two extents; then for written and for other tensors, their strides and an offset in elements.
_View = tuple[tuple[int, int], int]
_LAYOUTS: tuple[tuple[tuple[int, int], _View, _View], ...] = (
    ((256, 256), ((256, 1), 0), ((256, 1), 0)),  # dense
    ((256, 256), ((256, 1), 0), ((1, 256), 0)),  # transposed
    ((255, 255), ((255, 1), 0), ((1, 255), 0)),  # transposed, at odd sizes
    ((256, 256), ((512, 1), 0), ((0, 1), 0)),  # one row for all
    ((256, 256), ((512, 1), 0), ((1, 0), 0)),  # one column for all
    ((256, 256), ((256, 1), 1), ((256, 1), 0)),  # misaligned
    ((256, 256), ((256, 1), 1), ((256, -1), 0)),  # reversed
    ((255, 255), ((255, 1), 0), ((257, 1), 0)),  # odd rows
    ((255, 3), ((3, 1), 0), ((0, 1), 0)),  # short rows
    ((255, 255), ((257, 1), 0), ((257, 1), 0)),  # odd rows, with gaps between them
    ((256, 256), ((1024, 2), 0), ((1024, 2), 0)),  # every other element
    ((1 << 16, 1 << 16), ((1 << 17, 1), 0), ((1 << 17, 1), 0)),  # 64-bit offsets
)


def compile_every_kernel(manifest: Manifest, cuda: str, architectures: Sequence[str]) -> int:
    """How many instantiations were compiled for each architecture."""
    found = (launch.instantiation for launch in representative_launches(manifest))
    instantiations = list(dict.fromkeys(found))
    # A numeric constant with no default reaches the source only as a macro.
    defines = {p.macro: "1" for p in manifest.constants if p.macro and p.default is None}
    source = Source(f"{manifest.name}.cu", cuda, resources.device_headers(), defines)
    for architecture in architectures:
        try:
            nvrtc.compile_cubin(source, instantiations, architecture)
        except BackendError as error:
            raise BackendError(f"--arch {architecture}: {error}") from None
    return len(instantiations)


def representative_launches(manifest: Manifest) -> Iterator[Launch]:
    """For each stage of each form: every layout in its narrowest types, and one in each type."""
    for form in manifest.forms:
        for stage, (index, dtypes) in product(form.stages, enumerate(_choices(manifest, form))):
            for layout in _LAYOUTS if index == 0 else _LAYOUTS[:1]:
                if launch := _plan(manifest, stage, dtypes, *layout):
                    yield launch


def _choices(manifest: Manifest, form: Form) -> Iterator[dict[str, str]]:
    """Each variable takes each of its types, narrowest first; not every combination is made."""
    allowed = {
        variable: sorted(names, key=lambda name: DTYPES[name].size)
        for variable, names in {**manifest.dtypes, **form.dtypes}.items()
    }
    combinations = (dict(zip(allowed, names, strict=True)) for names in product(*allowed.values()))
    if not form.same_size:
        longest = max(map(len, allowed.values()), default=1)
        for index in range(longest):
            yield {variable: names[index % len(names)] for variable, names in allowed.items()}
        return
    seen: set[tuple[str, str]] = set()
    for dtypes in combinations:
        if not seen.issuperset(dtypes.items()) and _bitcasts_fit(form, dtypes):
            seen.update(dtypes.items())
            yield dtypes


def _plan(
    manifest: Manifest,
    stage: Stage,
    dtypes: Mapping[str, str],
    extents: Sequence[int],
    written: _View,
    read: _View,
) -> Launch | None:
    operands = {}
    for tensor in manifest.tensors:
        size = DTYPES[dtypes.get(tensor.dtype, tensor.dtype)].size
        strides, offset = written if tensor.name in stage.written else read
        operands[tensor.name] = Operand(size, offset * size % 16, strides)
    if stage.layout is not None:
        fixed = prod(size or 1 for size in stage.layout.shape)
        first = max(prod(extents) // fixed, 1)
        extents = [first if size is None else size for size in stage.layout.shape]
    positions = [index % len(extents) for index in range(len(stage.positions))]
    return plan_launch(manifest, stage, dtypes, extents, operands, positions)


def _bitcasts_fit(form: Form, dtypes: Mapping[str, str]) -> bool:
    def size(rule: TypeRule) -> int:
        return DTYPES[Type(rule[1:], rule[0]).resolve(dtypes)].size  # type: ignore[arg-type]

    return all(size(source) == size(target) for source, target in form.same_size)
