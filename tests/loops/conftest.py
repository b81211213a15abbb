import itertools

import pytest
import yaml

from kgen import api
from kgen.runtime.backends import choose
from kgen.spec.library import Library


@pytest.fixture(scope="session")
def op_of(tmp_path_factory):
    folder, numbers = tmp_path_factory.mktemp("loops"), itertools.count()

    def make(compute, backend=None, **keys):
        path = folder / f"{next(numbers)}.yaml"
        spec = {"name": "op", **keys, "compute": compute}
        path.write_text(yaml.safe_dump(spec, sort_keys=False, width=1e6))
        library = Library()
        return api.op_for(library.read(path)[0], library, backend)

    return make


@pytest.fixture(scope="session")
def from_catalogue():
    library = Library()
    return lambda name, backend: api.op_for(library.from_catalogue(name), library, backend)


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


@pytest.fixture(scope="session", params=[pytest.param("cuda", marks=pytest.mark.gpu)])
def gpu(request):
    return _backend(request.param)
