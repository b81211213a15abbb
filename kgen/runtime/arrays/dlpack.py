"""Reads a DLPack capsule. It is left unconsumed, so dropping it gives the tensor back."""

import ctypes
from typing import Any, NamedTuple

from kgen.dtypes import DTYPES

CPU, CUDA, CUDA_HOST, CUDA_MANAGED = 1, 2, 3, 13  # DLDeviceType
_DEFAULT_STREAM = 1
_READ_ONLY, _COPIED = 1, 2  # flags
_PREFIXES = {0: "i", 1: "u", 2: "f", 4: "bf", 5: "c"}  # DLDataTypeCode
_WHOLE_NAMES = {6: "bool", 10: "f8e4m3", 12: "f8e5m2"}

# Prototypes of our own, since other libraries set those of `ctypes.pythonapi`.
_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("rank", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


class _Versioned(ctypes.Structure):
    _fields_ = (
        ("major", ctypes.c_uint32),
        ("minor", ctypes.c_uint32),
        ("context", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("tensor", _Tensor),
    )


class Exported(NamedTuple):
    capsule: object
    address: int
    shape: list[int]
    strides: list[int] | None  # in bytes
    dtype_name: str
    read_only: bool


def device_of(name: str, array: Any) -> tuple[int, int]:
    """The kind of device, and its number."""
    try:
        kind, number = array.__dlpack_device__()
    except BufferError as error:  # as for an array that is spread over devices
        raise _refusal(name, error) from None
    return kind, number


def export(name: str, array: Any, on_gpu: bool) -> Exported:
    """On a GPU, the array is then ready for work on the default stream."""
    stream = _DEFAULT_STREAM if on_gpu else None
    try:
        try:
            capsule = array.__dlpack__(stream=stream, max_version=(1, 0))
        except TypeError:
            capsule = array.__dlpack__(stream=stream)
    except BufferError as error:
        raise _refusal(name, error) from None
    kind = _capsule_name(capsule)
    pointer, flags = _capsule_pointer(capsule, kind), 0
    if kind == b"dltensor_versioned":
        managed = _Versioned.from_address(pointer)
        if managed.major != 1:
            raise TypeError(f"'{name}' uses DLPack {managed.major}, but kgen reads version 1")
        tensor, flags = managed.tensor, managed.flags
    else:
        tensor = _Tensor.from_address(pointer)
    dtype = _WHOLE_NAMES.get(tensor.code) or f"{_PREFIXES.get(tensor.code)}{tensor.bits}"
    if dtype not in DTYPES or tensor.lanes != 1:
        raise TypeError(f"'{name}' has a dtype that is none of {', '.join(DTYPES)}")
    size = DTYPES[dtype].size
    return Exported(
        capsule,
        (tensor.data or 0) + tensor.byte_offset,
        tensor.shape[: tensor.rank] if tensor.rank else [],
        [stride * size for stride in tensor.strides[: tensor.rank]] if tensor.strides else None,
        dtype,
        bool(flags & (_READ_ONLY | _COPIED)),
    )


def _refusal(name: str, error: BufferError) -> TypeError:
    return TypeError(f"'{name}' cannot be passed through DLPack: {error}")
