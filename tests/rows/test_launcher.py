"""The C launcher of a row stage states the facts that Python does, and gets the same results."""

from dataclasses import asdict

import numpy as np
import pytest
import yaml
from launcher.harness import Launcher
from rows.calls import CALLS, FORMULA, KEYS, draw, expected

FACTS = ("outer_rank", "rank", "rows", "length", "inner", "outer_inner", "reach", "grain")


def facts_of(launch):
    facts = {name: launch.values[name] for name in FACTS}
    for place, tensor in enumerate(launch.values["tensors"]):
        facts |= {f"tensors[{place}].{name}": int(v) for name, v in asdict(tensor).items()}
    return facts


@pytest.fixture(scope="module")
def op(tmp_path_factory):
    keys = {"dtypes": {"T": ["f32"]}, **KEYS, "compute": FORMULA}
    made = Launcher(tmp_path_factory.mktemp("launcher"), yaml.safe_dump(keys, sort_keys=False))
    (launch,) = made.python.plan(np.zeros(4, "f4"), np.zeros(4, "f4")).launches
    return made.on_cpu({"op": facts_of(launch)})


def test_each_listed_kernel(op):
    reached = set()
    for number in (n for n, call in enumerate(CALLS) if not call[0].startswith("split")):
        (x, w, y), out, wanted = draw(number)
        assert op(x.view, w.view, *out) == "OK"
        for found, right in zip(out, wanted, strict=True):
            np.testing.assert_allclose(found, right, rtol=3e-6, atol=3e-6)
        assert y.stray_write(is_written=True) is None
        ((choice, _, _, facts),) = op.starts()
        assert facts == facts_of(op.python.plan(x.view, w.view, out=out).launches[0])
        reached.add(choice.split(",")[0])
    assert reached == {"columns_streamed", "held", "streamed_peeled", "streamed"}


def test_an_output_may_be_the_input(op):
    x, w = np.arange(24, dtype="f4").reshape(3, 8) % 5, np.ones(8, "f4")
    wanted = expected(x, w)[0]
    assert op(x, w, x, np.empty(3, "f4"), np.empty(3, "i8")) == "OK"
    np.testing.assert_allclose(x, wanted, rtol=3e-6, atol=3e-6)


def test_empty_rows_still_have_results(tmp_path):
    text = 'inputs: {x: "i64[m, n]"}\noutputs: {y: "i64[m]"}\ncompute: y = prod(x, over=n)\n'
    y = np.zeros(3, "i8")
    assert Launcher(tmp_path, text).on_cpu()(np.zeros((3, 0), "i8"), y) == "OK"
    assert y.tolist() == [1, 1, 1]
