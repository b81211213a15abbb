"""`kgen bench` and `kgen doctor`."""

import json

import numpy as np
import pytest
from click.testing import CliRunner

import kgen
from kgen.bench.arrays import draw, random_array, range_of
from kgen.bench.measure import Measurement
from kgen.bench.traffic import bytes_moved
from kgen.cli import main
from kgen.dtypes import GROUPS
from kgen.runtime.arrays import Abstract
from kgen.runtime.backends import choose, driver
from kgen.spec.library import Library


def kgen_command(*arguments, **environment):
    return CliRunner().invoke(main, arguments, env={"KGEN_BACKEND": None} | environment)


@pytest.fixture
def no_gpu(monkeypatch):
    monkeypatch.setattr(driver, "problem", lambda: "no NVIDIA driver is installed")
    monkeypatch.setattr(choose, "_default_for_host_arrays", lambda: "cpu")


def test_bench_says_that_it_needs_a_gpu(no_gpu):
    result = kgen_command("bench", "elu")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "needs an NVIDIA GPU, but no NVIDIA driver" in result.stderr


def test_bench_refuses_a_bad_call_before_it_looks_for_a_gpu(no_gpu):
    result = kgen_command("bench", "add", "--shape", "x=3", "--shape", "other=4")
    assert result.exit_code == 2
    assert "other" in result.stderr and "bug" not in result.stderr


def test_a_sweep_is_printed_and_drawn(monkeypatch, tmp_path):
    pytest.importorskip("matplotlib")

    def measure(backend, spec, op, call):
        return Measurement(1e-6, bytes_moved(call, op.plan(**call)), 3e12, False, True)

    monkeypatch.setattr("kgen.cli.bench.gpu_named", lambda *_: choose.get("cpu"))
    monkeypatch.setattr("kgen.bench.measure.measure", measure)
    path = tmp_path / "speed.svg"
    result = kgen_command("bench", "softmax", "--sweep", "n=8,24", "--plot", str(path), "--json")
    assert [own["tensors"]["x"]["shape"][-1] for own in json.loads(result.stdout)] == [8, 24]
    assert all(f"<!-- {text} -->" in path.read_text() for text in ("24", "GB/s", "a plain copy"))


def test_a_bad_sweep_or_plot_is_refused_before_anything_is_timed(no_gpu):
    for arguments, message in [
        (["--sweep", "n"], "a name and its values"),
        (["--sweep", "m=4"], "no scalar or constant 'm'"),
        (["--plot", "speed.txt"], "must end in"),
    ]:
        assert message in kgen_command("bench", "softmax", *arguments).stderr


def test_bytes_count_a_broadcast_once_and_an_update_twice():
    call = {"x": Abstract((8, 10), "f16"), "other": Abstract((8, 10), "f16", (0, 1))}
    assert bytes_moved(call, kgen.ops.add.plan(**call)) == 160 + 20 + 160
    call = dict.fromkeys(("grad", "param", "m", "v"), Abstract((10,), "f32")) | {"step": 1}
    assert bytes_moved(call, kgen.ops.adam.plan(**call)) == 7 * 40


def test_a_lookup_draws_its_ids_inside_the_table_and_counts_only_their_rows():
    call = {"weight": Abstract((1000, 8), "f32"), "ids": Abstract((5,), "i32")}
    plan = kgen.ops.embedding.plan(**call)
    assert bytes_moved(call, plan) == 20 + 160 + 160
    assert range_of(Library().from_catalogue("embedding"), "ids", plan.known) == (0, 1000)


@pytest.mark.parametrize("dtype", GROUPS["all"])
def test_values_vary_and_keep_to_the_specs_range(dtype):
    within = range_of(Library().from_catalogue("adam"), "v", {})
    values = draw(dtype, 1000, within, seed=0).astype(float)
    assert 0 <= values.min() < values.max() <= 2


def test_doctor_says_what_runs_and_what_is_missing(no_gpu):
    result = kgen_command("doctor")
    lines = [" ".join(line.split()) for line in result.stdout.splitlines()]
    assert result.exit_code == 0
    assert "cuda no needs an NVIDIA GPU" in lines
    assert any(line.startswith("cpu ok") for line in lines)
    assert lines[-1].endswith("run on cpu")


def test_doctor_fails_if_the_default_cannot_run(no_gpu, tmp_path):
    (tmp_path / "file").touch()
    result = kgen_command("doctor", KGEN_BACKEND="gpu", KGEN_CACHE_DIR=str(tmp_path / "file/cache"))
    assert result.exit_code == 1
    assert "KGEN_BACKEND is 'gpu'" in result.stdout
    assert "set KGEN_CACHE_DIR" in result.stdout


@pytest.mark.gpu
def test_doctor_runs_a_kernel_on_the_gpu():
    result = kgen_command("doctor")
    assert result.exit_code == 0
    assert f"ok  {choose.get('cuda').describe()}" in result.stdout


@pytest.mark.gpu
def test_a_long_reversed_array_is_filled_to_its_end():
    backend, count = choose.get("cuda"), 3_000_001
    array = random_array(backend, 0, Abstract((count,), "f32", (-1,)), (1, 2))
    values = np.zeros(count, np.float32)
    backend.download(values.ctypes.data, array.view.region.bounds()[0], values.nbytes, 0)
    assert 1 <= values.min() < values.max() <= 2


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("arguments", "bytes_per_element"),
    [
        ("elu --dtype f16", 4),
        ("adam --set step=3", 28),
        ("ones", 4),
        ("swiglu", 6),
        ("add --strides x=1,64 --backend pycuda", 12),
    ],
)
def test_bench_times_any_op(arguments, bytes_per_element):
    if "pycuda" in arguments:
        pytest.importorskip("pycuda")
    result = kgen_command("bench", *arguments.split(), "--shape", "64,100", "--json")
    assert result.exit_code == 0, result.output
    figures = json.loads(result.stdout)
    assert figures["bytes"] == 6400 * bytes_per_element
    assert figures["fits_in_cache"] and figures["microseconds"] > 0
