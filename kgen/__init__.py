"""Generate fast, readable, tested CUDA kernels from a few lines of YAML."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from kgen.version import __version__

if TYPE_CHECKING:
    from kgen.api import load, ops, synchronize, torch_op
    from kgen.errors import SpecError

__all__ = ["SpecError", "__version__", "load", "ops", "synchronize", "torch_op"]

_HOMES = {"SpecError": "errors", **dict.fromkeys(("load", "ops", "synchronize", "torch_op"), "api")}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'kgen' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"kgen.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
