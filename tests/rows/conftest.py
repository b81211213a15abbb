import itertools

import pytest
import yaml

from kgen.api import op_for
from kgen.spec.library import Library


@pytest.fixture(scope="session")
def op_of(tmp_path_factory):
    """An op of `x: T[..., n]`, unless the keys say otherwise."""
    folder, numbers = tmp_path_factory.mktemp("rows"), itertools.count()

    def make(compute, backend=None, **keys):
        keys = {"inputs": {"x": "T[..., n]"}, "outputs": {"y": "T[..., n]"}} | keys
        spec = {"name": "op"} | {key: value for key, value in keys.items() if value}
        path = folder / f"{next(numbers)}.yaml"
        path.write_text(yaml.safe_dump(spec | {"compute": compute}, sort_keys=False, width=1e6))
        return op_for(Library().read(path)[0], Library(), backend)

    return make


@pytest.fixture(scope="session", params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def backend(request):
    from kgen.runtime.backends import choose

    if request.param != "cpu" and not choose.has_gpu():
        pytest.skip("needs an NVIDIA GPU")
    return choose.get(request.param)
