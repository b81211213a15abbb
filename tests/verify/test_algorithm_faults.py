"""Kernels are made from a faulty formula, and the cases for the right one must find it."""

import pytest

from kgen.runtime.backends import choose
from kgen.verify.check import check
from kgen.verify.selection import choose_trials
from kgen.verify.subject import Subject

ROWS = 'dtypes: {T: [f32]}\ninputs: {x: "T[..., n]"}\n'
SCAN = ROWS + 'outputs: {y: "T[..., n]"}\ncompute: y = cumsum(x, over=n)'
RANK = (
    ROWS
    + """outputs: {ids: "i32[..., j]"}
scalars: {k: int}
axes: {j: k}
test: {ranges: {k: [1, 4]}}
compute: _, ids = topk(x, over=n, into=j)"""
)
PRODUCT = """dtypes: {T: [bf16]}
inputs: {a: "T[..., k]", b: "T[n, k]"}
outputs: {y: "f32[..., n]"}
compute: y = dot(a, b, over=k)"""
ATTEND = """dtypes: {T: [f32]}
inputs: {q: "T[i, d]", k: "T[j, d]", v: "T[j, e]"}
outputs: {y: "T[i, e]"}
compute: y = attend(dot(q, k, over=d), v, over=j, mask=j >= 0)"""

# The spec, a part of it, and the fault that takes that part's place.
FAULTS = {
    "one term lost from a long scan": (SCAN, "(x,", "(where(n % 10000 == 9999, 0, x),"),
    "a tie that goes to the last": (RANK, "(x,", "(cast(x, f64) + 1e-13 * n,"),
    "one term lost from a deep product": (PRODUCT, "(a,", "(where(k == 100, 0, a),"),
    "a column lost past a tile": (PRODUCT, "y = ", "y = (n != 128) * "),
    "a key lost past a tile": (ATTEND, "j >= 0", "j != 64"),
}


@pytest.mark.parametrize(("text", "right", "wrong"), FAULTS.values(), ids=FAULTS)
def test_a_planted_fault_is_found(subject, trials, text, right, wrong):
    sound = subject(text)
    faulty = Subject(sound.spec, sound._library, subject(text.replace(right, wrong)).op, seed=0)
    # Each kernel is compiled only when it is reached, and the largest cases are the likeliest.
    problems = (check(faulty, trial, choose.get("cpu")) for trial in reversed(trials(faulty)))
    assert "differs from the formula" in next(filter(None, problems), "")


@pytest.mark.parametrize("names", ["matmul", "attention paged_attention", "irfft"])
def test_every_method_is_reached_and_its_tiles_are_crossed(subject, trials, names):
    tested = list(map(subject, names.split()))
    chosen = (trial for each in tested for trial in trials(each))
    launches = [launch for trial in chosen for launch in trial.launches if launch.method]
    for method in (method for table in tested[0].op.manifest.methods.values() for method in table):
        own = [launch for launch in launches if launch.method.name == method.name]
        assert own, method.name
        tiled = [group.name for group in own[0].stage.groups if f"tile_{group.name}" in method.let]
        crosses = (e.values[g].count > e.values[f"tile_{g}"] for e in own for g in tiled)
        assert any(crosses) or not tiled, method.name


def test_quick_runs_share_the_kernels_out_but_keep_every_dtype(subject):
    variants = set()
    for name in ("add", "sub", "mul", "neg", "abs", "minimum", "maximum", "square", "eq", "lt"):
        tested = subject(name)
        chosen = choose_trials(tested, tested.spec.dtypes, False, True, quick=True)
        special = {trial.call.dtypes["T"] for trial in chosen if trial.case.values == "special"}
        assert special == set(tested.spec.dtypes["T"])
        own = {launch.variant.name for trial in chosen for launch in trial.launches}
        assert len(own) <= 3
        variants |= own
    assert len(variants) >= 6
