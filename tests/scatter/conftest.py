import numpy as np
import pytest
import yaml

from kgen.api import op_for
from kgen.runtime.backends import choose
from kgen.spec.library import Library


@pytest.fixture(scope="session", params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def backend(request):
    return choose.get(request.param)


@pytest.fixture(scope="session")
def read_spec(tmp_path_factory):
    """By default, a spec that puts `rows` into `table` at `ids`. `others` are for it to call."""

    def read(compute, dtypes=("f32",), others=(), **keys):
        keys = {
            "name": "scatter",
            "dtypes": {"T": list(dtypes)},
            "inputs": {"rows": "T[n, d]", "ids": "i64[n]"},
            "updates": {"table": "T[v, d]"},
            "compute": compute,
        } | keys
        path = tmp_path_factory.mktemp("spec") / "scatter.yaml"
        specs = [{key: value for key, value in keys.items() if value}, *others]
        path.write_text(yaml.safe_dump_all(specs, sort_keys=False))
        library = Library()
        return library.read(path)[0], library

    return read


@pytest.fixture(scope="session")
def make_op(read_spec, backend):
    made = {}

    def make(*args, **keys):
        key = repr((args, keys))
        if key not in made:
            made[key] = op_for(*read_spec(*args, **keys), backend)
        return made[key]

    return make


@pytest.fixture(autouse=True)
def quiet_numpy():
    with np.errstate(all="ignore"):
        yield
