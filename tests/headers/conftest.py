import numpy as np
import pytest
from headers.harness import Headers


@pytest.fixture(scope="session")
def kg(tmp_path_factory):
    return Headers(tmp_path_factory.mktemp("headers"))


@pytest.fixture(autouse=True)
def quiet_numpy():
    """Overflow, division by zero and NaN are what these tests are about."""
    with np.errstate(all="ignore"):
        yield
