"""The headers compile without a warning, through each of their architecture branches."""

import shutil
import subprocess

import pytest
from headers.harness import HERE, INCLUDE, compile_for_host

SOURCE = HERE / "every_function.cu"


def test_host_compiler():
    compile_for_host("-fsyntax-only", "-x", "c++", SOURCE)


@pytest.mark.parametrize("architecture", ["compute_75", "compute_80", "compute_100"])
def test_nvrtc(nvrtc_log, architecture):
    assert (
        nvrtc_log(SOURCE.read_text("utf-8"), "-std=c++17", f"-arch={architecture}", INCLUDE) == ""
    )


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_nvcc_with_its_host_pass(tmp_path):
    command = ["nvcc", "-std=c++17", "-arch=sm_90", INCLUDE, "-c", SOURCE, "-o", tmp_path / "a.o"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
