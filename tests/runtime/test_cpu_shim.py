"""The functions that CUDA gives with no #include mean the same on the cpu back end."""

import math
from statistics import NormalDist
from struct import Struct

import numpy as np
import pytest

from kgen.runtime.backends.base import LaunchShape, Source
from kgen.runtime.backends.cpu import CpuBackend

inf, nan = math.inf, math.nan
quantile = NormalDist().inv_cdf

EXACT = {
    "sizeof(exp(1.0f)) + sizeof(pow(2.0f, 2.0f)) + sizeof(rsqrt(2.0f))": 12,
    "sizeof(exp(1.0)) + sizeof(max(1.0f, 2.0))": 16,
    "alignof(float4) + alignof(uchar4) + alignof(double2) + sizeof(int3)": 48,
    "pow(2.0f, 3) + fmax(1.0f, 2) + copysign(1.0f, -2.0)": 9,
    "max(-1, 1u)": 2**32 - 1,
    'min(nanf(""), 2.0f)': 2,
    "abs(-2.5f) + abs(-3ll)": 5.5,
    "isnan(logf(-1.0f)) + isinf(logf(0.0f)) + signbit(-0.0)": 3,
    "__umulhi(0x80000000u, 6)": 3,
    "__umul64hi(1ull << 63, 10)": 5,
    "__mulhi(-1, 1)": -1,
    "int((__int128(__popc(7)) << 100) / (__int128(__popc(1)) << 99))": 6,
    "__clz(0) + __clzll(1) + __ffs(8) + __popcll(-1)": 32 + 63 + 4 + 64,
    "__brev(6)": 0x60000000,
    "__funnelshift_r(0x33221100, 0x77665544, 40)": 0x44332211,
    "__funnelshift_l(0x33221100, 0x77665544, 8)": 0x66554433,
    "__funnelshift_rc(1, 2, 40)": 2,
    "__byte_perm(0x33221100, 0x77665544, 0x0527)": 0x00552277,
    "__float_as_int(1.0f)": 0x3F800000,
    "__float2int_rn(2.5f) + __float2int_rd(-0.5f)": 1,
    "__float2int_rz(1e20f)": 2**31 - 1,
    '__float2uint_rz(-1.0f) + __float2int_rz(nanf(""))': 0,
    '__saturatef(2.0f) + __saturatef(nanf(""))': 1,
    "__fdividef(1e38f, 1e38f)": 0,
    "exp10f(3.0f) + rsqrtf(0.25f)": 1002,
    "sinpif(1e10f) + cospi(0.5) + sinpi(3.0)": 0,
    "sinpi(-2.5)": -1,
    "erfinvf(-1.0f)": -inf,
    "erfinv(1.5)": nan,
    "erfcinv(2.0)": -inf,
    "erfcx(-26.9)": inf,
    "normcdff(0.0f)": 0.5,
}

CLOSE = {
    **{f"erf(erfinv({y}))": y for y in (1e-300, -1e-8, 0.3, 0.5, 0.51, -0.9)},
    **{f"normcdfinv({p})": quantile(p) for p in (1e-300, 1e-20, 0.01, 0.24, 0.26, 0.6, 0.999)},
    **{f"erfcx({x})": math.exp(x * x) * math.erfc(x) for x in (-3.0, 0.5, 8.0, 8.5, 25.0)},
    "sinpi(1e9 + 0.75)": math.sqrt(0.5),
    "cospi(2.0 / 3)": -0.5,
}

ROWS = "\n".join(f"  *out++ = {expression};" for expression in [*EXACT, *CLOSE])
SOURCE = Source("shim.cu", f"__global__ void evaluate(double* out) {{\n{ROWS}\n}}", {}, {})


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KGEN_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        (kernel,) = CpuBackend().compile(SOURCE, ["evaluate"])
    out = np.zeros(len(EXACT) + len(CLOSE))
    kernel.launcher(LaunchShape(1, 1, Struct("P"), (0,)))([out.ctypes.data], 0)
    return dict(zip([*EXACT, *CLOSE], out, strict=True))


@pytest.mark.parametrize("expression", EXACT)
def test_exact(results, expression):
    np.testing.assert_equal(results[expression], float(EXACT[expression]))


@pytest.mark.parametrize("expression", CLOSE)
def test_within_a_few_ulps(results, expression):
    assert abs(results[expression] - CLOSE[expression]) <= 8 * math.ulp(CLOSE[expression])


def test_the_same_text_is_valid_cuda(nvrtc_log):
    assert nvrtc_log(SOURCE.text, "-device-int128", "--disable-warnings") == ""
