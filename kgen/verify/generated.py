"""Finds an op's generated files, so that what is tested is what ships."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from kgen import binding
from kgen.emit.files import State, stamped, state_of
from kgen.emit.unit import render_unit
from kgen.errors import KgenError
from kgen.runtime.backends.base import Backend
from kgen.runtime.op import Op
from kgen.spec.library import Library
from kgen.spec.model import Spec


def find_generated(
    spec: Spec,
    library: Library,
    folder: Path,
    dtypes: Mapping[str, Sequence[str]],
    backend: Backend,
) -> tuple[Op | None, str]:
    """The generated op, if it was built from the spec as it is now, and a note to the user."""
    source, module = folder / f"{spec.name}.cu", folder / f"{spec.name}.py"
    if not (source.is_file() and module.is_file()):
        return None, ""
    instead = "so a fresh rendering was tested"
    try:
        op = binding.read(module, backend)
    except KgenError:
        return None, f"{module} cannot be read, {instead}"
    built = op.manifest.dtypes  # which `kgen build --dtype` may have narrowed
    stale = f"{source} is stale, {instead}"
    if built.keys() != spec.dtypes.keys() or any({*built[v]} - {*spec.dtypes[v]} for v in built):
        return None, stale
    fresh = render_unit(spec.with_dtypes(built), library)
    state = state_of(source, stamped(source.name, fresh.cuda))
    # As text, since a default of NaN does not equal itself.
    if state is State.STALE or repr(replace(op.manifest, tuned=())) != repr(fresh.manifest):
        return None, stale
    if any({*dtypes[v]} - {*built[v]} for v in built):
        return None, f"{source} was built for fewer dtypes, {instead}"
    return op, f"{source}, edited by hand" if state.is_users_work else str(source)
