"""The author's C means the same to each back end's compiler."""

import shutil
import subprocess

import numpy as np
import pytest

import kgen
from kgen import resources
from kgen.emit.unit import render_unit
from kgen.spec.library import Library

BODY = """
uint32_t bits = UINT32_MAX;
int64_t wide = INT64_MIN;
static_assert(sizeof wide == 8 && INT_MIN < 0 && 1 + FLT_EPSILON > 1 && DBL_MIN > 0);
*y = fmax(*x, 0.0) + pow(*x, 2.0) + fmin(7.0, *x) + sqrt(4) + pow(2, *x) + M_PI;
if (*x > FLT_MAX || *x == -INFINITY || bits + 1 != 0) *y = NAN;
"""
INSTANCE = "\n__global__ void use(float* p) { own_formula{}(p[0], p[1]); }\n"
FUNCTION = "compute: y = f(x)\nfunctions: {f: {args: [a], c: 'pow({a}, 2.0) * M_PI'}}"


def spec_file(folder, body, name="own"):
    path = folder / f"{name}.yaml"
    path.write_text(f"inputs: {{x: f32}}\noutputs: {{y: f32}}\n{body}\n")
    return path


@pytest.fixture
def path(tmp_path):
    return spec_file(tmp_path, "cuda: |" + BODY.replace("\n", "\n  "))


@pytest.fixture
def source(path):
    library = Library()
    return render_unit(library.read(path)[0], library).cuda + INSTANCE


def test_standard_names_and_mixed_arguments_run(path):
    y = kgen.load(path)(np.array([3, np.inf], np.float32))
    np.testing.assert_allclose(y, [3 + 9 + 3 + 2 + 8 + np.pi, np.nan], rtol=1e-6)


def test_they_reach_a_function_of_a_spec_that_is_called(tmp_path):
    spec_file(tmp_path, FUNCTION, "area")
    op = kgen.load(spec_file(tmp_path, "compute: y = area(x)"))
    np.testing.assert_allclose(op(np.array([2], np.float32)), [4 * np.pi], rtol=1e-6)


def test_nvrtc_takes_them(source, nvrtc_log):
    assert "error" not in nvrtc_log(source, "-std=c++17", f"-I{resources.TEMPLATES}")


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_nvcc_takes_them(source, tmp_path):
    (tmp_path / "own.cu").write_text(source)
    command = ["nvcc", "-std=c++17", f"-I{resources.TEMPLATES}", "-ptx", "own.cu"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
