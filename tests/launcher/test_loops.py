"""Loops that the host runs step by step, from Python and from C."""

from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from launcher.harness import Launcher

from kgen.cli import main

ROLLING = """
name: rolling
inputs: {x: "i32[t, n]", start: "i32[n]"}
scalars: {shift: 1}
outputs: {y: "i32[t, n]"}
compute: |
  state = start
  for t in steps(t):
    state = state.at(n=n - shift, outside=wrap) + x * t
    seen = state
  y = seen
"""


def rolled(x, start, shift):
    y = np.empty_like(x)
    for t in range(len(x)):
        y[t] = start = np.roll(start, shift) + x[t] * t
    return y


@pytest.fixture(scope="module")
def op(tmp_path_factory):
    launcher = Launcher(tmp_path_factory.mktemp("rolling"), ROLLING).on_cpu()
    assert any(stage.repeats for stage in launcher.manifest.forms[0].stages)
    return launcher


def numbers(*shape):
    return np.random.default_rng(len(shape)).integers(-9, 9, shape, np.int32)


@pytest.mark.parametrize("steps", [0, 1, 2, 5])
def test_each_step_sees_its_counter(op, steps):
    x, start, y = numbers(steps, 8), numbers(8), np.zeros((steps, 8), np.int32)
    for shift in (1, 3):
        np.testing.assert_array_equal(op.python(x, start, shift), rolled(x, start, shift))
        room = np.empty(op.workspace_size(x, start, y, shift), np.uint8)
        assert op(x, start, y, shift, workspace=room) == "OK"
        np.testing.assert_array_equal(y, rolled(x, start, shift))


def test_a_step_may_write_over_what_a_later_one_reads(op):
    start, wanted = numbers(8), rolled(numbers(4, 8), numbers(8), 1)
    x = numbers(4, 8)
    np.testing.assert_array_equal(op.python(x, start, out=x[::-1]), wanted)
    x = numbers(4, 8)
    room = np.empty(op.workspace_size(x, start, x[::-1], 1), np.uint8)
    assert op(x, start, x[::-1], 1, workspace=room) == "OK"
    np.testing.assert_array_equal(x[::-1], wanted)


def test_repeated_torch_calls_keep_their_counters(op):
    torch = pytest.importorskip("torch")
    x, start = numbers(5, 8), numbers(8)
    for shift in (1, 1, 2, 1):
        y = op.python(torch.tensor(x), torch.tensor(start), shift)
        np.testing.assert_array_equal(y, rolled(x, start, shift))


def test_explain_shows_the_body_once(op):
    report = CliRunner().invoke(main, ["explain", str(op.folder / "op.yaml"), "--shape", "x=50,8"])
    assert "50 times, in a loop that the host runs" in report.output
    assert report.output.count("Kernel") == len(op.manifest.forms[0].stages)


def test_a_stage_runs_only_when_its_condition_holds(tmp_path):
    def conditional(manifest, source):
        (form,) = manifest.forms
        stages = tuple(replace(stage, when="size(n) > least") for stage in form.stages)
        return replace(manifest, forms=(replace(form, stages=stages),)), source

    spec = 'updates: {x: "i32[n]"}\nscalars: {least: 0}\ncompute: x = x + least'
    op = Launcher(tmp_path, spec, conditional).on_cpu()
    for call in op, op.python:
        x = np.zeros(3, np.int32)
        for least in (2, 3, 1):
            call(x, least)
        assert x.tolist() == [3, 3, 3]
