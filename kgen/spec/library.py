"""Finds specs: those that a formula calls, and those that a command line names."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NoReturn

from kgen import resources
from kgen.errors import KgenError, SpecError, suggest
from kgen.spec.model import Spec
from kgen.spec.names import is_word, name_from_stem
from kgen.spec.reader import check_distinct_names, is_in_catalogue, read_file
from kgen.spec.source import read_source

# A `name` key and its value, past any quotes, comments, anchor or block indicator.
_NAME_ENTRY = re.compile(
    r"""(?:^|[{,]) *["']?name["']?[ \t]*:"""
    r"""(?:[\s"']+|[|>][-+]?|[#].{0,500}\n|[&!]\S{1,100}){0,20}+(\*|\w+)""",
    re.MULTILINE,
)


class Library:
    """Reads each file once, so the same spec is always the same object."""

    def __init__(self) -> None:
        self._files: dict[Path, tuple[Spec, ...]] = {}
        self._folders: dict[str, _Folder] = {}

    def read(self, path: Path) -> tuple[Spec, ...]:
        # A link keeps its own name and folder, which decide its specs' names and callees.
        key = Path(_real(path.parent), path.name)
        if key not in self._files:
            self._files[key] = read_file(path)
        return self._files[key]

    def callee(self, name: str, caller: Spec) -> Spec | None:
        """The spec that `name` means in `caller`: from its file, its folder, or the catalogue."""
        if name != caller.name and (neighbour := self._defined_in(caller.path, name)):
            return neighbour
        if not is_in_catalogue(caller.path) and (sibling := self._from_folder(name, caller)):
            return sibling
        spec = self.from_catalogue(name)
        return None if spec is None or _identity(spec) == _identity(caller) else spec

    def callable_names(self, caller: Spec) -> set[str]:
        """Names to suggest for a misspelled call. No other file is parsed to find them."""
        nearby = {spec.name for spec in self.read(caller.path)}
        if is_in_catalogue(caller.path):
            return (nearby | set(self._catalogue)) - {caller.name}
        folder = self._folder(caller.path.parent)
        stems = {stem for stem, files in folder.by_stem.items() if files != [caller.path.name]}
        nearby |= {name for name in (*stems, *folder.by_declared_name) if is_word(name)}
        return (nearby - {caller.name}) | set(self._catalogue)

    def catalogue_names(self) -> list[str]:
        return sorted(self._catalogue)

    def from_catalogue(self, name: str) -> Spec | None:
        path = self._catalogue.get(name)
        if path is None:
            return None
        spec = self._defined_in(path, name)
        if spec is None:
            cause = f"this catalogue file holds no spec named '{name}'"
            raise SpecError(self.read(path)[0].where, cause, "name the file after its spec")
        return spec

    def select(self, targets: Sequence[str]) -> list[Spec]:
        """The specs of each file, folder or catalogue name, in order and each once."""
        chosen: dict[tuple[str, str], Spec] = {}
        for target in targets:
            for spec in self._expand(target):
                chosen.setdefault(_identity(spec), spec)
        check_distinct_names(chosen.values())
        return list(chosen.values())

    def _expand(self, target: str) -> Sequence[Spec]:
        is_folder = os.path.isdir(target)
        # A file called just `add` is more likely a compiled program than a spec.
        if not is_folder and os.path.lexists(target) and target not in self._catalogue:
            return self.read(Path(target))
        if is_folder and (paths := list(spec_files_below(target))):
            return [spec for path in paths for spec in self.read(path)]
        if spec := self.from_catalogue(target):
            return [spec]
        if is_folder:
            fix = "'kgen new NAME' writes one to start from"
            raise KgenError(f"the folder '{target}' holds no .yaml or .yml file; {fix}")
        parent = os.path.dirname(target)
        known = [os.path.join(parent, entry) for entry in _listing(parent or ".")]
        fix = suggest(target, [*known, *self._catalogue], "'kgen list' shows the catalogue")
        raise KgenError(f"'{target}' is not a file, a folder or an op in the catalogue; {fix}")

    @cached_property
    def _catalogue(self) -> dict[str, Path]:
        paths = sorted(resources.CATALOGUE.glob("*/*.yaml"))
        return {path.stem: path for path in paths if _is_spec_file(path.name)}

    def _defined_in(self, path: Path, name: str) -> Spec | None:
        return next((spec for spec in self.read(path) if spec.name == name), None)

    def _folder(self, path: Path) -> "_Folder":
        key = _real(path)
        if key not in self._folders:
            self._folders[key] = _Folder(Path(key))
        return self._folders[key]

    def _from_folder(self, name: str, caller: Spec) -> Spec | None:
        folder = self._folder(caller.path.parent)
        return self._from_siblings(folder.by_stem.get(name, ()), name, caller) or (
            self._from_siblings(folder.by_declared_name.get(name, ()), name, caller)
        )

    def _from_siblings(self, files: Sequence[str], name: str, caller: Spec) -> Spec | None:
        # A broken file here is reported: passing over it would call another op of the same name.
        specs = (self._defined_in(caller.path.with_name(file), name) for file in files)
        found = {_identity(spec): spec for spec in specs if spec}
        found.pop(_identity(caller), None)
        check_distinct_names(found.values())
        return next(iter(found.values()), None)


class _Folder:
    """Which of a folder's files may define each name, found without parsing them."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._files = [
            entry
            for entry in _listing(str(path))
            if _is_spec_file(entry) and os.path.isfile(os.path.join(path, entry))
        ]
        self.by_stem: dict[str, list[str]] = defaultdict(list)
        for file in self._files:
            self.by_stem[name_from_stem(os.path.splitext(file)[0])].append(file)

    @cached_property
    def by_declared_name(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for file in self._files:
            try:
                text = read_source(self._path / file).text
            except SpecError:
                continue
            names = set(_NAME_ENTRY.findall(text))
            if "*" in names:  # an alias, which could stand for any word in the file
                names.update(re.findall(r"\w+", text))
            for name in names:
                index[name].append(file)
        return index


def _real(path: Path) -> str:
    try:
        return os.path.realpath(path)
    except ValueError:  # a NUL in the path, which reading it will report
        return str(path)


def _identity(spec: Spec) -> tuple[str, str]:
    return _real(spec.path), spec.name


def _is_spec_file(name: str) -> bool:
    return not name.startswith(".") and name.lower().endswith((".yaml", ".yml"))


def _listing(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except (OSError, ValueError):
        return []


def spec_files_below(folder: str) -> Iterator[Path]:
    def refuse(error: OSError) -> NoReturn:
        raise KgenError(f"cannot list '{error.filename}': {error.strerror}; check its permissions")

    for parent, folders, files in os.walk(folder, onerror=refuse):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(parent, name) for name in sorted(files) if _is_spec_file(name))
