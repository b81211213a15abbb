"""Finds the adapter for a call's arrays. No library is imported that the caller has not."""

import sys
from collections.abc import Collection, Mapping
from functools import lru_cache
from importlib import import_module
from typing import Any

from kgen.errors import with_article
from kgen.runtime.arrays.adapter import Adapter
from kgen.runtime.backends.base import Backend

# An array's module and class, then its adapter's.
_KNOWN = (
    ("numpy", "ndarray", "numpy_arrays", "NumpyAdapter"),
    ("numpy", "generic", "numpy_arrays", "NumpyAdapter"),
    ("torch", "Tensor", "torch_tensors", "TorchAdapter"),
    ("cupy", "ndarray", "cuda_arrays", "CupyAdapter"),
    ("pycuda.gpuarray", "GPUArray", "cuda_arrays", "PycudaAdapter"),
    ("kgen.runtime.arrays.raw", "DeviceArray", "cuda_arrays", "RawAdapter"),
)


def adapter_for(
    arrays: Mapping[str, Any], written: Collection[str], host_backend: Backend | None
) -> Adapter:
    kinds = {name: _kind(name, array) for name, array in arrays.items()}
    first = next(iter(arrays), "")
    for name, kind in kinds.items():
        if kind is not kinds[first]:
            raise TypeError(
                f"'{name}' is a {_type_name(arrays[name])}, but '{first}' is a "
                f"{_type_name(arrays[first])}; pass arrays of one kind"
            )
    return (kinds.get(first) or _adapter(*_KNOWN[0][2:]))(arrays, written, host_backend)


def _kind(name: str, array: Any) -> type[Adapter]:
    if known := _known_kind(array.__class__):
        return known
    has_dlpack = hasattr(array, "__dlpack__") and hasattr(array, "__dlpack_device__")
    # DLPack has more dtypes, but only a namespace can make results for it.
    if has_dlpack and hasattr(array, "__array_namespace__"):
        return _adapter("foreign", "DlpackAdapter")
    if hasattr(array, "__cuda_array_interface__"):
        return _adapter("foreign", "InterfaceAdapter")
    if has_dlpack:
        return _adapter("foreign", "DlpackAdapter")
    raise TypeError(
        f"'{name}' must be an array, not {with_article(_type_name(array))}; pass one from NumPy, "
        "torch, CuPy or PyCUDA, or anything with DLPack or the CUDA array interface"
    )


@lru_cache(maxsize=256)
def _known_kind(array_type: type) -> type[Adapter] | None:
    for module, name, *adapter in _KNOWN:
        if issubclass(array_type, getattr(sys.modules.get(module), name, ())):
            return _adapter(*adapter)
    return None


def _adapter(module: str, name: str) -> type[Adapter]:
    adapter: type[Adapter] = getattr(import_module(f"kgen.runtime.arrays.{module}"), name)
    return adapter


def _type_name(array: Any) -> str:
    library = type(array).__module__.partition(".")[0]
    return f"{library}.{type(array).__name__}".removeprefix("builtins.")
