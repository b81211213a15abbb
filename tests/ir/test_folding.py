"""Folding in plain Python agrees with NumPy."""

import itertools
import math

import pytest

from kgen.ir.folding import fold, fold_with_numpy
from kgen.ir.primitives import PRIMITIVES

NOT_FINITE = [math.inf, -math.inf, math.nan]
VALUES = {
    "bool": [False, True],
    "i64": [0, 1, -1, 2, -3, 7, 63, 64, 65, 2**40 + 1, 2**63 - 1, -(2**63)],
    "u64": [0, 1, 2, 7, 63, 64, 2**63, 2**64 - 1],
    "f64": [0.0, -0.0, 0.1, 0.5, 1.0, -1.0, 3.0, -2.5, 710.0, 5e-324, 1e308, -1e308, *NOT_FINITE],
}
DTYPES_BY_RULE = {
    "real": ["f64"],
    "number": ["i64", "u64", "f64"],
    "bits": ["i64", "u64"],
    "compare": ["bool", "i64", "u64", "f64"],
    "logic": ["bool"],
    "test": ["f64"],
}


def assert_agrees(primitive, dtypes):
    for values in itertools.product(*(VALUES[dtype] for dtype in dtypes)):
        found, wanted = fold(primitive, values, dtypes), fold_with_numpy(primitive, values, dtypes)
        # NumPy's own transcendental functions vary this much from one processor to another.
        if primitive.ulps >= 1 and type(wanted) is float and wanted and math.isfinite(wanted):
            assert abs(found - wanted) <= primitive.ulps * math.ulp(wanted), values
        else:
            assert repr(found) == repr(wanted), values


@pytest.mark.parametrize("name", [n for n, p in PRIMITIVES.items() if p.rule in DTYPES_BY_RULE])
def test_every_primitive(name):
    primitive = PRIMITIVES[name]
    for dtype in DTYPES_BY_RULE[primitive.rule]:
        assert_agrees(primitive, [dtype] * primitive.arity)
    if primitive.rule == "compare":
        assert_agrees(primitive, ["i64", "u64"])
