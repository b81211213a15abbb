"""The process that compiles and runs kernels, so that one which crashes or hangs is a failure."""

import gc
import os
import resource
import signal
import subprocess
import sys
import traceback
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any

from kgen.errors import KgenError
from kgen.signature import BACKWARD
from kgen.verify.case import Case


@dataclass(frozen=True)
class Job:
    path: Path
    name: str
    dtypes: Mapping[str, tuple[str, ...]]  # those to test, for each type variable
    backend: str
    seed: int = 0
    full: bool = False
    generated: Path | None = None
    only: Case | None = None
    shares_file: bool = False  # with other specs
    narrowed: bool = False  # whether `dtypes` are fewer than the spec's
    quick: bool = False
    grad: bool = False  # whether it is for the op's backward

    @property
    def label(self) -> str:
        return self.name + BACKWARD * self.grad


@dataclass(frozen=True)
class Agenda:
    cases: Mapping[Case, tuple[str, ...]]  # the smallest first, each with its kernels
    variants: tuple[str, ...]
    note: str  # on the generated files


class Lost(Exception):
    """The worker died, or gave no answer in time."""

    def __init__(self, cause: str, hung: bool = False) -> None:
        super().__init__(cause)
        self.hung = hung


class Worker:
    """Starts its process when one is needed. Requests are the methods of `session.Session`."""

    def __init__(self) -> None:
        self._running: tuple[subprocess.Popen[bytes], Connection] | None = None
        self._closed = False

    @property
    def is_running(self) -> bool:
        return self._running is not None

    def ask(self, method: str, *args: object, seconds: float | None = None) -> Any:
        process, connection = self._running = self._running or self._start()
        try:
            connection.send((method, args))
            if not connection.poll(seconds):
                self.stop()
                raise Lost(f"it was still running after {seconds:g} seconds", hung=True)
            answer = connection.recv()
        except (EOFError, OSError):
            cause = _describe_exit(process.wait())
            self.stop()
            raise Lost(cause) from None
        if isinstance(answer, Exception):
            raise answer
        return answer

    def _start(self) -> tuple[subprocess.Popen[bytes], Connection]:
        if self._closed:
            raise KgenError("the run was stopped")
        ours, theirs = Pipe()
        # It imports what this process would, whatever is in the user's folder.
        script = f"import sys; sys.path[:] = sys.argv[2:]; from {__name__} import serve; serve()"
        with theirs:
            process = subprocess.Popen(
                [sys.executable, "-c", script, str(theirs.fileno()), *sys.path],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
            )
        return process, ours

    def stop(self) -> None:
        running, self._running = self._running, None
        if running:
            running[0].kill()
            running[0].wait()
            running[1].close()

    def finish(self) -> None:
        """Lets the process end by itself, as a tool that watches it, such as a sanitizer, needs."""
        if self._running:
            self._running[1].close()
            with suppress(subprocess.TimeoutExpired):
                self._running[0].wait(10)
        self.stop()

    def abandon(self) -> None:
        """From any thread: ends the request in progress, and refuses more."""
        self._closed = True
        if running := self._running:
            running[0].kill()


def _describe_exit(status: int) -> str:
    if status >= 0:
        return f"the process ended with status {status}"
    if -status in (signal.SIGSEGV, signal.SIGBUS):
        meaning = "the kernel touched memory outside its tensors"
    elif -status in (signal.SIGILL, signal.SIGTRAP):
        meaning = "the kernel made a misaligned access, or indexed past the end of an array"
    else:
        meaning = "the process was ended"
    return f"{meaning} ({signal.strsignal(-status)})"


def _bug(error: Exception) -> KgenError:
    """As an error of one op, so that the others are still tested."""
    detail = "Run the command again with KGEN_TRACEBACK=1, and report what it prints."
    if os.environ.get("KGEN_TRACEBACK"):
        detail = "".join(traceback.format_exception(error))
    return KgenError(f"this is a bug in kgen: {type(error).__name__}: {error}\n{detail}")


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    from kgen.verify.session import Session

    gc.freeze()  # or every collection would look through all that is imported
    connection, session = Connection(int(sys.argv[1])), Session()
    try:
        while True:
            method, args = connection.recv()
            try:
                answer = getattr(session, method)(*args)
            except KgenError as error:
                answer = error
            except Exception as error:
                answer = _bug(error)
            connection.send(answer)
    except (EOFError, OSError):
        return
