import ctypes
import textwrap
from functools import cache

import numpy as np
import pytest
from click.testing import CliRunner

from kgen.api import op_for
from kgen.cli import main
from kgen.ir.forms import forms_of
from kgen.runtime.backends import choose
from kgen.spec.library import Library
from kgen.verify.call import Call
from kgen.verify.check import check
from kgen.verify.compare import against_formula
from kgen.verify.evaluate import evaluate
from kgen.verify.selection import choose_trials
from kgen.verify.subject import Subject


class HostGpu:
    """A GPU back end whose device memory is the host's, and whose kernels are the cpu's."""

    name, device = "host", 0

    def __init__(self):
        self.compile = choose.get("cpu").compile
        self.blocks = {}

    def allocate(self, size, stream):
        block = np.empty(size, np.uint8)
        self.blocks[block.ctypes.data] = block
        return block.ctypes.data

    def allocate_mapped(self, size):
        return self.allocate(size, 0)

    def synchronize(self):
        """Its kernels have finished when they are launched."""

    def free(self, address, stream):
        del self.blocks[address]

    def copy(self, address, source_address, size, stream):
        ctypes.memmove(address, source_address, size)

    upload = download = copy


@cache
def _backend(name):
    return HostGpu() if name == "host" else choose.get(name)


@pytest.fixture(autouse=True)
def _quiet_numpy():
    with np.errstate(all="ignore"):
        yield


@pytest.fixture
def write(tmp_path):
    def write(text, name="op"):
        path = tmp_path / "specs" / f"{name}.yaml"
        path.parent.mkdir(exist_ok=True)
        path.write_text(textwrap.dedent(text), encoding="utf-8")
        return path

    return write


@pytest.fixture
def subject(write):
    """From a spec's text, or a name in the catalogue."""

    def make(text, edit=None, backend="cpu"):
        library = Library()
        (spec,) = library.select([str(write(text)) if ":" in text else text])
        op = op_for(spec, library, _backend(backend))
        return Subject(spec, library, op.with_source(edit) if edit else op, seed=0)

    return make


@pytest.fixture
def judge(write):
    """For a spec with only named axes and fixed dtypes: what is wrong with results, if anything."""

    def make(text, sizes, **arrays):
        library = Library()
        (spec,) = library.select([str(write(text))])
        (form,) = forms_of(spec, library)
        sizes = {axis: int(size) for axis, size in form.sizes.steps if size.isdecimal()} | sizes
        call = Call(spec, form, {}, {}, (), sizes, arrays)
        expected = evaluate(call)
        return lambda **results: against_formula(call, expected, results, "the formula")

    return make


@pytest.fixture
def trials():
    def default_trials(subject, full=False, on_cpu=True):
        return choose_trials(subject, subject.spec.dtypes, full, on_cpu)

    return default_trials


@pytest.fixture
def first_problem(trials):
    """Runs, in this process, the default cases that have these layouts."""

    def run(subject, *layouts, backend="cpu"):
        chosen = trials(subject, on_cpu=backend == "cpu")
        chosen = [trial for trial in chosen if not layouts or trial.case.layout in layouts]
        assert chosen
        subject.op.precompile(trial.plan for trial in chosen if trial.plan)
        problems = (check(subject, trial, _backend(backend)) for trial in chosen)
        return next(filter(None, problems), None)

    return run


@pytest.fixture
def kgen(tmp_path, monkeypatch):
    """Runs the command in an empty folder, checks its exit status, and gives its output."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KGEN_BACKEND", "cpu")
    monkeypatch.delenv("KGEN_TRACEBACK", raising=False)

    def run(*arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        assert "bug in kgen" not in result.output
        return result.output

    return run
