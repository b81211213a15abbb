"""Finds the host's C++ compiler, builds shared objects with it, and loads them."""

import ctypes
import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

from kgen.errors import BackendError
from kgen.runtime import cache

_COMMON_FLAGS = (
    "-std=c++17",
    "-shared",
    "-fPIC",
    "-pipe",
    "-w",
    "-fno-exceptions",
    "-fno-rtti",
    "-fno-threadsafe-statics",
    "-fno-asynchronous-unwind-tables",
)
# These take a quarter of GCC's time at -O1, and gain little in code that runs as fibers.
_SKIPPED_GCC_PASSES = (
    "cprop-registers",
    "dse",
    "forward-propagate",
    "if-conversion",
    "if-conversion2",
    "ipa-pure-const",
    "ipa-reference",
    "move-loop-invariants",
    "shrink-wrap",
    "thread-jumps",
    "tree-bit-ccp",
    "tree-ch",
    "tree-dominator-opts",
    "tree-dse",
    "tree-loop-optimize",
    "tree-pta",
    "tree-reassoc",
    "tree-sink",
    "tree-slsr",
)
_FIRST_GCC_WITH_MODREF = 11
_HOW_TO_GET_ONE = "install g++ or clang++, or run 'pip install ziglang'"


class CompileError(BackendError):
    """The compiler refused the code; the message is all that it printed."""


@dataclass(frozen=True)
class HostCompiler:
    command: tuple[str, ...]
    version: str  # all that --version prints

    @property
    def is_zig(self) -> bool:
        return any(Path(word).name in ("zig", "ziglang", "python-zig") for word in self.command)

    @property
    def is_gcc(self) -> bool:
        return "Free Software Foundation" in self.version

    def hasty_flags(self) -> list[str]:
        """For code that takes longer to compile than to run, as a kernel usually does here."""
        if not self.is_gcc:
            return ["-O1"]
        release = re.search(r"\) (\d+)\.", self.version)
        has_modref = release and int(release[1]) >= _FIRST_GCC_WITH_MODREF
        skipped = [*_SKIPPED_GCC_PASSES, *(["ipa-modref"] if has_modref else [])]
        return ["-O1", *(f"-fno-{name}" for name in skipped)]

    def describe(self) -> str:
        heading = self.version.partition("\n")[0]
        return f"zig, {heading.partition(' (')[0]}" if self.is_zig else heading

    def identity(self) -> list[str]:
        """The compiler's part of a cache key."""
        system = (sys.platform, platform.machine(), *platform.libc_ver())
        return [*system, self.version, shlex.join([*self.command, *self._platform_flags()])]

    def build(self, main: str, files: Mapping[str, str], flags: Sequence[str]) -> bytes:
        """The shared object made from `main`, one of `files`, which are by include path."""
        try:
            with tempfile.TemporaryDirectory(prefix="kgen-") as scratch:
                for name, text in files.items():
                    path = Path(scratch, name)
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_text(text, encoding="utf-8")
                self._run([main, "-I.", "-o", "unit.so", *flags], scratch)
                return Path(scratch, "unit.so").read_bytes()
        except OSError as error:
            raise BackendError(f"could not run the C++ compiler: {error}") from error

    def _run(self, arguments: Sequence[str], scratch: str) -> None:
        finished = subprocess.run(
            [*self.command, *arguments, *self._platform_flags()],
            cwd=scratch,
            # Whatever the compiler leaves, even if it is killed, goes with the scratch folder.
            env=os.environ | {"TMPDIR": scratch, "ZIG_LOCAL_CACHE_DIR": scratch, "LC_ALL": "C"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        if finished.returncode != 0:
            silent = f"{shlex.join(self.command)} ended with status {finished.returncode}"
            raise CompileError(finished.stderr.strip() or silent)

    def _platform_flags(self) -> list[str]:
        flags = list(_COMMON_FLAGS)
        if self.is_zig:
            # Its first run would build both libraries, and it tunes for this very CPU by default.
            flags += ["-nostdlib++", "-rtlib=none", "-mcpu=baseline", "-g0"]
            flags += ["-idirafter", "kg_host"]  # for the one C++ header that goes with them
        elif sys.platform != "darwin":
            # Linking the C library is slow, and the loader finds it in this process anyway.
            flags += ["-nostdlib", "-lgcc"]
        if sys.platform != "darwin":
            flags.append("-Wl,-Bsymbolic")  # a function called `select` is ours, not libc's
        if self.is_gcc:
            flags.append("-fno-gnu-unique")  # or libraries share same-named __shared__ arrays
        return flags


def find_compiler() -> HostCompiler:
    """The compiler that KGEN_CXX or CXX names, else the system's, else the ziglang package's."""
    for variable in ("KGEN_CXX", "CXX"):
        if setting := os.environ.get(variable, "").strip():
            if compiler := _probe(setting, os.environ.get("PATH")):
                return compiler
            raise BackendError(
                f"{variable} is '{setting}', which does not run; "
                "set it to a C++ compiler, or unset it"
            )
    for name in ("c++", "g++", "clang++"):
        if compiler := _probe(name, os.environ.get("PATH")):
            return compiler
    zig = shlex.join([sys.executable, "-m", "ziglang", "c++"])
    if find_spec("ziglang") and (compiler := _probe(zig, None)):
        return compiler
    raise BackendError(f"the cpu back end needs a C++ compiler and found none; {_HOW_TO_GET_ONE}")


@lru_cache
def _probe(command_line: str, search_path: str | None) -> HostCompiler | None:
    """Runs the command, since macOS has a `c++` even where no compiler is installed."""
    try:
        name, *arguments = shlex.split(command_line)
        if (program := shutil.which(name, path=search_path)) is None:
            return None
        command = (os.path.abspath(program), *arguments)  # builds run in another folder
        finished = subprocess.run(
            [*command, "--version"],
            env=os.environ | {"LC_ALL": "C"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=True,
        )
    except (OSError, ValueError, subprocess.CalledProcessError):
        return None
    return HostCompiler(command, finished.stdout.strip())


def load_library(image: bytes) -> ctypes.CDLL:
    """Loads a private copy of a shared object, so that no later damage to the cache reaches it."""
    _share_system_libraries()
    problems = []
    for folder in (None, cache.directory()):  # the temporary folder may be mounted noexec
        try:
            with tempfile.NamedTemporaryFile(prefix="kgen-", suffix=".so", dir=folder) as file:
                file.write(image)
                file.flush()
                return ctypes.CDLL(file.name)
        except OSError as error:
            problems.append(str(error))
    raise BackendError(f"could not load the compiled code: {problems[0]}")


@lru_cache
def _share_system_libraries() -> None:
    """Our objects need not name the libraries of maths and compiler helpers that they call."""
    if sys.platform == "linux":
        for name in ("libm.so.6", "libgcc_s.so.1"):
            with suppress(OSError):  # if one is needed after all, loading names the symbol
                ctypes.CDLL(name, ctypes.RTLD_GLOBAL)
