import os
import tempfile

import pytest


def pytest_configure(config):
    # Workers and child processes inherit it, so a run shares one cache and leaves the user's alone.
    if "KGEN_CACHE_DIR" not in os.environ:
        folder = tempfile.TemporaryDirectory(prefix="kgen-tests-")
        config.add_cleanup(folder.cleanup)
        os.environ["KGEN_CACHE_DIR"] = folder.name


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        from kgen.runtime.backends import choose

        if not choose.has_gpu():
            pytest.skip("needs an NVIDIA GPU")
