from functools import cache

import pytest

from kgen.api import op_for
from kgen.runtime.backends import choose
from kgen.spec.library import Library


@cache
def _op(name, backend):
    library = Library()
    return op_for(library.from_catalogue(name), library, choose.get(backend))


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def backend(request):
    if request.param == "pycuda":
        pytest.importorskip("pycuda")
    return request.param


@pytest.fixture
def op(backend):
    """An op of the catalogue, on each back end."""
    return lambda name: _op(name, backend)
