import pytest

from kgen.runtime.backends import choose


@pytest.fixture
def backend(request):
    if request.param == "pycuda":
        pytest.importorskip("pycuda")
    return choose.get(request.param)
