"""Every unary function and activation, on every f16 and bf16 value, against its f64 reference."""

import ml_dtypes
import numpy as np
import pytest
import yaml

import kgen
from kgen.resources import CATALOGUE

SPECS = {
    path.stem: yaml.safe_load(path.read_text(encoding="utf-8"))
    for family in ("unary", "activation")
    for path in sorted((CATALOGUE / family).glob("*.yaml"))
}
TAKES_NO_FLOATS = {"bitwise_not"}
REQUIRED_SCALARS = {"threshold": {"threshold": 0.75, "value": -2.0}}

# Only for a formula that subtracts nearly equal numbers by its definition.
ABSOLUTE_ALLOWANCE = {"tanhshrink": 1e-6}

# These depend on the type that x is stored in, which a spec's reference cannot see.
TRUTH_BY_TYPE = {
    "isnormal": lambda x, info: np.isfinite(x) & (np.abs(x) >= float(info.smallest_normal)),
    "issubnormal": lambda x, info: (x != 0) & (np.abs(x) < float(info.smallest_normal)),
    "nan_to_num": lambda x, info: np.nan_to_num(x, posinf=float(info.max), neginf=float(info.min)),
}


@np.errstate(all="ignore")
def true_values(name, x):
    wide = x.astype(np.float64)
    if name in TRUTH_BY_TYPE:
        return TRUTH_BY_TYPE[name](wide, ml_dtypes.finfo(x.dtype))
    scalars = SPECS[name].get("scalars", {}) | REQUIRED_SCALARS.get(name, {})
    names = {"np": np, "x": wide, **scalars}
    exec(SPECS[name]["reference"], names)
    return names["y"]


@np.errstate(all="ignore")
def within_one_ulp(result, truth, allowance=0.0):
    info = ml_dtypes.finfo(result.dtype)
    magnitude = np.clip(np.abs(truth), float(info.smallest_normal), float(info.max))
    ulp = np.ldexp(float(info.eps), np.frexp(magnitude)[1] - 1)
    wide = result.astype(np.float64)
    near = np.abs(wide - truth) <= np.maximum(ulp, allowance)
    overflows_alike = np.isinf(wide) & (wide == truth.astype(result.dtype).astype(np.float64))
    return near | overflows_alike | (np.isnan(wide) & np.isnan(truth))


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16], ids=["f16", "bf16"])
@pytest.mark.parametrize("name", sorted(SPECS.keys() - TAKES_NO_FLOATS))
def test_every_16_bit_input(name, dtype):
    x = np.arange(1 << 16, dtype=np.uint16).view(dtype)
    result = getattr(kgen.ops, name)(x, **REQUIRED_SCALARS.get(name, {}))
    truth = true_values(name, x)

    assert result.shape == x.shape
    if truth.dtype == bool:
        assert result.dtype == bool
        right = result == truth
    else:
        assert result.dtype == dtype
        right = within_one_ulp(result, truth, ABSOLUTE_ALLOWANCE.get(name, 0.0))
    wrong = np.flatnonzero(~right)
    assert wrong.size == 0, f"{wrong.size} wrong, among them " + "; ".join(
        f"{name}({float(x[i])}) = {float(result[i])}, not {truth[i]}"
        for i in wrong[:: wrong.size // 5 + 1]
    )


@pytest.mark.parametrize(
    ("result", "truth", "passes"),
    [
        (1 + 2**-10, 1.0, True),
        (1 + 2**-9, 1.0, False),
        (1.0, 1 - 2**-10, False),
        (0.0, 2**-24, True),
        (0.0, 2**-23, False),
        (np.inf, 1e5, True),
        (-np.inf, 1e5, False),
        (np.inf, 65504.0, False),
        (65504.0, np.inf, False),
        (np.nan, np.nan, True),
        (np.nan, 1.0, False),
        (np.nan, np.inf, False),
        (1.0, np.nan, False),
    ],
)
def test_the_measure_itself(result, truth, passes):
    assert within_one_ulp(np.array([result], np.float16), np.array([truth]))[0] == passes
