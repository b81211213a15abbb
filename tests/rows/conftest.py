import itertools
from dataclasses import replace

import pytest
import yaml

from kgen.emit.unit import render_unit
from kgen.resources import device_headers
from kgen.runtime.backends import choose
from kgen.runtime.backends.base import Source
from kgen.runtime.op import Op
from kgen.spec.library import Library


@pytest.fixture(scope="session")
def op_of(tmp_path_factory):
    """An op of `x: T[..., n]`, unless the keys say otherwise.

    `first` names a variant that takes every call, even one too small to need it.
    """
    folder, numbers = tmp_path_factory.mktemp("rows"), itertools.count()

    def make(compute, backend=None, first=None, **keys):
        keys = {"inputs": {"x": "T[..., n]"}, "outputs": {"y": "T[..., n]"}} | keys
        spec = {"name": "op"} | {key: value for key, value in keys.items() if value}
        path = folder / f"{next(numbers)}.yaml"
        path.write_text(yaml.safe_dump(spec | {"compute": compute}, sort_keys=False, width=1e6))
        unit = render_unit(Library().read(path)[0], Library())
        tables = {
            name: (*(replace(v, guard="True") for v in table if v.name == first), *table)
            for name, table in unit.manifest.tables.items()
        }
        source = Source("op.cu", unit.cuda, device_headers(), {})
        manifest = replace(unit.manifest, tables=tables)
        return Op(manifest, source, lambda _: (manifest, source), backend=backend)

    return make


def _backend(name):
    if name != "cpu" and not choose.has_gpu():
        pytest.skip("needs an NVIDIA GPU")
    if name == "pycuda":
        pytest.importorskip("pycuda")
    return choose.get(name)


@pytest.fixture(scope="session", params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def backend(request):
    return _backend(request.param)


@pytest.fixture(
    scope="session",
    params=["cpu", *(pytest.param(name, marks=pytest.mark.gpu) for name in ("cuda", "pycuda"))],
)
def any_backend(request):
    """For the few tests that are worth nvcc's time."""
    return _backend(request.param)
