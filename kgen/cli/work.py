"""Runs one job for each spec, in this process or several, and shows how far it has come."""

import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from typing import TypeVar

from kgen.errors import KgenError
from kgen.spec.model import Spec

Result = TypeVar("Result")

_FEW = 8  # specs, which are done before a progress bar could be read


def run_each(
    job: Callable[[Spec], Result], specs: Sequence[Spec], jobs: int, label: str
) -> tuple[list[Result], list[KgenError]]:
    """The results in order, and the errors of the specs that gave none."""
    attempt = partial(_attempt, job)
    with ExitStack() as stack:
        outcomes: Iterator[Result | KgenError] = map(attempt, specs)
        if jobs > 1 and len(specs) > 1:
            from concurrent.futures import ProcessPoolExecutor

            # Ctrl-C reaches the workers too, and only this process should answer it.
            pool = ProcessPoolExecutor(
                min(jobs, len(specs)),
                initializer=signal.signal,
                initargs=(signal.SIGINT, signal.SIG_IGN),
            )
            stack.callback(pool.shutdown, cancel_futures=True)
            outcomes = pool.map(attempt, specs)
        if len(specs) > _FEW and sys.stderr is not None and sys.stderr.isatty():
            from rich.console import Console
            from rich.progress import Progress

            progress = stack.enter_context(Progress(console=Console(stderr=True), transient=True))
            outcomes = iter(progress.track(outcomes, len(specs), description=label))
        finished = list(outcomes)
    errors = [outcome for outcome in finished if isinstance(outcome, KgenError)]
    return [outcome for outcome in finished if not isinstance(outcome, KgenError)], errors


def _attempt(job: Callable[[Spec], Result], spec: Spec) -> Result | KgenError:
    try:
        return job(spec)
    except KgenError as error:
        return error
