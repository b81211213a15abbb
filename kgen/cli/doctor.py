"""`kgen doctor`: what this machine can run, and how to get the rest."""

import os
import platform
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from tempfile import TemporaryFile
from textwrap import indent

import click

from kgen.cli import FAILED
from kgen.errors import BackendError, KgenError
from kgen.runtime import cache
from kgen.runtime.backends import choose, driver
from kgen.spec.library import Library
from kgen.version import __version__

_ARRAY_LIBRARIES = ("numpy", "torch", "cupy", "pycuda")
_LABEL_WIDTH = 10


@click.command("doctor")
def command() -> None:
    """Show what this machine can run, and how to get the rest.

    Each back end compiles and runs a small kernel. Fails if NumPy arrays have none to run on.
    """
    system = f"{platform.system()} {platform.machine()}"
    click.echo(f"kgen {__version__}, Python {platform.python_version()}, {system}")
    _report("GPU", _gpus)
    click.echo("\nBack ends")
    working = [name for name in choose.NAMES if _report(name, partial(_try_backend, name))]
    click.echo("\nAlso")
    _report("NVRTC", _nvrtc)
    _report("arrays", lambda: ", ".join(filter(find_spec, _ARRAY_LIBRARIES)))
    _report("cache", _cache)
    click.echo()
    if not _report("default", partial(_defaults, working)):
        raise click.exceptions.Exit(FAILED)


def _report(label: str, check: Callable[[], str]) -> bool:
    try:
        passed, text = True, check()
    except KgenError as error:
        passed, text = False, str(error)
    mark = click.style("ok", fg="green") if passed else click.style("no", fg="yellow")
    margin = " " * (_LABEL_WIDTH + len("  ok  "))
    click.echo(f"  {label:<{_LABEL_WIDTH}}{mark}  {indent(text, margin).lstrip()}")
    return passed


def _gpus() -> str:
    from kgen.runtime.backends.device import Device

    if problem := driver.problem():
        raise BackendError(problem)
    devices = map(Device, range(driver.device_count()))
    cards = [f"{device.device}: {device.card} ({device.arch})" for device in devices]
    return "\n".join([*cards, f"the driver supports CUDA {driver.version()}"])


def _try_backend(name: str) -> str:
    import numpy as np

    from kgen.api import op_for

    if name != "cpu" and not choose.has_gpu():
        raise BackendError("\n".join(["needs an NVIDIA GPU", *_also_missing(name)]))
    backend, library = choose.get(name), Library()
    spec = library.from_catalogue("add")
    assert spec is not None
    x = np.arange(100, dtype=np.float32)
    if not np.array_equal(op_for(spec, library, backend)(x, x), 2 * x):
        raise BackendError(f"{backend.describe()} adds wrongly; please report this")
    return backend.describe()


def _also_missing(name: str) -> list[str]:
    from kgen.runtime.backends import nvcc, nvrtc, pycuda

    problems = []
    for check in [nvrtc.version] if name == "cuda" else [nvcc.find_nvcc, pycuda.import_pycuda]:
        try:
            check()
        except BackendError as error:
            problems.append(str(error))
    return problems


def _nvrtc() -> str:
    from kgen.runtime.backends import nvrtc

    oldest, *_, newest = nvrtc.architectures()
    return f"{nvrtc.version()}: 'kgen build --arch' can compile for {oldest} to {newest}"


def _cache() -> str:
    folder = cache.directory()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    except OSError as error:
        raise KgenError(
            f"{folder} cannot be written ({error.strerror}), so every run compiles afresh; "
            "set KGEN_CACHE_DIR to a folder that can"
        ) from None
    return os.fspath(folder)


def _defaults(working: list[str]) -> str:
    name = choose.for_host_arrays().name
    if name not in working:
        fix = f"set {choose.VARIABLE}={working[0]}" if working else "see above"
        raise BackendError(f"NumPy arrays would run on {name}, which does not work; {fix}")
    text = f"NumPy arrays and 'kgen test' run on {name}"
    if choose.has_gpu() and name != "cpu":
        text += f"; torch and CuPy arrays on {choose.for_device_arrays(0).name}"
    return f"{text}, as {choose.VARIABLE} asks" if choose.requested() else text
