"""The `cpu` back end: the same `.cu` text, built by the host's compiler against a CUDA shim."""

import ctypes
import os
import platform
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain

from kgen.errors import BackendError
from kgen.hostexpr import round_up
from kgen.resources import TEMPLATES
from kgen.runtime import cache
from kgen.runtime.backends.base import Kernel, Launcher, LaunchShape, Source, Target, card_like
from kgen.runtime.backends.host_compiler import (
    CompileError,
    HostCompiler,
    find_compiler,
    load_library,
)
from kgen.runtime.tensor_maps import MapShape, encode_for_cpu

_KERNEL_FLAGS = (
    "-fno-strict-aliasing",
    "-ffp-contract=off",
    "-fno-math-errno",
    "-fwrapv",
    "-fsigned-char",
    "-fsanitize=alignment,bounds",
    "-fsanitize-undefined-trap-on-error",
)
_HIDE_SYMBOLS = "-fvisibility=hidden"

# The source is compiled under this name, since its own may not be one that a file can have.
_SOURCE_FILE = "kg_source.cu"
_UNIT_FILE = "kg_unit.cpp"
_MULTIPROCESSORS = 4
_MESSAGE_LINES = 20
_MESSAGE_BYTES = 1024  # as kMessageBytes in abi.h


class _Entry(ctypes.Structure):
    """kg_host::Entry in abi.h."""

    _fields_ = (
        ("body", ctypes.c_void_p),
        ("kernel", ctypes.c_void_p),
        ("parameter_count", ctypes.c_uint),
        ("sizes", ctypes.POINTER(ctypes.c_uint)),
        ("alignments", ctypes.POINTER(ctypes.c_uint)),
    )


@dataclass(frozen=True)
class CpuKernel:
    name: str
    source_name: str
    library: ctypes.CDLL
    entry: _Entry

    def launcher(self, shape: LaunchShape) -> Launcher:
        self._check_parameters(shape)
        run, entry = self.library.kg_host_start, ctypes.pointer(self.entry)
        pack, size = shape.packing.pack, shape.packing.size
        grid = shape.blocks, shape.threads, shape.shared_bytes
        message_type = ctypes.c_char * _MESSAGE_BYTES

        def launch(values: Sequence[int | float], stream: int) -> None:
            message = message_type()
            if run(entry, *grid, pack(*values), size, message):
                problem = _rename(message.value.decode(errors="replace"), self.source_name)
                raise BackendError(f"{self.name}: {problem}")

        return launch

    def _check_parameters(self, shape: LaunchShape) -> None:
        count = self.entry.parameter_count
        sizes, alignments = self.entry.sizes[:count], self.entry.alignments[:count]
        offsets, end = [], 0
        for size, alignment in zip(sizes, alignments, strict=True):
            offsets.append(round_up(end, alignment))
            end = offsets[-1] + size
        padded_end = round_up(end, max(alignments, default=1))
        if tuple(offsets) != shape.offsets or not end <= shape.packing.size <= padded_end:
            raise BackendError(
                f"{self.source_name}: the parameters of {self.name} take {end} bytes, at offsets "
                f"{offsets}, but the call passes {shape.packing.size}, at {list(shape.offsets)}; "
                "undo the edit to its parameters, or build it again"
            )


class CpuBackend:
    """Runs one block at a time, each thread as far as it can go before the next one starts.

    Launches from several threads take turns. A kernel that traps ends the process.
    """

    name = "cpu"

    def __init__(self, arch: int = 90) -> None:
        """It poses as a small GPU of that compute capability."""
        self.target = Target(arch, _MULTIPROCESSORS, card_like(arch).shared_limit, is_cpu=True)
        self._compiler = find_compiler()
        self._reverse = ctypes.c_bool(False)  # every library of ours holds a pointer to this

    @property
    def reverse(self) -> bool:
        """Whether launches run blocks and threads last to first, which shows missing barriers."""
        return self._reverse.value

    @reverse.setter
    def reverse(self, reverse: bool) -> None:
        self._reverse.value = reverse

    def describe(self) -> str:
        return f"{platform.machine()} CPU, {self._compiler.describe()}"

    def compile(self, source: Source, instantiations: Sequence[str]) -> list[Kernel]:
        library = self._load(source, instantiations, [*_KERNEL_FLAGS, _HIDE_SYMBOLS])
        library.kg_host_start.argtypes = (
            ctypes.POINTER(_Entry),
            ctypes.c_int64,
            ctypes.c_int64,
            ctypes.c_int64,
            ctypes.c_char_p,
            ctypes.c_size_t,
            ctypes.c_char_p,
        )
        entries = (_Entry * len(instantiations))()
        library.kg_host_list_entries(entries)
        return [
            CpuKernel(name, source.name, library, entry)
            for name, entry in zip(instantiations, entries, strict=True)
        ]

    def map_encoder(self, shape: MapShape) -> Callable[[int], bytes]:
        return partial(encode_for_cpu, shape)

    def library(self, source: Source) -> ctypes.CDLL:
        """The source's `extern "C"` functions, which start kernels with `kg_host_launch`."""
        return self._load(source, [], _KERNEL_FLAGS)

    def _load(
        self, source: Source, instantiations: Sequence[str], flags: Sequence[str]
    ) -> ctypes.CDLL:
        runtime = _fiber_runtime(self._compiler)
        flags = [*self._compiler.hasty_flags(), *flags, f"-DKG_HOST_ARCH={self.target.arch}"]
        files = {**source.included, **_host_files(), _SOURCE_FILE: source.text}

        def build() -> bytes:
            unit = _render_unit(source.defines, instantiations)
            return self._compiler.build(_UNIT_FILE, {**files, _UNIT_FILE: unit}, flags)

        settings = repr((list(source.defines.items()), list(instantiations)))
        try:
            image = cache.fetch([settings, *_key(self._compiler, files, flags)], build)
        except CompileError as error:
            messages = _rename(_first_messages(str(error)), source.name)
            raise BackendError(f"{source.name} does not compile:\n{messages}") from None
        try:
            library = load_library(image)
        except BackendError as error:
            raise BackendError(f"{source.name}: {error}") from None
        library.kg_host_attach(runtime.kg_host_runtime, ctypes.byref(self._reverse))
        vars(library)["_reverse"] = self._reverse  # the library may outlive this back end
        return library


@lru_cache
def _host_files() -> Mapping[str, str]:
    paths = (TEMPLATES / "host").iterdir()
    return {f"kg_host/{path.name}": path.read_text("utf-8") for path in paths if path.is_file()}


@lru_cache
def _fiber_runtime(compiler: HostCompiler) -> ctypes.CDLL:
    files, flags = _host_files(), ["-O1", _HIDE_SYMBOLS]
    try:
        image = cache.fetch(
            _key(compiler, files, flags),
            lambda: compiler.build("kg_host/runtime.cpp", files, flags),
        )
    except CompileError as error:
        raise BackendError(
            f"{compiler.command[0]} cannot build the cpu back end; set KGEN_CXX to a C++17 "
            f"compiler, or run 'pip install ziglang' and set it to 'python -m ziglang c++':\n"
            f"{_first_messages(str(error))}"
        ) from None
    runtime = load_library(image)
    os.register_at_fork(
        before=runtime.kg_host_take_turn,
        after_in_parent=runtime.kg_host_end_turn,
        after_in_child=runtime.kg_host_end_turn,
    )
    return runtime


def _key(compiler: HostCompiler, files: Mapping[str, str], flags: Sequence[str]) -> list[str]:
    return ["cpu", *compiler.identity(), " ".join(flags), *chain(*sorted(files.items()))]


def _render_unit(defines: Mapping[str, str], instantiations: Sequence[str]) -> str:
    import jinja2  # only a miss needs it

    template = jinja2.Template(_host_files()["kg_host/unit.cpp.j2"], trim_blocks=True)
    return str(template.render(source=_SOURCE_FILE, defines=defines, instantiations=instantiations))


def _first_messages(output: str) -> str:
    lines = [line for line in output.splitlines() if f"from {_UNIT_FILE}" not in line]
    # A deep template's backtrace comes before its error, and must not crowd it out.
    first_error = next((i for i, line in enumerate(lines) if "error" in line), 0)
    end = first_error + _MESSAGE_LINES
    return "\n".join(lines[:end] + ["..."] * (len(lines) > end))


def _rename(message: str, source_name: str) -> str:
    return re.sub(rf"(\./)?{re.escape(_SOURCE_FILE)}", lambda _: source_name, message)
