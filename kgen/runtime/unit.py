"""A manifest with its `.cu` text, and the kernels compiled from them so far."""

import math
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import replace

from kgen import hostexpr
from kgen.manifest import Form, Manifest, Value
from kgen.runtime.backends.base import Backend, Kernel, Launcher, Source
from kgen.runtime.dispatch import Launch

MOST_LAUNCHERS = 1024


class Unit:
    """Two threads may compile the same kernel at once; either result serves."""

    def __init__(self, manifest: Manifest, source: Source) -> None:
        self.manifest, self.source = manifest, source
        self.free_scalars = free_scalars(manifest)
        self.shaping_scalars = [p.name for p in manifest.scalars if p.name not in self.free_scalars]
        self._sources: dict[tuple[tuple[str, str], ...], Source] = {(): source}
        self._kernels: dict[tuple[Backend, Source, str], Kernel] = {}
        self._launchers: dict[tuple[object, ...], Launcher] = {}

    def serves(self, constants: Mapping[str, Value]) -> bool:
        return any(_made_for(form, constants) for form in self.manifest.forms)

    def form(
        self, given: Set[str], constants: Mapping[str, Value], dtypes: Mapping[str, str]
    ) -> Form:
        for form in self.manifest.forms:
            takes_dtypes = all(dtypes[name] in allowed for name, allowed in form.dtypes.items())
            if takes_dtypes and given == set(form.given) and _made_for(form, constants):
                return form
        chosen = ", ".join(f"{name} = {value}" for name, value in {**dtypes, **constants}.items())
        raise TypeError(f"{self.source.name} has no kernel for {chosen}; run 'kgen build' again")

    def source_for(self, constants: Mapping[str, Value]) -> Source:
        defines = tuple(
            (p.macro, _cpp_literal(constants[p.name]))
            for p in self.manifest.constants
            if p.macro and repr(constants[p.name]) != repr(p.default)
        )
        return self._sources.setdefault(defines, replace(self.source, defines=dict(defines)))

    def kernels(
        self, backend: Backend, source: Source, instantiations: Iterable[str]
    ) -> list[Kernel]:
        keys = [(backend, source, name) for name in instantiations]
        if missing := [key for key in dict.fromkeys(keys) if key not in self._kernels]:
            compiled = backend.compile(source, [name for _, _, name in missing])
            self._kernels.update(zip(missing, compiled, strict=True))
        return [self._kernels[key] for key in keys]

    def launchers(
        self, backend: Backend, source: Source, launches: Sequence[Launch]
    ) -> list[Launcher]:
        kernels = self.kernels(backend, source, [launch.instantiation for launch in launches])
        if len(self._launchers) >= MOST_LAUNCHERS:
            self._launchers.clear()
        found = []
        for kernel, launch in zip(kernels, launches, strict=True):
            shape = launch.shape
            key = (
                backend,
                source,
                launch.instantiation,
                shape.blocks,
                shape.threads,
                shape.shared_bytes,
                shape.packing.format,
            )
            if (launcher := self._launchers.get(key)) is None:
                launcher = self._launchers[key] = kernel.launcher(shape)
            if launch.maps or launch.scratch_bytes:
                from kgen.runtime.methods import adapted

                launcher = adapted(launcher, launch, backend)
            found.append(launcher)
        return found


def free_scalars(manifest: Manifest) -> set[str]:
    """Those that may change from call to call of one plan."""
    used = {name for form in manifest.forms for name in shaping_names(form)}
    return {p.name for p in manifest.scalars} - used


def shaping_names(form: Form) -> set[str]:
    """Those whose values decide a call's sizes, strides or kernels, so that a plan is for one."""
    texts = [text for _, text in form.sizes]
    texts += [join.sizes for join in form.lists.values() if join.sizes]
    for stage in form.stages:
        lines = (line for view in stage.views.values() for line in view.mapped.values())
        texts += [*stage.extents, *(step for line in lines for step in line.steps.values())]
        texts += [stage.when or "True", *(count for _, count in stage.repeats)]
        texts += [value for value in stage.settings.values() if isinstance(value, str)]
    return {name for text in texts for name in hostexpr.free_names(text)}


def _made_for(form: Form, constants: Mapping[str, Value]) -> bool:
    return all(
        constants[name] == value or repr(constants[name]) == repr(value) == "nan"
        for name, value in form.constants.items()
    )


def _cpp_literal(value: Value) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int):
        if value == -(1 << 63):  # its digits alone do not fit
            return f"({value + 1}LL - 1)"
        return f"({value}{'ULL' if value >= 1 << 63 else 'LL'})"
    assert isinstance(value, float)
    if math.isnan(value):
        return "kg::nan<double>"
    return f"({value!r})".replace("inf", "kg::inf<double>")
