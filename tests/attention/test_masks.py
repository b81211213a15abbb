"""Tiles are skipped, or left unmasked, only where the mask's formula allows it."""

import random

import numpy as np
import pytest
import yaml
from attention.reference import assert_close, attend, cases, normal, torch, wide

from kgen.api import op_for
from kgen.spec.library import Library


def masked_by(mask, folder, backend):
    """Reading a key whose `place` is -1 is an error, which shows that its tile was visited."""
    inputs = {"v": "T[token, e]", "place": "i32[j]", "row": "i32[i]", "column": "i32[j]"}
    spec = {
        "name": "op",
        "dtypes": {"T": ["f32"]},
        "inputs": inputs | {"number": "i32[]"},
        "outputs": {"y": "T[i, e]"},
        "compute": f"y = attend(0 * i * j, v.at(token=place), over=j, mask={mask})",
    }
    (path := folder / "op.yaml").write_text(yaml.safe_dump(spec, sort_keys=False, width=1e6))
    return op_for(Library().read(path)[0], Library(), backend)


def evaluate(mask, row, column, number):
    names = {
        "i": np.arange(len(row))[:, None],
        "j": np.arange(len(column)),
        "row": row[:, None],
        "column": column,
        "number": number,
    }
    with np.errstate(all="ignore"):
        found = eval(
            mask, {name: getattr(np, name) for name in ("where", "minimum", "maximum")} | names
        )
    return np.broadcast_to(found, (len(row), len(column)))


def check(op, mask, row, column, number, tile=None):
    """With the size of a tile, also that none is visited in which all is masked."""
    seen = evaluate(mask, row, column, number)
    (v,) = normal(np.random.default_rng(0), np.float32, (len(column), 8))
    place = np.arange(len(column), dtype=np.int32)
    if tile:
        for start in range(0, len(column), tile):
            if not seen[:, start : start + tile].any():
                place[start : start + tile] = -1
        assert (place == -1).any()
    expected, _ = attend(torch.zeros(seen.shape).double(), *wide(v), torch.tensor(seen))
    assert_close(op(v, place, row, column, np.array(number)), expected)


@cases(
    "mask",
    [
        "(abs(i + number - j) < 70.5) | (j < 4) | ((j - i) >> 7 == 9)",
        "(row == column) & ~(j * 2 > i + number * 2)",
    ],
    ["j < number", "(j - i) // 64 == number // 64", "where(row > 20, j - i, number) == number"],
)
def test_masked_tiles_are_never_read(backend, mask, tmp_path):
    op = masked_by(mask, tmp_path, backend)
    keys = 70_000  # more than 32 stretches of 32 tiles
    row, column = np.full(20, 66, np.int32), np.arange(keys, dtype=np.int32) // 1000
    if "where" in mask:
        row[:] = 21
    check(op, mask, row, column, np.int32(300 if mask == "j < number" else 66_300), tile=64)
    with pytest.raises(IndexError):
        op(
            np.ones((1, 8), np.float32),
            np.full(keys, -1, np.int32),
            row,
            column,
            np.array(np.int32(66_300)),
        )


def random_mask(rng):
    def number(depth):
        if depth == 0:
            return rng.choice(["i", "j", "row", "column", "(i - j)", "(row - column)", "number"])
        a, b, size = number(depth - 1), number(rng.randrange(depth)), rng.choice([-70, 3, 100, 300])
        return rng.choice(
            [
                *(f"({a} {operator} {b})" for operator in ("+", "-", "*", "//")),
                *(f"({a} {operator} {size})" for operator in ("+", "*", "//", "%")),
                *(f"{function}({a}, {b})" for function in ("minimum", "maximum")),
                f"abs({a})",
                f"(-{a})",
                f"where({test(0)}, {a}, {b})",
            ]
        )

    def test(depth):
        operator = rng.choice(["<", "<=", ">", ">=", "==", "!="])
        return f"({number(depth)} {operator} {number(rng.randrange(depth + 1))})"

    return f"{rng.choice(['', '~'])}({test(2)} {rng.choice('&|')} {test(1)})"


@cases("seed", range(3), range(3, 7), again=False)
def test_random_masks(backend, seed, tmp_path):
    """Two formulas share a kernel, and `number` picks one. Some of the i32 arithmetic wraps."""
    rng, masks = (
        np.random.default_rng(seed),
        [random_mask(random.Random(f"{seed} {n}")) for n in range(2)],
    )
    mask = " | ".join(f"((number % 2 == {n}) & {own})" for n, own in enumerate(masks))
    op = masked_by(mask, tmp_path, backend)
    for number, spread in [(40, 1), (41, 1), (-2, 2**22), (-3, 2**22)]:
        row, column = (np.sort(rng.integers(-300, 300, n, np.int32)) * spread for n in (100, 400))
        check(op, mask, row, column, np.int32(number))
