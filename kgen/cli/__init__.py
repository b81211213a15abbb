"""The `kgen` command. Exit status: 0 success, 1 a failed test or stale output, 2 bad input."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any, NoReturn

import click

from kgen.errors import KgenError
from kgen.version import __version__

FAILED = 1
REFUSED = 2
# What a shell reports for a process that SIGINT or SIGPIPE ended.
INTERRUPTED = 130
PIPE_CLOSED = 141

_COMMANDS = ("new", "build", "test", "list", "explain", "bench", "tune", "doctor")


class _Commands(click.Group):
    """Imports a command only when it is wanted, and turns every failure into a message."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*_COMMANDS]  # here, `list` may be the submodule

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = import_module(f"kgen.cli.{cmd_name}").command
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="backslashreplace")
        with _reported():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _reported():
            return super().invoke(ctx)


@contextmanager
def _reported() -> Iterator[None]:
    try:
        yield
    except (click.ClickException, click.exceptions.Exit):
        raise
    except (KeyboardInterrupt, click.Abort):
        _leave("\ninterrupted", INTERRUPTED)
    except BrokenPipeError:
        _leave("", PIPE_CLOSED)
    except Exception as error:
        if os.environ.get("KGEN_TRACEBACK"):
            raise
        _leave(_describe(error), REFUSED)


def _describe(error: Exception) -> str:
    if isinstance(error, KgenError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename or 'kgen'}: {error.strerror}"
    if isinstance(error, MemoryError):
        return "kgen ran out of memory; try smaller sizes or fewer --jobs"
    return (
        f"this is a bug in kgen: {type(error).__name__}: {error}\n"
        "Run the command again with KGEN_TRACEBACK=1, and report what it prints."
    )


def _leave(message: str, status: int) -> NoReturn:
    if message:
        with suppress(OSError):
            click.echo(message, err=True)
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:  # or Python tries again as it exits, and complains
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    raise click.exceptions.Exit(status)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="kgen")
def main() -> None:
    """Generate fast, readable, tested CUDA kernels from a few lines of YAML."""
