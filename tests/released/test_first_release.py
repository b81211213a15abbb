"""What the first release generated must go on working. Never edit or rebuild `frozen/`."""

import ctypes
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from launcher.harness import run
from released.bindings import importer

from kgen.cli import main
from kgen.emit.files import State, state_of
from kgen.runtime.backends.base import Source
from kgen.runtime.backends.cpu import CpuBackend

HERE = Path(__file__).parent
FROZEN = HERE / "frozen"
OPS = ("concat", "elu", "embedding", "softmax")


@pytest.fixture(
    params=["cpu", "mixed", *(pytest.param(n, marks=pytest.mark.gpu) for n in ("cuda", "pycuda"))]
)
def frozen(request, monkeypatch, tmp_path):
    run_binding = importer(FROZEN, request.param, monkeypatch, tmp_path)
    return lambda name: run_binding(name)[name]


def numbers(*shape):
    return np.random.default_rng(0).normal(size=shape).astype(np.float32)


def test_the_sample_is_as_it_was_written():
    files = [path for path in FROZEN.rglob("*.*") if "__pycache__" not in path.parts]
    assert {state_of(path, b"") for path in files} == {State.STALE}


def test_a_pointwise_binding(frozen):
    x = numbers(5, 7).T
    np.testing.assert_allclose(frozen("elu")(x, 2.0), np.where(x > 0, x, 2 * np.expm1(x)), 1e-6)


@pytest.mark.parametrize("shape", [(5, 40), (1, 300_000)], ids=["held", "split"])
def test_a_binding_that_reduces_rows(frozen, shape):
    x = numbers(*shape)
    wanted = np.exp(x) / np.exp(x).sum(-1, keepdims=True, dtype=np.float64)
    np.testing.assert_allclose(frozen("softmax")(x), wanted, 1e-5)


def test_a_binding_that_indexes(frozen):
    embedding, weight, ids = frozen("embedding"), numbers(6, 8), np.array([5, 0, 5])
    np.testing.assert_array_equal(embedding(ids, weight), weight[ids])
    with pytest.raises(IndexError, match="outside the axis 'v'"):
        embedding(ids + 1, weight)


def test_a_binding_that_takes_a_list(frozen):
    parts = [numbers(3, width) for width in (2, 5, 1)]
    np.testing.assert_array_equal(frozen("concat")(parts), np.concatenate(parts, -1))


def test_a_c_program_links_with_todays_launchers(tmp_path):
    if not shutil.which("cc"):
        pytest.skip("needs cc")
    narrowed = ["--dtype", "f32,i64", "--dtype", "T=f32"]
    built = CliRunner().invoke(main, ["build", *OPS, *narrowed, "-o", str(tmp_path)])
    assert built.exit_code == 0, built.output
    files = {str(path.relative_to(tmp_path)): path.read_text() for path in tmp_path.rglob("*.*")}
    launchers = {
        op: CpuBackend().library(Source("launch.cu", files[f"{op}_launch.cu"], files, {}))
        for op in OPS
    }
    # The program's calls go through pointers, since each launcher is a library of its own.
    names = [*(f"kgen_{op}_launch" for op in OPS), "kgen_softmax_workspace_size"]
    pointers = [f"-D{name}=(*{name})" for name in names]
    run(
        "cc",
        "-shared",
        "-fPIC",
        f"-I{FROZEN}",
        *pointers,
        HERE / "caller.c",
        "-o",
        tmp_path / "c.so",
    )
    program = ctypes.CDLL(os.fspath(tmp_path / "c.so"))
    for name in names:
        function = launchers[name.split("_")[1]][name]
        ctypes.c_void_p.in_dll(program, name).value = ctypes.cast(function, ctypes.c_void_p).value
    assert program.call_each() == 0
