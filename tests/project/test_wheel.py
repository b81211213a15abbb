import os
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]


def test_the_wheel_does_the_whole_job_outside_the_checkout(tmp_path):
    site, work = tmp_path / "site", tmp_path / "work"
    work.mkdir()

    def run(*command):
        finished = subprocess.run(
            command,
            cwd=work,
            env=os.environ | {"PYTHONPATH": str(site), "KGEN_BACKEND": "cpu"},
            capture_output=True,
            text=True,
        )
        assert finished.returncode == 0, finished.stdout + finished.stderr
        return finished.stdout

    # By way of the source distribution, so that it is checked too.
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, CHECKOUT)
    (wheel,) = tmp_path.glob("*.whl")
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "--target", site, wheel)
    found = run(sys.executable, "-c", "import kgen.resources as r; print(r.TEMPLATES, r.CATALOGUE)")
    assert found.count(str(site.resolve())) == 2

    kgen = site / "bin" / "kgen"
    run(kgen, "new", "mine")
    run(kgen, "build")
    run(kgen, "test", "--dtype", "f32")
    call = "import numpy, generated.mine as m; print(m.mine(*numpy.float32([[3], [0]])))"
    assert run(sys.executable, "-c", call) == "[1.5]\n"
