"""Compiles CUDA in this process with NVRTC, which needs no driver, GPU or toolkit."""

import functools
import posixpath
import re
from collections.abc import Mapping, Sequence
from typing import Any

from kgen.errors import BackendError
from kgen.runtime import cache
from kgen.runtime.backends.base import Source
from kgen.runtime.backends.cubin import Cubin, refusal, source_key

_FLAGS = ("--std=c++17", "--disable-warnings")
_HOW_TO_GET_IT = "run: pip install 'cuda-bindings>=13,<14' 'nvidia-cuda-nvrtc>=13,<14' (Linux only)"

# The source is compiled under this name, so that its own cannot change what an #include finds.
_SOURCE_FILE = "kg_source.cu"
_INCLUDE = re.compile(r'^([ \t]*#[ \t]*include[ \t]*")([^"\n]+)', re.MULTILINE)


def compile_cubin(source: Source, instantiations: Sequence[str], arch: str) -> Cubin:
    """Machine code for an architecture such as `sm_90a`, from the cache if it is there."""
    flags = [*_FLAGS, f"--gpu-architecture={arch}"]
    key = ["nvrtc", version(), *flags, *source_key(source, instantiations)]

    def build() -> bytes:
        _check_arch(arch)
        return _compile(source, instantiations, flags).to_bytes()

    return Cubin.from_bytes(cache.fetch(key, build))


@functools.cache
def version() -> str:
    """Raises a `BackendError` that says how to get NVRTC if it is missing."""
    try:
        _, major, minor = _api().nvrtcVersion()
    except (ImportError, RuntimeError, OSError) as error:
        missing = "cuda-bindings" if isinstance(error, ImportError) else "the NVRTC library"
        raise BackendError(f"{missing} is not installed; {_HOW_TO_GET_IT}") from error
    return f"{major}.{minor}"


def architectures() -> list[str]:
    version()
    return [f"sm_{number}" for number in _checked(_api().nvrtcGetSupportedArchs())]


def _check_arch(arch: str) -> None:
    known = architectures()
    if arch not in known and not (arch[-1:] in ("a", "f") and arch[:-1] in known):
        raise BackendError(
            f"NVRTC {version()} cannot compile for '{arch}'; it knows {', '.join(known)}"
        )


def _compile(source: Source, instantiations: Sequence[str], flags: Sequence[str]) -> Cubin:
    api = _api()
    names = [name.encode() for name in source.headers]
    texts = [_with_full_includes(name, source.headers).encode() for name in source.headers]
    defines = [f"-D{name}={value}" for name, value in source.defines.items()]
    options = [option.encode() for option in (*flags, *defines)]
    expressions = [instantiation.encode() for instantiation in instantiations]
    program = _checked(
        api.nvrtcCreateProgram(
            source.text.encode(), _SOURCE_FILE.encode(), len(names), texts, names
        )
    )
    try:
        for expression in expressions:
            _checked(api.nvrtcAddNameExpression(program, expression))
        (status,) = api.nvrtcCompileProgram(program, len(options), options)
        if status:
            log = _read(program, api.nvrtcGetProgramLogSize, api.nvrtcGetProgramLog)
            text = log.rstrip(b"\0").decode(errors="replace") or status.name
            raise refusal(source, text.replace(_SOURCE_FILE, source.name))
        symbols = (_checked(api.nvrtcGetLoweredName(program, name)) for name in expressions)
        image = _read(program, api.nvrtcGetCUBINSize, api.nvrtcGetCUBIN)
        return Cubin(image, tuple(symbol.decode() for symbol in symbols))
    finally:
        api.nvrtcDestroyProgram(program)


def _with_full_includes(name: str, headers: Mapping[str, str]) -> str:
    """A header's text. NVRTC finds one in memory only by its whole name, not beside another."""

    def expand(include: re.Match[str]) -> str:
        beside = posixpath.normpath(posixpath.join(posixpath.dirname(name), include[2]))
        return include[1] + beside if beside in headers else include[0]

    return _INCLUDE.sub(expand, headers[name])


def _read(program: Any, get_size: Any, get_contents: Any) -> bytes:
    contents = bytearray(_checked(get_size(program)))
    _checked(get_contents(program, contents))
    return bytes(contents)


def _checked(result: tuple[Any, ...]) -> Any:
    """cuda-bindings returns a status, and then the function's result if it has one."""
    if result[0]:
        raise BackendError(f"NVRTC failed: {result[0].name}")
    return result[-1]


def _api() -> Any:
    from cuda.bindings import nvrtc

    return nvrtc
