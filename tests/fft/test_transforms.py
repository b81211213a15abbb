"""The four transforms against numpy.fft, by each method."""

import numpy as np
import pytest
from launcher.harness import Launcher
from numpy.testing import assert_allclose, assert_array_equal

import kgen
from kgen.errors import BackendError
from kgen.runtime.arrays import Abstract
from kgen.runtime.backends import nvrtc
from kgen.runtime.backends.base import H100
from kgen.runtime.tuning import forced, posing
from kgen.spec.library import Library

KINDS = ("fft", "ifft", "rfft", "irfft")


def draw(kind, rows, n, bits=32):
    rng = np.random.default_rng(n)
    shape = rows, n // 2 + 1 if kind == "irfft" else n
    if kind == "rfft":
        return rng.normal(size=shape).astype(f"float{bits}")
    return (rng.normal(size=shape) + 1j * rng.normal(size=shape)).astype(f"complex{2 * bits}")


def check(transform, kind, x, n, **options):
    """The error of each row, relative to the row, may grow only as the root of log n."""
    lengths = (n,) if kind == "irfft" else ()
    result = transform(x, *lengths, **options)
    exact = np.longdouble if kind == "rfft" else np.clongdouble
    expected = getattr(np.fft, kind)(x.astype(exact), *lengths, **options)
    assert result.shape == expected.shape
    assert result.real.dtype == x.real.dtype
    axis = options.get("axis", -1)
    error, size = (np.linalg.norm(z, axis=axis) for z in (result - expected, expected))
    assert (error <= 1.5 * np.sqrt(np.log2(4 * n)) * np.finfo(x.dtype).eps * size).all(), n


@pytest.mark.parametrize("kind", KINDS)
def test_every_short_length(op, kind):
    for n in range(1, 131):
        check(op(kind), kind, draw(kind, 3, n), n)


def on_gpu(*cases):
    return [pytest.param(*case, marks=pytest.mark.gpu) for case in cases]


@pytest.mark.parametrize(
    ("method", "kind", "rows", "n", "bits"),
    [
        ("registers", "fft", 5, 1024, 32),
        ("registers", "ifft", 3, 1200, 64),
        ("registers", "rfft", 19, 400, 32),
        ("registers", "rfft", 3, 2 * 61, 32),
        ("registers", "irfft", 3, 11 * 13, 32),
        ("registers", "irfft", 3, 2 * 7**3, 64),
        ("passes", "fft", 1, 1 << 16, 32),
        ("passes", "rfft", 2, 2 * 331, 32),
        ("any_passes", "irfft", 2, 9000, 64),
        ("any_passes", "rfft", 2, 2 * 8209, 32),
        ("any_passes", "ifft", 1, 1031, 32),
        *on_gpu(
            ("registers", "fft", 700, 1, 32),
            ("registers", "fft", 700, 13, 32),
            ("registers", "fft", 3, 16384, 32),
            ("registers", "ifft", 3, 5**6, 32),
            ("registers", "fft", 3, 8192, 64),
            ("registers", "ifft", 5, 4093, 32),
            ("passes", "fft", 1, 1 << 22, 32),
            ("passes", "rfft", 1, 480_000, 64),
            ("passes", "irfft", 2, 100_003, 32),
        ),
    ],
)
def test_each_method(op, method, kind, rows, n, bits):
    check(forced(op(kind), method), kind, draw(kind, rows, n, bits), n)


@pytest.mark.gpu
@pytest.mark.parametrize("backend", ["pycuda"], indirect=True)
@pytest.mark.parametrize(("method", "n"), [("registers", 400), ("passes", 662), ("shared", 35)])
def test_on_pycuda(op, method, n):
    check(forced(op("rfft"), method), "rfft", draw("rfft", 19, n), n)


@pytest.mark.parametrize("method", ["registers", "shared"])
def test_a_strided_axis(op, method):
    x = draw("rfft", 48, 37)[:, ::-1]
    check(forced(op("rfft"), method), "rfft", x, 48, axis=0)


def test_several_axes_count_as_one(op):
    x = draw("rfft", 6, 9)[:, :5]
    assert_allclose(op("fft")(x, axis=None).ravel(), np.fft.fft(x.ravel()), atol=1e-5)


@pytest.mark.parametrize("kind", ["fft", "ifft", "rfft"])
@pytest.mark.parametrize("n", [5, 20])
def test_a_signal_is_cut_or_padded_to_n(op, kind, n):
    x = draw(kind, 3, 12)
    expected = getattr(np.fft, kind)(x, n, norm="ortho")
    np.testing.assert_allclose(op(kind)(x, n, "ortho"), expected, atol=1e-6)


@pytest.mark.parametrize("norm", ["ortho", "forward"])
@pytest.mark.parametrize("kind", ["ifft", "rfft"])
def test_normalisations(op, kind, norm):
    check(op(kind), kind, draw(kind, 3, 12), 12, norm=norm)


def test_a_narrow_signal_is_transformed_in_f32(op):
    x = draw("rfft", 3, 64, 16)
    assert_allclose(op("rfft")(x), np.fft.rfft(x.astype(float)), atol=1e-5)


def test_the_ends_of_a_real_spectrum_are_real(op):
    x = np.array([[1 + 100j, 0, 0, 100j]] * 3, np.complex64)
    before = x.copy()
    assert_allclose(op("irfft")(x, 6), np.full((3, 6), 1 / 6), rtol=1e-6)
    assert_array_equal(x, before)
    for n in (34, 35):
        assert not op("rfft")(draw("rfft", 3, n))[:, 0].imag.any()


@pytest.mark.parametrize("n", [4, 7, 30, 31])
def test_irfft_drops_bins_or_adds_zeros(op, n):
    check(op("irfft"), "irfft", draw("irfft", 3, 14), n)


def test_rows_do_not_mix(op):
    x = draw("rfft", 3, 35)
    x[1] = np.nan
    assert_array_equal(np.isnan(op("rfft")(x)).any(1), [False, True, False])


def test_nothing_to_transform():
    assert kgen.ops.rfft(np.zeros((0, 8), np.float32)).shape == (0, 5)
    with pytest.raises(ValueError, match=r"size\(t\) >= 1"):
        kgen.ops.fft(np.zeros((3, 0), np.complex64))


@pytest.mark.parametrize("dtype", ["c64", "c128"])
def test_every_plan_multiplies_to_its_length_and_fits_the_device(dtype):
    fft = posing(kgen.ops.fft, H100)
    powers = [base**power for base in (2, 3, 5, 7, 11, 13) for power in range(2, 25)]
    for n in (n * more for n in powers for more in (1, 5, 17) if n < 1 << 26):
        launches = fft.plan(Abstract((1 + (1 << 15) // n, n), dtype)).launches
        for values in (launch.values for launch in launches):
            if values["length"] == values["padded"] or "done" in values:
                radices = [values.get(f"radix_{step}", 1) for step in range(6)]
                assert "radix_0" not in values or np.prod(radices) == values["length"], n
            assert values["threads"] <= 512 and values["shared"] <= H100.shared_limit, n
        assert values.get("done", 1) * values["length"] == values["padded"], n


def test_from_c(tmp_path):
    spec = Library().from_catalogue("rfft").with_dtypes({"T": ("f32",), "C": ("c64",)})
    rfft = Launcher(tmp_path, spec).on_cpu()
    for n in (12, 37, 2 * 8209, 1 << 15):
        x, y = draw("rfft", 2, n), np.zeros((2, n // 2 + 1), np.complex64)
        workspace = np.empty(rfft.workspace_size(x, y, 0, "backward"), np.uint8)
        assert rfft(x, y, 0, "backward", workspace=workspace) == "OK"
        check(lambda _, y=y: y, "rfft", x, n)


@pytest.mark.parametrize("arch", ["sm_80", "sm_100"])
def test_other_architectures(arch):
    try:
        nvrtc.library()
    except BackendError as error:
        pytest.skip(str(error))
    plan = kgen.ops.rfft.plan(Abstract((4096, 62), "f32"))
    assert nvrtc.compile_cubin(
        plan.source, [own.instantiation for own in plan.launches], arch
    ).image
