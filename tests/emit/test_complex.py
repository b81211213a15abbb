"""Complex numbers, against NumPy."""

import numpy as np
import pytest
import yaml
from numpy.testing import assert_allclose, assert_array_equal

import kgen

FUNCTIONS = "sqrt exp exp2 expm1 log log2 log10 log1p sin cos tan sinh cosh tanh sign conj square"
FORMULAS = [
    *(f"{name}(z)" for name in FUNCTIONS.split()),
    "z * w - 2j + real(w) / z",
    "z / w + -z / 3",
    "z ** w",
    "z ** 5 + w ** -2",
    "abs(z) + imag(w) * 1j",
    "where(z != w, z, 1j) + isnan(z)",
]


@pytest.fixture
def op(tmp_path):
    def load(**keys):
        path = tmp_path / "op.yaml"
        path.write_text(yaml.safe_dump({"dtypes": {"C": ["c64", "c128"]}} | keys, sort_keys=False))
        return kgen.load(path)

    return load


def draw(seed, shape, dtype=np.complex64):
    rng = np.random.default_rng(seed)
    return (rng.normal(size=shape) + 1j * rng.normal(size=shape)).astype(dtype)


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_pointwise(op, dtype):
    formulas = op(
        inputs={"z": "C", "w": "C"},
        outputs={f"y{i}": "C" for i in range(len(FORMULAS))},
        compute="\n".join(f"y{i} = {formula}" for i, formula in enumerate(FORMULAS)),
    )
    z, w = draw(0, 101, dtype), draw(1, 101, dtype)
    z[:4], w[0] = [-4, complex(-4, -0.0), 0.1 + 1e-5j, 20j], -4
    names = vars(np) | {
        "z": z.astype(complex),
        "w": w.astype(complex),
        "sign": lambda z: z / abs(z),
    }
    for formula, result in zip(FORMULAS, formulas(z, w), strict=True):
        assert result.dtype == dtype
        expected = eval(formula, names)
        assert_allclose(result, expected, rtol=40 * np.finfo(dtype).eps, err_msg=formula)


def test_nothing_overflows_on_the_way(op):
    edges = op(
        inputs={"z": "C"},
        outputs=dict.fromkeys(("ratio", "root", "flat", "doubled"), "C"),
        compute="ratio = z / conj(z)\nroot = sqrt(z)\nflat = tanh(z)\ndoubled = z * 2",
    )
    z = np.array([1e30 + 1e30j, 1e-30 - 1e-30j, 200, np.inf, 0], np.complex64)
    ratio, root, flat, doubled = edges(z)
    assert_allclose(ratio[:3], [1j, -1j, 1], rtol=1e-6)
    assert_allclose(root, np.sqrt(z), rtol=1e-6)
    assert_array_equal(flat[2:], [1, 1, 0])
    assert doubled[3] == np.inf


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_movement(op, dtype):
    moves = op(
        inputs={"z": "C[i, j]", "ids": "i64[k]"},
        outputs={"turned": "C[j, i]", "taken": "C[i, k]", "added": "C[i, j]"},
        compute="turned = z\ntaken = z.at(j=ids, outside=1j)\n"
        "added = z\nadded.put(taken, j=ids, combine=add, outside=skip)",
    )
    z, ids = draw(2, (37, 41), dtype)[:, 1:], np.array([3, -1, 0])
    turned, taken, added = moves(z, ids)
    assert_array_equal(turned, z.T)
    assert_array_equal(taken, np.where(ids < 0, 1j, z[:, ids]))
    assert_array_equal(added, z * np.where(np.isin(np.arange(40), ids), 2, 1))


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_reductions(op, dtype):
    reductions = op(
        inputs={"z": "C[i, j]"},
        outputs=dict.fromkeys(("total", "spread", "product", "ramp"), "C[i]"),
        compute="total = sum(z, over=j) + mean(z, over=j)\nspread = var(z, over=j)\n"
        "product = prod(z, over=j)\nramp = sum(complex(i, j), over=j)",
    )
    z = draw(3, (3, 70), dtype)
    expected = z.sum(1) + z.mean(1), z.var(1), z.prod(1), 70 * np.arange(3) + 2415j
    for result, wanted in zip(reductions(z), expected, strict=True):
        assert_allclose(result, wanted, rtol=200 * np.finfo(dtype).eps)


def test_scans(op):
    scans = op(
        inputs={"z": "C[i, j]"},
        outputs={"sums": "C[i, j]", "products": "C[i, j]"},
        compute="sums = cumsum(z, over=j)\nproducts = cumprod(z, over=j)",
    )
    z = draw(4, (3, 70))
    sums, products = scans(z)
    assert_allclose(sums, z.cumsum(1), atol=1e-5)
    assert_allclose(products, z.cumprod(1), rtol=1e-5)


def test_products(op):
    product = op(
        inputs={"a": "C[m, k]", "b": "C[k, n]"},
        outputs={"y": "C[m, n]"},
        compute="y = dot(a, conj(b), over=k)",
    )
    a, b = draw(5, (5, 9)), draw(6, (9, 3))
    assert_allclose(product(a, b), a @ b.conj(), atol=1e-5)
