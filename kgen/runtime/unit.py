"""A manifest with its `.cu` text, and the kernels compiled from them so far."""

import math
from collections.abc import Iterable, Mapping, Set
from dataclasses import replace

from kgen import hostexpr
from kgen.manifest import Form, Manifest, Value
from kgen.runtime.backends.base import Backend, Kernel, Source


class Unit:
    """Two threads may compile the same kernel at once; either result serves."""

    def __init__(self, manifest: Manifest, source: Source) -> None:
        self.manifest, self.source = manifest, source
        used = {
            name
            for form in manifest.forms
            for _, text in form.sizes
            for name in hostexpr.free_names(text)
        }
        self.shaping_scalars = [p.name for p in manifest.scalars if p.name in used]
        self._sources: dict[tuple[tuple[str, str], ...], Source] = {(): source}
        self._kernels: dict[tuple[Backend, Source, str], Kernel] = {}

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
