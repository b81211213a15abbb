"""NumPy arrays and scalars, with the dtypes of ml_dtypes."""

from typing import Any

import numpy as np

from kgen.runtime.arrays.adapter import Adapter, element_type, view_in_bytes
from kgen.runtime.arrays.view import Abstract, Region, numpy_dtype


class NumpyAdapter(Adapter):
    def __init__(self, *args: Any) -> None:
        self._copies: dict[str, Any] = {}
        super().__init__(*args)

    def view(self, name: str, array: Any) -> Abstract:
        if hasattr(array, "mask"):
            raise TypeError(f"'{name}' is a masked array, whose mask would be lost; pass its data")
        if not (isinstance(array, np.ndarray) and array.flags.writeable):
            self.refuse_read_only(name)
        array = np.asarray(array)
        dtype = element_type(name, array.dtype)
        if not (array.dtype.isnative and _is_aligned(array)):
            if name in self.written:
                region = Region(array.ctypes.data, array.shape, array.strides, array.itemsize)
                self.replaced[name] = region
            array = self._copies[name] = array.astype(numpy_dtype(dtype))
        self.held.append(array)
        return view_in_bytes(name, array.ctypes.data, array.shape, array.strides, dtype)

    def empty(self, like: Abstract) -> tuple[Any, Abstract]:
        array = empty_array(like)
        return array, like.at(array.ctypes.data)

    def finish(self) -> None:
        super().finish()
        for name in self.replaced:
            self.arrays[name][...] = self._copies[name]


def _is_aligned(array: Any) -> bool:
    """NumPy asks only that a complex number be aligned to its parts."""
    if array.dtype.kind != "c" or not array.size:
        return bool(array.flags.aligned)
    steps = (stride for size, stride in zip(array.shape, array.strides, strict=True) if size > 1)
    return all(offset % array.itemsize == 0 for offset in (array.ctypes.data, *steps))


def empty_array(like: Abstract) -> Any:
    dtype, strides = numpy_dtype(like.dtype_name), like.region.strides
    if like.span == like.nbytes:
        return np.ndarray(like.shape, dtype, strides=strides if like.nbytes else None)
    return np.ndarray(like.shape, dtype, np.zeros(like.span, np.uint8), strides=strides)
