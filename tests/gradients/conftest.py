import textwrap

import pytest
from cli.conftest import kgen as command  # noqa: F401

import kgen


@pytest.fixture
def write(tmp_path):
    def write(text, name="op"):
        path = tmp_path / "specs" / f"{name}.yaml"
        path.parent.mkdir(exist_ok=True)
        path.write_text(textwrap.dedent(text), encoding="utf-8")
        return path

    return write


@pytest.fixture
def make(write):
    return lambda text: kgen.load(write(text))


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    return request.param
