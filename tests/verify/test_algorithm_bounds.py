"""The bounds of topk, dot and attend hold what the hardware may do, and no fault that is tried."""

import itertools

import numpy as np
import pytest

from kgen.verify import numbers, values
from kgen.verify.bounds import between
from kgen.verify.ranking import Places, largest


def draw(dtype, *shape, kind=values.ordinary, seed=0):
    return kind(np.random.default_rng([seed, *shape]), dtype, shape, values.default_range(dtype))


def sprinkled(dtype, *shape):
    rng = np.random.default_rng(shape)
    special = values.special(rng, dtype, shape, 2)
    return np.where(rng.random(shape) < 0.04, special, draw(dtype, *shape))


@pytest.mark.parametrize("seed", range(30))
def test_places_are_exactly_those_that_some_values_within_the_bounds_give(seed):
    rng = np.random.default_rng(seed)
    low = rng.integers(0, 4, 5)
    high = low + rng.integers(0, 3, 5) * (rng.random(5) < 0.5)
    rows = np.array(list(itertools.product(*map(range, low, high + 1))))
    orders = np.argsort(-rows, kind="stable")
    places = Places.of(between(low, high))
    assert places.first.tolist() == np.argsort(orders).min(0).tolist()
    assert places.last.tolist() == np.argsort(orders).max(0).tolist()
    assert places.ids(3).holds(orders[:, :3]).all()
    ranked, found = -np.sort(-rows)[:, :3], largest(between(low, high), 3)
    assert [found.low.tolist(), found.high.tolist()] == [[*ranked.min(0)], [*ranked.max(0)]]


TOP = """
    inputs: {x: "f32[n]"}
    outputs: {values: "f32[k]", ids: "i32[k]"}
    axes: {k: 3}
    compute: values, ids = topk(%s, over=n, into=k)
"""


@pytest.mark.parametrize(
    ("formula", "x", "right", "wrong"),
    [
        ("x", [2, 4, 3, 4], [[1, 3, 2]], [[3, 1, 2], [1, 2, 3]]),
        ("x", [-0.0, 0.0, np.inf, np.nan], [[3, 2, 0]], [[3, 2, 1], [2, 0, 1]]),
        # Rounding may part a tie, but no position comes twice, and 1 is not between 0 and 2.
        ("exp(x)", [1, -1, 1, 1], [[0, 2, 3], [3, 0, 2]], [[0, 0, 2], [0, 1, 2]]),
    ],
)
def test_a_ranking(judge, formula, x, right, wrong):
    x = np.float32(x)
    problem = judge(TOP % formula, {"n": 4}, x=x)
    ranked = (x if formula == "x" else np.exp(x))[right[0]]
    for ids in right + wrong:
        assert bool(problem(values=ranked, ids=np.int32(ids))) == (ids in wrong)
    assert problem(values=ranked - np.float32([0, 0, 1e-4]), ids=np.int32(right[0]))


def product(judge, a, b, dtype, result="f32", option=""):
    text = f"""
        inputs: {{a: "{dtype}[m, k]", b: "{dtype}[n, k]"}}
        outputs: {{y: "{result}[m, n]"}}
        compute: y = dot(a, b, over=k{option})
    """
    return judge(text, {"m": len(a), "n": len(b), "k": a.shape[1]}, a=a, b=b)


def truncated(x, bits):
    spacing = numbers.ulp(x, "f64") * 2.0 ** (53 - bits)
    return np.where(spacing > 0, np.trunc(x / spacing) * spacing, x)


def summed(a, b, bits=24, run=10**9):
    """Truncating each sum to `bits`, and adding each `run` of terms into an f32."""
    terms = a.astype(float)[:, None] * b.astype(float)
    total = part = 0.0
    for k in range(a.shape[1]):
        part = truncated(part + terms[..., k], bits)
        if (k + 1) % run == 0:
            total, part = numbers.rounded(total + part, "f32"), 0.0
    return np.float32(total + part)


@pytest.mark.parametrize("dtype", ["bf16", "f16", "f32"])
def test_a_dot_may_truncate_but_not_drop_a_term_or_add_in_16_bits(judge, dtype):
    a, b = draw(dtype, 9, 200), draw(dtype, 7, 200)
    problem = product(judge, a, b, dtype)
    assert not problem(y=summed(a, b))
    assert problem(y=summed(a[:, 1:], b[:, 1:]))
    assert problem(y=summed(a, b, bits=11, run=16))


@pytest.mark.parametrize("dtype", ["bf16", "f16", "f32", "f8e5m2"])
def test_a_dot_of_special_values(judge, dtype):
    a, b = sprinkled(dtype, 150, 12), sprinkled(dtype, 140, 12)
    problem = product(judge, a, b, dtype)
    y = (a.astype("f4")[:, None] * b.astype("f4")).sum(-1)
    assert not problem(y=y)
    assert problem(y=np.where(np.isnan(y), 0, y))
    assert problem(y=np.where(np.isinf(y), -y, y))


def test_f32_is_cut_to_tf32_only_on_request(judge):
    a, b = draw("f32", 9, 64), draw("f32", 7, 64)
    problem = product(judge, a, b, "f32", option=", precision=tf32")
    cut = {bits: summed(*(truncated(x.astype(float), bits) for x in (a, b))) for bits in (11, 8)}
    assert not problem(y=cut[11])
    assert problem(y=cut[8])
    assert product(judge, a, b, "f32")(y=cut[11])


def test_fp8_may_use_a_short_accumulator_for_a_while(judge):
    a, b = np.abs(draw("f8e4m3", 3, 4096)), np.abs(draw("f8e4m3", 2, 4096))
    problem = product(judge, a, b, "f8e4m3")
    assert not problem(y=summed(a, b, bits=14, run=128))
    assert problem(y=summed(a, b, bits=14))


def test_whole_numbers_show_one_term_of_fp8(judge):
    a, b = (draw("f8e4m3", rows, 1024, kind=values.whole) for rows in (3, 2))
    problem = product(judge, a, b, "f8e4m3")
    assert not problem(y=summed(a, b, bits=14, run=128))
    assert problem(y=summed(a, b) + 1)


@pytest.mark.parametrize(("dtype", "result"), [("i8", "i32"), ("i64", "i64")])
def test_integers_are_exact_and_wrap(judge, dtype, result):
    a, b = sprinkled(dtype, 9, 50), sprinkled(dtype, 7, 50)
    y = a.astype(numbers.numpy_type(result)) @ b.T
    problem = product(judge, a, b, dtype, result)
    assert not problem(y=y)
    assert problem(y=y + 1)


def test_the_scales_of_a_block_may_be_multiplied_first(judge):
    text = """
        inputs: {a: "f16[g, c]", p: "f32[g]", q: "f32[g]"}
        outputs: {y: "f32[]"}
        compute: y = sum(dot(a, a, over=c) * p * q, over=g)
    """
    scale = np.float32([2.0**65])
    problem = judge(text, {"g": 1, "c": 1}, a=np.float16([[0.25]]), p=scale, q=scale)
    verdicts = [problem(y=np.array(y, "f4")) for y in (2.0**126, np.inf, 2.0**125)]
    assert list(map(bool, verdicts)) == [False, False, True]


ATTEND = """
    inputs: {q: "%s[i, d]", k: "%s[j, d]", v: "%s[j, e]", sink: "f32[i]"}
    outputs: {y: "f32[i, e]", lse: "f32[i]"}
    compute: y, lse = attend_lse(dot(q, k, over=d) / 4, v, over=j, mask=j < 3 * i, sink=sink)
"""


def attended(q, k, v, sink, weights="f32", reach=0, zeroes=True):
    is_open = np.arange(len(k)) < 3 * np.arange(len(q))[:, None] + reach
    score = np.where(is_open, q.astype("f4") @ k.astype("f4").T / 4, -np.inf)
    peak = np.maximum(score.max(-1), sink)
    peak = np.where(peak == -np.inf, 0, peak)
    p = np.exp(score - peak[:, None])
    total = p.sum(-1) + np.exp(sink - peak)
    terms = p.astype(numbers.numpy_type(weights)).astype("f4")[..., None] * v.astype("f4")
    y = np.where(is_open[..., None] | (not zeroes), terms, 0).sum(1) / total[:, None]
    return {"y": np.where(total[:, None] == 0, 0, y), "lse": peak + np.log(total)}


def attention_case(judge, dtype, kind, spoil=False):
    arrays = {
        name: draw(dtype, rows, 16, kind=kind, seed=seed)
        for seed, (name, rows) in enumerate({"q": 40, "k": 100, "v": 100}.items())
    }
    arrays["sink"] = np.where(np.arange(40) % 2, draw("f32", 40), -np.inf)
    if spoil:
        arrays["k"][90, 0] = arrays["v"][60, 3] = np.nan
    return arrays, judge(ATTEND % ((dtype,) * 3), {"i": 40, "j": 100, "d": 16, "e": 16}, **arrays)


@pytest.mark.parametrize("kind", [values.ordinary, values.faint])
@pytest.mark.parametrize(
    ("dtype", "coarser"), [("f32", "f16"), ("f16", "bf16"), ("bf16", "f8e4m3")]
)
def test_weights_may_round_as_far_as_v_and_no_further(judge, dtype, coarser, kind):
    arrays, problem = attention_case(judge, dtype, kind)
    right = attended(**arrays, weights=dtype)
    assert not problem(**right)
    assert problem(**attended(**arrays, weights=coarser))
    for fault in ({"reach": 1}, {"reach": -1}, {"sink": np.float32(-np.inf)}):
        for name, wrong in attended(**arrays | fault).items():
            assert problem(**right | {name: wrong})


def test_a_masked_nan_reaches_no_row_and_an_open_one_must(judge):
    arrays, problem = attention_case(judge, "bf16", values.ordinary, spoil=True)
    right = attended(**arrays)
    assert not problem(**right)
    assert problem(**attended(**arrays, zeroes=False))
    assert problem(**right | {"y": np.nan_to_num(right["y"])})
    assert problem(**right | {"y": np.where(right["y"] == 0, np.nan, right["y"])})
