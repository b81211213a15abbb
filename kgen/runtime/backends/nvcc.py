"""Finds the CUDA toolkit's compiler, which PyCUDA runs."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass

from kgen.errors import BackendError
from kgen.runtime import cache
from kgen.runtime.backends.nvrtc_library import toolkits

_FLAG_VARIABLES = ("NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN")


@dataclass(frozen=True)
class Nvcc:
    path: str
    version: str  # all that --version prints

    def describe(self) -> str:
        release = re.search(r"\bV(\d[\d.]*)", self.version)
        return f"nvcc {release[1]}" if release else "nvcc"

    def identity(self) -> list[str]:
        """The compiler's part of a cache key."""
        return [self.version, *(os.environ.get(name, "") for name in _FLAG_VARIABLES)]


def find_nvcc() -> Nvcc:
    for search_path in (None, *(os.path.join(toolkit, "bin") for toolkit in toolkits())):
        if path := shutil.which("nvcc", path=search_path):
            return Nvcc(os.path.abspath(path), _version(path))
    raise BackendError(
        "nvcc is not on the PATH; install the CUDA toolkit, or set CUDA_HOME to where it is"
    )


def _version(path: str) -> str:
    """Cached by the file's identity, so that a warm run starts no process."""

    def ask() -> bytes:
        return subprocess.check_output([path, "--version"], stdin=subprocess.DEVNULL)

    try:
        file = os.stat(path)
        stamp = repr((os.path.realpath(path), file.st_size, file.st_mtime_ns, file.st_ctime_ns))
        return cache.fetch(["nvcc --version", stamp], ask).decode(errors="replace")
    except (OSError, subprocess.CalledProcessError) as error:
        raise BackendError(f"{path} does not run ({error}); reinstall the CUDA toolkit") from None
