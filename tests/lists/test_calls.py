"""Lists as arguments and results: refusals, overlap, bindings and the commands."""

import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_array_equal

import kgen
from kgen import binding
from kgen.cli import main
from kgen.cli.device_code import compile_every_kernel, representative_launches
from kgen.emit.binding import render_binding
from kgen.emit.unit import render_unit
from kgen.runtime import overlap, sweep
from kgen.runtime.arrays import Abstract
from kgen.schedule.pieces import TABLE
from kgen.spec.library import Library


def ones(*shape, dtype=np.float32):
    return np.ones(shape, dtype)


@pytest.mark.parametrize(
    ("name", "args", "keywords", "kind", "message"),
    [
        ("concat", [[]], {}, ValueError, "'parts' is an empty list"),
        ("concat", [ones(2, 2)], {}, TypeError, "'parts' must be a list or tuple of arrays"),
        ("concat", [[ones(2), 3]], {}, TypeError, r"'parts\[1\]' must be an array"),
        ("concat", [[ones(2), ones(2, dtype=int)]], {}, TypeError, r"\[1\]' is i64, but .* is f32"),
        ("concat", [[ones(2, 3), ones(1, 3)]], {}, ValueError, r"\[1\]' .*\(1, 3\).*\(2, 3\)"),
        ("concat", [[ones(2, 3), ones(3)]], {}, ValueError, r"\[1\]' has shape \(3,\)"),
        ("concat", [[ones(2, 3), ones(2, 0)]], {"axis": 0}, ValueError, "only in dimension 0"),
        ("concat", [[ones()]], {}, ValueError, r"'parts\[0\]' has shape \(\)"),
        ("concat", [[ones(2)]], {"axis": 1}, ValueError, "axis is 1"),
        ("concat", [[ones(2), ones(3)]], {"out": ones(4)}, ValueError, r"have shape \(5,\)"),
        ("stack", [[ones(2), ones(3)]], {}, ValueError, "must be the same"),
        ("stack", [[ones(2)]], {"axis": 2}, ValueError, "axis is 2"),
        ("stack", [[ones(*[1] * 16)]], {}, ValueError, "rank 17"),
        ("split", [ones(5), [2, 2]], {}, ValueError, r"size\(m\) = 5"),
        ("split", [ones(5), [6, -1]], {}, ValueError, r"'sizes\[1\]' is -1"),
        ("split", [ones(5), []], {}, ValueError, "'sizes' is an empty list"),
        ("split", [ones(5), 5], {}, TypeError, "'sizes' must be a list of integers, not 5"),
        ("split", [ones(5), [2, 3.0]], {}, TypeError, r"'sizes\[1\]' must be an integer"),
        ("split", [ones(5), [2, "3"]], {}, TypeError, r"'sizes\[1\]' must be an integer"),
        ("split", [ones(5), [5]], {"out": ones(5)}, TypeError, "must be a list or tuple"),
        ("split", [ones(5), [2, 3]], {"out": [ones(5)]}, ValueError, r"1 piece\(s\), not 2"),
        ("split", [ones(5), [2, 3]], {"out": [ones(2)] * 2}, ValueError, r"\[1\]' has shape"),
        ("split", [ones(4), [2, 2]], {"out": [ones(2)] * 2}, ValueError, "both written"),
        ("split", [ones(2), [2]], {"out": [ones(2, dtype=int)]}, TypeError, "is i64"),
        ("chunk", [ones(5), 0], {}, ValueError, "requires chunks >= 1"),
    ],
)
def test_refused(name, args, keywords, kind, message):
    with pytest.raises(kind, match=message):
        getattr(kgen.ops, name)(*args, **keywords)


def test_nothing_is_written_before_a_refusal():
    good, broadcast = np.zeros(2, np.float32), np.lib.stride_tricks.as_strided(ones(1), (3,), (0,))
    with pytest.raises(ValueError, match=r"'parts\[1\]' is written, but it is broadcast"):
        kgen.ops.split(ones(5), [2, 3], out=[good, broadcast])
    assert not good.any()


def test_stated_sizes_are_checked(load):
    declared = """
        inputs: {x: "T[m]"}
        scalars: {sizes: "%s"}
        outputs: {parts: "list[T[n]]"}
        compute: parts = split(x, over=m, into=n, sizes=sizes)
    """
    with pytest.raises(ValueError, match="'sizes' adds up to 4, but the size of 'm' is 5"):
        load(declared % "list[int]")(ones(5), np.array([1, 3]))
    op = load(declared % "int")
    with pytest.raises(ValueError, match="at least 1, but sizes is 0"):
        op(ones(5), 0)
    with pytest.raises(ValueError, match="would give more than"):
        op.plan(Abstract([1 << 40], "f32"), 1)
    assert [[len(part) for part in op(ones(5), size)] for size in (2, 3)] == [[2, 2, 1], [3, 2]]


def test_results_are_as_though_nothing_overlapped():
    x = np.arange(40, dtype=np.float32)
    kgen.ops.concat([x[25:], x[:25]], out=x)
    assert_array_equal(x, np.roll(np.arange(40), 15))
    kgen.ops.split(x, [15, 25], out=(x[25:], x[:25]))
    assert_array_equal(x, np.arange(40))


def test_columns_of_one_array_are_not_compared_in_pairs(monkeypatch):
    compared = []
    monkeypatch.setattr(sweep, "overlaps", lambda *pair: compared.append(pair))
    x, target = np.arange(1500, dtype=np.float32).reshape(3, 500), np.zeros((3, 500), np.float32)
    kgen.ops.split(x, [1] * 500, out=np.hsplit(target[:, ::-1], 500))
    assert_array_equal(target, x[:, ::-1])
    assert not compared


def test_the_sweep_finds_what_comparing_every_pair_does():
    rng, total = np.random.default_rng(0), 0
    for _ in range(300):
        regions = {}
        for name in "abcdef":
            shape, strides = rng.integers(0, 4, 2).tolist(), rng.choice([1, -1, 8, -8, 24, 5], 2)
            regions[name] = Abstract(
                shape, "u8", strides.tolist(), int(rng.integers(99, 140))
            ).region
        pairs = {(a, b) for a in regions for b in "abc" if a != b}
        wanted = {(a, b) for a, b in pairs if overlap.overlaps(regions[a], regions[b])}
        assert set(sweep.overlapping(regions, "abc")) == wanted
        total += len(wanted)
    assert total > 100


def run(*words):
    result = CliRunner().invoke(main, list(map(str, words)))
    assert result.exit_code == 0, result.output
    return result.output


def unit_of(name):
    library = Library()
    return render_unit(library.from_catalogue(name), library)


def test_bindings(tmp_path):
    for name in ("split", "stack"):
        unit = unit_of(name)
        (tmp_path / f"{name}.cu").write_text(unit.cuda)
        (tmp_path / f"{name}.py").write_text(render_binding(unit.manifest, ""))
    text = (tmp_path / "split.py").read_text()
    assert "sizes: binding.Integers" in text
    assert "-> list[binding.Array]:" in text
    assert binding.read(tmp_path / "stack.py").manifest == kgen.ops.stack.manifest
    parts = binding.read(tmp_path / "split.py")(np.arange(5, dtype=np.float32), [1, 4])
    assert [part.tolist() for part in parts] == [[0], [1, 2, 3, 4]]


def test_explain():
    text = run("explain", "concat", "--shape", "parts=64,3", "--shape", "parts=64,29")
    assert "f32[64, 29]" in text
    assert "f32[64, 32]" in text
    assert "16.0 KiB moved" in text
    assert "parts[0] to parts[99]" in run("explain", "stack", "--set", "parts=100")
    assert "f32[4096, 16]" in run("explain", "split", "--set", "sizes=8,16")


@pytest.mark.usefixtures("nvrtc_log")
@pytest.mark.parametrize("name", ["concat", "split"])
def test_every_variant_compiles_for_the_device(name):
    unit = unit_of(name)
    launches = list(representative_launches(unit.manifest))
    assert {launch.variant.name for launch in launches} == {variant.name for variant in TABLE}
    assert {launch.values["capacity"] for launch in launches} == {8, 128, 1024}
    assert compile_every_kernel(unit.manifest, unit.cuda, ["sm_90"]) > 15


@pytest.mark.gpu
def test_cupy_lists():
    cupy = pytest.importorskip("cupy")
    x = cupy.arange(3000, dtype=cupy.float32).reshape(30, 100)
    parts = kgen.ops.split(x[::-1], [3, 0, 97])
    assert all(isinstance(part, cupy.ndarray) for part in parts)
    assert_array_equal(kgen.ops.concat(parts).get(), x.get()[::-1])


@pytest.mark.gpu
def test_bench():
    assert "concat_pieces" in run("bench", "concat", "--shape", "4096,48", "--set", "parts=100")
    assert "split_pieces" in run("bench", "split", "--set", "sizes=64,32")
