"""The arguments that several commands share, and the specs that they choose."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click

from kgen import resources
from kgen.dtypes import DTYPES, GROUPS, SPELLINGS
from kgen.errors import GradientError, KgenError, suggest
from kgen.spec.library import Library, spec_files_below
from kgen.spec.model import Spec

Command = TypeVar("Command", bound=Callable[..., Any])

DEFAULT_FOLDER = "specs"
CATALOGUE = str(resources.CATALOGUE)
EVERY_VARIABLE = ""


def split_commas(values: Iterable[str]) -> tuple[str, ...]:
    return tuple(word.strip() for value in values for word in value.split(",") if word.strip())


def _read_shard(
    _context: click.Context, _option: click.Parameter, text: str | None
) -> tuple[int, int] | None:
    if text is None:
        return None
    found = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise click.BadParameter("write I/N with I from 1 to N, as in 2/4")
    return int(found[1]), int(found[2])


targets = click.argument("targets", nargs=-1, metavar="[SPEC]...")
family = click.option(
    "--family",
    multiple=True,
    metavar="NAME",
    callback=lambda _context, _option, values: split_commas(values),
    help="Only the ops of this family. Repeatable.",
)
dtype = click.option(
    "--dtype",
    multiple=True,
    metavar="TYPE",
    help="Only these types: f16,bf16 or floats, or U=f32 for one type variable. Repeatable.",
)
jobs = click.option(
    "--jobs",
    "-j",
    type=click.IntRange(min=1),
    default=1,
    metavar="N",
    help="Work on N ops at once.",
)
shard = click.option(
    "--shard",
    metavar="I/N",
    callback=_read_shard,
    help="Only every Nth op, starting at the Ith.",
)


def grad(effect: str) -> Callable[[Command], Command]:
    return click.option("--grad", is_flag=True, help=effect)


def calls(effect: str) -> Callable[[Command], Command]:
    kind = click.Path(dir_okay=False, path_type=Path)
    return click.option("--calls", "recording", type=kind, metavar="FILE", help=effect)


def backwards(
    library: Library, specs: Sequence[Spec], targets: Sequence[str]
) -> tuple[dict[Spec, Spec], list[KgenError]]:
    """Each spec's backward. One that has none is an error, unless it only came with its folder."""
    from kgen.ir.forms import forms_of
    from kgen.ir.gradients.specs import backward_of

    named = {s.name for s in library.select([t for t in targets if not os.path.isdir(t)])}
    found, errors = {}, list[KgenError]()
    for spec in specs:
        try:
            backward = backward_of(spec)
            forms_of(backward, library)
            found[spec] = backward
        except KgenError as error:
            if spec.name in named or not isinstance(error, GradientError):
                errors.append(error)
            else:
                click.echo(f"No gradient for {spec.name}: {error.where}: {error.cause}", err=True)
    return found, errors


def select(
    library: Library,
    targets: Sequence[str],
    family: Sequence[str] = (),
    dtype: Sequence[str] = (),
    shard: tuple[int, int] | None = None,
    fallback_to_catalogue: bool = True,
) -> list[Spec]:
    """The specs that a command line names, with `dtypes` narrowed. Only a shard can be empty."""
    specs, errors = gather(library, targets, fallback_to_catalogue)
    raise_together(errors)
    return choose(specs, family, dtype, shard)


def select_one(library: Library, target: str, name: str | None = None, grad: bool = False) -> Spec:
    specs = select(library, [target])
    named = [spec for spec in specs if name in (None, spec.name)]
    if len(named) != 1:
        known = ", ".join(spec.name for spec in specs)
        cause = f"no spec named '{name}'" if name else f"{len(specs)} specs"
        raise KgenError(f"'{target}' holds {cause}; choose with --name from {known}")
    if not grad:
        return named[0]
    from kgen.ir.gradients.specs import backward_of

    return backward_of(named[0])


def gather(
    library: Library, targets: Sequence[str], fallback_to_catalogue: bool
) -> tuple[list[Spec], list[KgenError]]:
    """The specs of every file that can be read, and the error of each one that cannot."""
    readable, errors = [], []
    for target in targets or [_default_target(fallback_to_catalogue)]:
        files = list(map(str, spec_files_below(target))) if os.path.isdir(target) else []
        for item in files or [target]:
            try:
                library.select([item])
                readable.append(item)
            except KgenError as error:
                errors.append(error)
    try:
        return library.select(readable), errors
    except KgenError as error:
        return [], [*errors, error]


def _default_target(fallback_to_catalogue: bool) -> str:
    if os.path.isdir(DEFAULT_FOLDER):
        return DEFAULT_FOLDER
    if fallback_to_catalogue:
        return CATALOGUE
    raise KgenError(
        f"there is no {DEFAULT_FOLDER}/ folder here; name a spec file, a folder or an op from "
        "'kgen list', or start a spec with 'kgen new NAME'"
    )


def raise_together(errors: Iterable[KgenError]) -> None:
    # Specs that call one broken spec all fail with its error.
    if messages := list(dict.fromkeys(map(str, errors))):
        raise KgenError("\n\n".join(messages))


def choose(
    specs: Sequence[Spec],
    family: Sequence[str],
    dtype: Sequence[str],
    shard: tuple[int, int] | None,
) -> list[Spec]:
    families = sorted({spec.family for spec in specs} - {""})
    for name in family:
        if name not in families:
            listed = f"choose from {', '.join(families)}" if families else "they have no 'family'"
            fix = suggest(name, families, listed)
            raise KgenError(f"none of these specs is in the family '{name}'; {fix}")
    chosen = [spec for spec in specs if not family or spec.family in family]
    if wanted := read_dtypes(dtype):
        chosen = [narrowed for spec in chosen if (narrowed := _narrow(spec, wanted))]
        if not chosen:
            cause = f"none of these specs takes --dtype {' '.join(dtype)}"
            raise KgenError(f"{cause}; 'kgen list' shows the dtypes of each")
    return chosen[shard[0] - 1 :: shard[1]] if shard else chosen


def read_dtypes(values: Iterable[str]) -> dict[str, list[str]]:
    """The types that --dtype gives to each type variable that it names, and to `EVERY_VARIABLE`."""
    wanted: dict[str, list[str]] = {}
    for value in values:
        variable = EVERY_VARIABLE
        for word in split_commas([value]):
            if "=" in word:
                variable, _, word = word.partition("=")
            if word not in SPELLINGS and word not in GROUPS:
                fix = suggest(word, [*SPELLINGS, *GROUPS], f"choose from {', '.join(DTYPES)}")
                raise KgenError(f"--dtype: '{word}' is not a type; {fix}")
            wanted.setdefault(variable, []).extend(GROUPS.get(word) or [SPELLINGS[word]])
    return wanted


def _narrow(spec: Spec, wanted: Mapping[str, Sequence[str]]) -> Spec | None:
    """A variable that takes none of the unnamed types, such as an index's, keeps its own."""
    if not wanted.keys() - {EVERY_VARIABLE} <= spec.dtypes.keys():
        return None
    general = wanted.get(EVERY_VARIABLE, ())
    kept = {
        variable: tuple(name for name in names if name in wanted.get(variable, general))
        for variable, names in spec.dtypes.items()
    }
    if any(variable in wanted and not names for variable, names in kept.items()):
        return None
    if not spec.dtypes:
        return spec if any(tensor.dtype in general for tensor in spec.tensors) else None
    if not any(kept.values()):
        return None
    return spec.with_dtypes({v: names or spec.dtypes[v] for v, names in kept.items()})
