"""Which back end is chosen, on machines of every kind."""

import pytest

from kgen.errors import BackendError
from kgen.runtime.backends import choose, driver


@pytest.fixture(autouse=True)
def fresh(monkeypatch):
    monkeypatch.delenv("KGEN_BACKEND", raising=False)
    monkeypatch.setattr(choose, "_made", {})
    defaults = (choose._default_for_host_arrays, choose._default_for_device_arrays)
    for default in defaults:
        default.cache_clear()
    yield
    for default in defaults:
        default.cache_clear()


def pretend(monkeypatch, *installed):
    """A machine with a GPU, whose back ends are just their names."""

    def make(name, device):
        if name not in (*installed, "cpu"):
            raise BackendError(f"get {name}")
        return name

    monkeypatch.setattr(driver, "problem", lambda: None)
    monkeypatch.setattr(choose, "_make", make)


@pytest.mark.parametrize(
    ("installed", "for_numpy", "for_torch", "for_pycuda"),
    [
        (("pycuda", "cuda"), "pycuda", "cuda", "pycuda"),
        (("cuda",), "cuda", "cuda", "cuda"),
        (("pycuda",), "pycuda", "pycuda", "pycuda"),
    ],
)
def test_defaults(monkeypatch, installed, for_numpy, for_torch, for_pycuda):
    pretend(monkeypatch, *installed)
    assert choose.for_host_arrays() == for_numpy
    assert choose.for_device_arrays(0) == for_torch
    assert choose.for_device_arrays(0, pycuda_array=True) == for_pycuda


def test_a_gpu_with_no_compiler_says_how_to_get_each(monkeypatch):
    pretend(monkeypatch)
    assert choose.for_host_arrays() == "cpu"
    with pytest.raises(BackendError, match="get cuda\nget pycuda"):
        choose.for_device_arrays(0)


def test_with_no_driver_only_the_cpu_runs(monkeypatch):
    monkeypatch.setattr(driver, "problem", lambda: "no NVIDIA driver is installed")
    assert not choose.has_gpu()
    assert choose.for_host_arrays() is choose.get("cpu", device=3)
    choose.synchronize_all()
    with pytest.raises(BackendError, match="cuda back end needs an NVIDIA GPU, but no NVIDIA"):
        choose.get("cuda")


def test_the_environment_overrides(monkeypatch):
    pretend(monkeypatch, "pycuda", "cuda")
    monkeypatch.setenv("KGEN_BACKEND", "cuda")
    assert choose.for_host_arrays() == choose.for_device_arrays(0, pycuda_array=True) == "cuda"
    monkeypatch.setenv("KGEN_BACKEND", "cpu")
    with pytest.raises(BackendError, match="cannot reach arrays on a GPU"):
        choose.for_device_arrays(0)
    monkeypatch.setenv("KGEN_BACKEND", "cudda")
    with pytest.raises(BackendError, match=r"KGEN_BACKEND is 'cudda'.*did you mean 'cuda'"):
        choose.for_host_arrays()
