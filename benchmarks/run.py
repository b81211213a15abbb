"""One run of the benchmarks, recorded as it goes."""

import json
import platform
import subprocess
from collections.abc import Callable, Collection, Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import click
import torch

import kgen
from benchmarks import device, host, sweep
from benchmarks.report import SWEEP
from benchmarks.workload import Ratio, Size, Workload
from benchmarks.workloads import families
from kgen.bench.ceiling import copy_speed
from kgen.errors import KgenError, suggest
from kgen.runtime.backends import choose, driver, nvrtc

HOST = "host"


def select(
    only: Collection[str], with_sweep: bool = False
) -> tuple[list[tuple[str, Workload]], list[str]]:
    """The workloads, each with its family, and the host's figures that these names ask for."""
    members = {**families(), SWEEP: sweep.WORKLOADS}
    workloads = [(family, each) for family in members for each in members[family]]
    names = dict.fromkeys(workload.name for _, workload in workloads)
    known = [*members, *names, HOST, *host.FIGURES]
    for name in only:
        if name not in known:
            fix = suggest(name, known, f"choose from {', '.join(known)}")
            raise KgenError(f"--only: there is no benchmark '{name}'; {fix}")
    wanted = {*(only or [*families(), HOST]), *[SWEEP] * with_sweep}
    return (
        [(family, workload) for family, workload in workloads if {family, workload.name} & wanted],
        [name for name in host.FIGURES if {HOST, name} & wanted],
    )


def steps(
    workloads: Sequence[tuple[str, Workload]], nearby: bool
) -> list[tuple[str, Workload, Size]]:
    return [
        (family, workload, size)
        for family, workload in workloads
        for size in (workload.size, *workload.nearby[: None if nearby else 0])
    ]


def require_gpu() -> None:
    choose.get("cuda")
    if not torch.cuda.is_available():
        raise KgenError("this torch cannot use the GPU; install a CUDA build of it")


def run(
    workloads: Sequence[tuple[str, Workload]],
    figures: Sequence[str],
    nearby: bool,
    with_peers: bool,
    commit: str | None,
    out: Path,
) -> dict[str, Any]:
    """Saves after every step, so that a run that is cut short loses nothing."""
    backend = choose.get("cuda")
    results: dict[str, Any] = {
        "card": torch.cuda.get_device_name(),
        "versions": {
            "kgen": kgen.__version__,
            "torch": torch.__version__,
            "NVRTC": nvrtc.version(),
            "CUDA driver": driver.version(),
            "Python": platform.python_version(),
        },
        "commit": commit or _commit(),
        "date": datetime.now(UTC).date().isoformat(),
        "copy_gb_per_s": round(max(copy_speed(backend) for _ in range(2)) / 1e9, 1),
        "workloads": [],
        "host": {},
    }
    _save(results, out)
    for family, workload, size in steps(workloads, nearby):
        target = workload.target
        row = {
            "family": family,
            "name": workload.name,
            "size": str(size),
            "shape": size.shape,
            "nearby": size != workload.size,
            "target": asdict(target) if isinstance(target, Ratio) else target,
            "tolerance": workload.tolerance,
        }
        timed = _attempt(f"{workload.name} {size}", partial(_time, workload, size, with_peers))
        results["workloads"].append(row | timed)
        _save(results, out)
    for name in figures:
        results["host"][name] = _attempt(name, host.FIGURES[name])
        _save(results, out)
    return results


def _time(workload: Workload, size: Size, with_peers: bool) -> dict[str, Any]:
    return {**device.speeds(workload, size, with_peers), "bytes": device.memory(workload, size)}


def _attempt(title: str, step: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    try:
        outcome = step()
    except Exception as error:  # one failure must not cost the rest of the run
        outcome = {"error": f"{type(error).__name__}: {error}"}
    shown = next(
        (outcome[k] for k in ("error", "gb_per_s", "tflop_per_s") if k in outcome), outcome
    )
    click.echo(f"{title}: {shown}", err=True)
    return outcome


def _save(results: dict[str, Any], out: Path) -> None:
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_text(json.dumps(results, indent=2) + "\n", encoding="utf-8")


def _commit() -> str:
    command = ["git", "describe", "--always", "--dirty", "--exclude=*"]
    try:
        return subprocess.check_output(
            command, cwd=Path(__file__).parent, stderr=subprocess.DEVNULL, text=True
        ).strip()
    except (OSError, subprocess.CalledProcessError):
        return "unknown"
