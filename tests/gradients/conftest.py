import pytest
from cli.conftest import kgen as command  # noqa: F401
from verify.conftest import write  # noqa: F401

import kgen


@pytest.fixture
def make(write):  # noqa: F811
    return lambda text: kgen.load(write(text))


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    return request.param
