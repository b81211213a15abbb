import gc
import os
import tempfile

import pytest


def pytest_configure(config):
    # Workers and child processes inherit it, so a run shares one cache and leaves the user's alone.
    if "KGEN_CACHE_DIR" not in os.environ:
        folder = tempfile.TemporaryDirectory(prefix="kgen-tests-")
        config.add_cleanup(folder.cleanup)
        os.environ["KGEN_CACHE_DIR"] = folder.name


def pytest_collection_finish():
    gc.freeze()  # or every collection would look through PyTorch and all the tests


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        from kgen.runtime.backends import choose

        if not choose.has_gpu():
            pytest.skip("needs an NVIDIA GPU")


@pytest.fixture
def nvrtc_log():
    """Compiles with these options alone, which must succeed, and gives the warnings."""
    from ctypes import byref, c_void_p

    from kgen.errors import BackendError
    from kgen.runtime.backends import nvrtc

    try:
        library = nvrtc.library()
    except BackendError as error:
        pytest.skip(str(error))

    def compile_(text, *options):
        program = c_void_p()
        nvrtc._call("nvrtcCreateProgram", byref(program), text.encode(), b"test.cu", 0, None, None)
        status = library.nvrtcCompileProgram(program, len(options), nvrtc._strings(options))
        log = nvrtc._read(program, "nvrtcGetProgramLog").rstrip(b"\0").decode()
        library.nvrtcDestroyProgram(byref(program))
        assert status == 0, log
        return log

    return compile_
