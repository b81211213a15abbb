"""Tests ops in worker processes, and makes a failing case as small as it can."""

import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from queue import SimpleQueue
from types import TracebackType

from kgen.errors import BackendError, KgenError
from kgen.verify.case import Case
from kgen.verify.worker import Agenda, Job, Lost, Worker

_SHRINK_TRIES = 16
_SHRINK_RESTARTS = 2  # of the worker, each of which takes a second


@dataclass(frozen=True)
class Failure:
    problem: str
    case: Case | None = None  # None if the op did not compile
    kernels: tuple[str, ...] = ()
    hung: bool = False


@dataclass(frozen=True)
class Outcome:
    job: Job
    seconds: float
    agenda: Agenda | None = None
    failure: Failure | None = None
    error: KgenError | None = None  # the op could not be tested


class Runner:
    """`timeout` is the seconds that one case may run for."""

    def __init__(self, workers: int, timeout: float) -> None:
        self._timeout = timeout
        self._workers = [Worker() for _ in range(workers)]
        self._idle: SimpleQueue[Worker] = SimpleQueue()
        for worker in self._workers:
            self._idle.put(worker)
        self._pool = ThreadPoolExecutor(workers)

    def __enter__(self) -> "Runner":
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        for worker in self._workers if error else ():
            worker.abandon()
        list(self._pool.map(Worker.finish, self._workers if not error else ()))
        self._pool.shutdown(cancel_futures=True)
        for worker in self._workers:
            worker.stop()

    def backend(self, name: str | None) -> tuple[str, str]:
        """Its name and description. Only workers touch a GPU."""
        try:
            found: tuple[str, str] = self._workers[0].ask("backend", name)
        except Lost as lost:
            raise BackendError(f"the back end could not start: {lost}") from None
        return found

    def run(self, jobs: Sequence[Job]) -> Iterator[Outcome]:
        return self._pool.map(self._timed, jobs)

    def _timed(self, job: Job) -> Outcome:
        worker, start = self._idle.get(), time.monotonic()
        agenda = failure = error = None
        try:
            agenda = worker.ask("plan", job)
            failure = self._first_failure(worker, job, agenda)
        except KgenError as caught:
            error = caught
        except Lost as lost:
            failure = Failure(f"before any kernel ran, {lost}")
        finally:
            self._idle.put(worker)
        return Outcome(job, time.monotonic() - start, agenda, failure, error)

    def _first_failure(self, worker: Worker, job: Job, agenda: Agenda) -> Failure | None:
        try:
            worker.ask("compile")
        except BackendError as error:
            return Failure(str(error))
        for case, kernels in agenda.cases.items():
            if failure := self._check(worker, job, case, kernels):
                return failure if job.only or failure.hung else self._shrink(worker, job, failure)
        return None

    def _check(
        self, worker: Worker, job: Job, case: Case, kernels: tuple[str, ...]
    ) -> Failure | None:
        try:
            problem = worker.ask("check", case, seconds=self._timeout)
        except Lost as lost:
            return Failure(str(lost), case, kernels, lost.hung)
        except BackendError as error:
            if job.backend != "cpu":
                worker.stop()  # after a fault, a GPU's context runs nothing more
            problem = str(error)
        return Failure(problem, case, kernels) if problem else None

    def _shrink(self, worker: Worker, job: Job, failure: Failure) -> Failure:
        tried: set[Case] = set()
        restarts = 0
        while len(tried) < _SHRINK_TRIES:
            assert failure.case is not None
            case = next((case for case in _smaller(failure.case) if case not in tried), None)
            restarts += not worker.is_running
            if case is None or restarts > _SHRINK_RESTARTS:
                break
            tried.add(case)
            try:
                kernels = worker.ask("prepare", job, case)
                smaller = None if kernels is None else self._check(worker, job, case, kernels)
            except (KgenError, Lost):  # the failure in hand is still worth reporting
                break
            if smaller and smaller.hung:
                break
            failure = smaller or failure
        return failure


def _smaller(case: Case) -> Iterator[Case]:
    for divisor in (8, 2):
        for axis, size in enumerate(case.shape):
            if size >= divisor:
                shape = (*case.shape[:axis], size // divisor, *case.shape[axis + 1 :])
                yield replace(case, shape=shape)
