"""What kgen costs on the host: a call, a first result, a new shape and a build."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from unittest.mock import patch

import torch

import kgen
from kgen.resources import CATALOGUE

_ROOT = Path(__file__).resolve().parent.parent
_PROCESSES = 3
_ROUNDS = 31
_CALLS_PER_ROUND = 300  # too few to fill the launch queue


def small_call() -> dict[str, float]:
    x, y = torch.randn(1024, device="cuda"), torch.randn(1024, device="cuda")
    contenders = {"kgen_us": kgen.ops.add, "torch_add_us": torch.add}
    torch.testing.assert_close(kgen.ops.add(x, y), x + y, rtol=0, atol=0)
    rounds: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(_ROUNDS):
        for name, add in contenders.items():
            torch.cuda.synchronize()
            start = perf_counter()
            for _ in range(_CALLS_PER_ROUND):
                add(x, y)
            rounds[name].append((perf_counter() - start) / _CALLS_PER_ROUND * 1e6)
    return {name: median(times) for name, times in rounds.items()}


def first_result() -> dict[str, float]:
    def in_fresh_process() -> float:
        with _empty_cache():
            return float(_python("-m", "benchmarks.first_result"))

    return {"seconds": median(in_fresh_process() for _ in range(_PROCESSES))}


def new_shapes(device: str = "cuda") -> dict[str, float]:
    """One layout class: dense rows of whole 16-byte vectors, with a bias along them."""
    widths = range(1024, 1024 + 8 * 40, 8)
    shapes = [(rows, width) for rows in (3, 64, 250) for width in widths]
    with _empty_cache() as cache:
        op = kgen.load(CATALOGUE / "fused" / "bias_activation.yaml")
        entries = []
        for shape in shapes:
            x = torch.randn(shape, device=device, dtype=torch.bfloat16)
            op(x, x[0])
            entries.append(len(list(cache.iterdir())))
    if not entries[0]:
        raise AssertionError("the first call left nothing in the cache, so nothing was counted")
    return {"shapes": len(shapes) - 1, "compiles": entries[-1] - entries[0]}


def build() -> dict[str, float]:
    with TemporaryDirectory() as folder:
        specs = {"seconds": CATALOGUE / "activation" / "elu.yaml"}
        for lines in (200, 2000):
            path = specs[f"seconds_{lines}_lines"] = Path(folder, f"long_{lines}.yaml")
            path.write_text(long_spec(lines))
        return {
            name: median(_build_seconds(path) for _ in range(_PROCESSES))
            for name, path in specs.items()
        }


FIGURES: dict[str, Callable[[], dict[str, float]]] = {
    figure.__name__: figure for figure in (small_call, first_result, new_shapes, build)
}


def long_spec(lines: int) -> str:
    """Each line needs the one before, and none repeats another."""
    steps = [f"  v{i} = tanh(v{i - 1}) * {1 + i / 4096} + x" for i in range(1, lines - 1)]
    formula = ["  v0 = x * x", *steps, f"  y = v{lines - 2} - x"]
    return "\n".join(["inputs: {x: T}", "outputs: {y: T}", "compute: |", *formula, ""])


def _build_seconds(spec: Path) -> float:
    with TemporaryDirectory() as output:
        start = perf_counter()
        _python("-m", "kgen", "build", str(spec), "-o", output)
        return perf_counter() - start


def _python(*arguments: str) -> str:
    command = [sys.executable, *arguments]
    # An installed package has its bytecode. Here the first of the processes writes it.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    finished = subprocess.run(command, cwd=_ROOT, env=environment, capture_output=True, text=True)
    if finished.returncode:
        raise RuntimeError(finished.stderr.strip())
    return finished.stdout


@contextmanager
def _empty_cache() -> Iterator[Path]:
    with TemporaryDirectory() as folder, patch.dict(os.environ, KGEN_CACHE_DIR=folder):
        yield Path(folder)
