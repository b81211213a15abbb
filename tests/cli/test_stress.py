"""Whatever a spec says and whatever befalls a build, there is output or an error, and no loss.

KGEN_TEST_SEEDS=100:400 mutates more specs.
"""

import os
import random
import re
import resource
import signal
import subprocess
import sys

import pytest
from kernels.test_random_formulas import ASKED

from kgen.emit.binding import render_binding
from kgen.emit.launcher import render_launcher
from kgen.emit.unit import render_unit
from kgen.errors import SpecError
from kgen.ir.gradients.specs import backward_of
from kgen.resources import CATALOGUE
from kgen.spec.library import Library

TEXTS = [
    re.split(r"^(?:reference|test):", path.read_text("utf-8"), flags=re.M)[0]
    for path in sorted(CATALOGUE.glob("*/*.yaml"))
]
WITH_AXES = [text for text in TEXTS if re.search(r"over=|\.at\(|\.put\(", text)]
WORD = r"(?<![\w.])[\w.]*\w"
ATOM = rf"{WORD}(?:\([^()]*\))?"
KINDS = (
    "sum prod max min mean var any all argmax logsumexp cumsum cumprod cummax softmax flip",
    "exp abs sqrt real conj floor isnan sigmoid size given",
    "maximum pow dot attend complex cast bitcast ldexp",
    "fft ifft rfft irfft topk concat split",
    "f16 bf16 f32 f64 i8 i32 u64 bool c64 f8e4m3 T floats all",
    "0 1 -1 2 0.5 1e999 nan true 1j 9223372036854775807 ... None",
    "clamp wrap reflect error skip add 0",
)


def mutated(text, rng):
    """Mostly with words of the same kind, so that the result gets past the parser."""
    start = text.find("compute:") if rng.random() < 0.75 else text.find("inputs:")
    pattern = re.compile(rng.choice([WORD, WORD, ATOM]))
    found = rng.choice([*pattern.finditer(text, max(start, 0) + 8)] or [*pattern.finditer(text)])
    low, high = found.span()
    own = re.findall(ATOM, text[text.find("compute:") + 8 :]) or ["x"]
    alike = [word for kind in KINDS if found[0] in kind.split() for word in kind.split()]
    other, axis = rng.choice(own), rng.choice(re.findall(r"\b[a-z]\b", text) or ["n"])
    new = rng.choice(
        [
            *[rng.choice(alike or own)] * 4,
            other,
            rng.choice(rng.choice(KINDS).split()),
            f"({found[0]} {rng.choice(['+', '*', '//', '<', '**', 'and'])} {other})",
            f"{rng.choice(KINDS[0].split())}({found[0]}, over={rng.choice([axis, '...'])})",
            f"{found[0]}.at({axis}={other}, outside={rng.choice(KINDS[-1].split())})",
            f"{rng.choice(KINDS[1].split())}({found[0]})",
        ]
    )
    return text[:low] + new + text[high:]


@pytest.mark.parametrize("seed", range(*map(int, ASKED.split(":"))) if ASKED else range(2))
def test_a_mutated_formula_is_built_or_refused(tmp_path, seed):
    rng, outcomes, path = random.Random(seed), set(), tmp_path / "op.yaml"
    for _ in range(40):
        text = rng.choice(rng.choice([TEXTS, WITH_AXES, WITH_AXES]))
        for _ in range(rng.choice([1, 1, 2])):
            text = mutated(text, rng)
        path.write_text(text, encoding="utf-8")
        try:
            (spec,) = (library := Library()).read(path)
            for derive in lambda same: same, backward_of:
                manifest = render_unit(derive(spec), library).manifest
                compile(render_binding(manifest, spec.doc), "op.py", "exec")
                render_launcher(manifest, spec.doc)
                outcomes.add("built")
        except SpecError as error:
            assert error.cause and error.fix, text
            outcomes.add("refused")
        except Exception as error:
            raise AssertionError(text) from error
    assert outcomes == {"built", "refused"}


def test_two_that_mutation_has_found(kgen, write_spec, tmp_path):
    write_spec("op", more="scalars: {k: 2}\nrequire: abs(k, over=n) > 0")
    assert "'abs' takes 1 argument(s)" in kgen("build", status=2).output
    text = "inputs: {x: i32, z: f32?}\noutputs: {y: f32}\ncompute: y = x * z if given(z) else x"
    (tmp_path / "specs" / "op.yaml").write_text(text)
    assert "Built 2 ops" in kgen("build", "--grad").output


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_full_disk_leaves_the_old_output_whole(kgen, write_spec, tmp_path):
    write_spec("op")
    kgen("build")
    before = contents(tmp_path / "generated")
    write_spec("op", "y = x + 2")

    def no_room():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    command = [sys.executable, "-B", "-m", "kgen", "build"]
    done = subprocess.run(command, preexec_fn=no_room, capture_output=True, text=True)
    assert (done.returncode, "cannot write" in done.stderr) == (2, True)
    assert contents(tmp_path / "generated") == before


@pytest.mark.parametrize("step", ["write_bytes", "replace"])
def test_a_build_that_is_killed_midway_is_finished_by_the_next(kgen, write_spec, tmp_path, step):
    write_spec("op")
    kgen("build")
    write_spec("op", "y = x + k", "scalars: {k: 2.0}")
    script = f"""if True:
        import os, pathlib
        from kgen.cli import main
        real = pathlib.Path.{step}
        def last(path, *args):
            real(path, *args)
            if "generated" in path.parts:
                os.kill(os.getpid(), 9)
        pathlib.Path.{step} = last
        main(["build"])
        """
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    kgen("build", "--check", status=1)
    for partial in (tmp_path / "generated").glob("*.partial"):
        os.utime(partial, (0, 0))
    kgen("build")
    kgen("build", "-o", "fresh")
    built, fresh = (contents(tmp_path / name).items() for name in ("generated", "fresh"))
    assert {path.name: text for path, text in built} == {path.name: text for path, text in fresh}


def test_builds_at_once_into_one_folder_agree(kgen, write_spec):
    write_spec("op")
    builds = [subprocess.Popen([sys.executable, "-m", "kgen", "build"]) for _ in range(4)]
    assert [build.wait() for build in builds] == [0] * 4
    kgen("build", "--check")
