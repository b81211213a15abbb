"""Fills kgen's and Inductor's caches from several processes, ahead of a run."""

import os
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from multiprocessing import get_context

import click
import torch
from torch._inductor import config as inductor

from benchmarks import device, run

_BYTES_PER_PROCESS = 5 << 30  # on the GPU: a context, and the largest workload's tensors


def warm(only: Sequence[str], sweep: bool, nearby: bool, with_peers: bool) -> None:
    """What fails here is left for the run to report."""
    count = len(run.steps(run.select(only, sweep)[0], nearby))
    room = torch.cuda.get_device_properties(0).total_memory // _BYTES_PER_PROCESS
    processes = max(min(len(os.sched_getaffinity(0)), room, count), 1)
    step = partial(_compile, only, sweep, nearby, with_peers)
    try:
        with ProcessPoolExecutor(processes, get_context("spawn"), _start) as pool:
            for problem in filter(None, pool.map(step, reversed(range(count)))):
                click.echo(f"not warmed: {problem}", err=True)
    except BrokenProcessPool as error:
        click.echo(f"warming stopped: {error}", err=True)
    inductor.compile_threads = 1  # nothing is left for a pool to do


def _start() -> None:
    torch.set_num_threads(1)
    inductor.compile_threads = 1  # or each would start a pool of its own


def _compile(only: Sequence[str], sweep: bool, nearby: bool, with_peers: bool, number: int) -> str:
    """Workloads hold lambdas, which cannot be sent to a process, so each finds its own."""
    _, workload, size = run.steps(run.select(only, sweep)[0], nearby)[number]
    try:
        device.compile_only(workload, size, with_peers)
    except Exception as error:
        return f"{workload.name} {size}: {type(error).__name__}: {error}"
    return ""
