"""Arrays of any other library, through DLPack or the CUDA array interface."""

import sys
from typing import Any

import numpy as np

from kgen.dtypes import DTYPES
from kgen.runtime.arrays import dlpack
from kgen.runtime.arrays.adapter import Adapter, element_type, view_in_bytes
from kgen.runtime.arrays.cuda_arrays import device_of
from kgen.runtime.arrays.numpy_arrays import empty_array
from kgen.runtime.arrays.raw import DeviceArray
from kgen.runtime.arrays.view import Abstract


class InterfaceAdapter(Adapter):
    """Work goes on the first stream that an array names, and is ordered with the others."""

    def __init__(self, *args: Any) -> None:
        self._streams: dict[int, Any] = {}  # each with the first array that names it
        super().__init__(*args)
        self.device = device_of(self.views)
        self.stream, *self._others = self._streams or [0]
        for other in self._others:
            self.gpu().wait(self.stream, other)

    def view(self, name: str, array: Any) -> Abstract:
        interface = array.__cuda_array_interface__
        address, read_only = interface["data"]
        if read_only:
            self.refuse_read_only(name)
        if interface.get("mask") is not None:
            raise TypeError(f"'{name}' is a masked array, whose mask would be lost; pass its data")
        if (stream := interface.get("stream")) is not None:
            self._streams.setdefault(int(stream), array)
        typestr = interface["typestr"]
        if typestr.startswith(">"):
            raise TypeError(f"'{name}' is big-endian; pass it in the device's byte order")
        # The interface has no spelling for bf16 and fp8.
        dtype = getattr(array, "dtype", typestr) if "V" in typestr else np.dtype(typestr)
        shape, strides = interface["shape"], interface.get("strides")
        return view_in_bytes(name, address or 0, shape, strides, element_type(name, dtype))

    def empty(self, like: Abstract) -> tuple[Any, Abstract]:
        # A result names the stream too, which is sure to last only as long as its array does.
        source = self._streams.get(self.stream)
        first = next(iter(self.arrays.values()))
        if hasattr(first, "__cuda_ndarray__") and (numba := sys.modules.get("numba.cuda")):
            # Holding the array itself would keep every result of a loop alive.
            keeper = getattr(source, "stream", source)
            array = DeviceArray.empty(self.gpu(), like, self.stream, keeper)
            result = numba.as_cuda_array(array, sync=False)
            if hasattr(source, "__cuda_ndarray__"):
                result.stream = keeper
            return result, array.view
        array = DeviceArray.empty(self.gpu(), like, self.stream, source)
        return array, array.view

    def finish(self) -> None:
        for other in self._others:
            self.gpu().wait(other, self.stream)
        if not self._streams:  # nothing says where the results will be used
            self.gpu().synchronize()


class DlpackAdapter(Adapter):
    """DLPack cannot say which stream will use a result, so a call on a GPU waits for its work."""

    def view(self, name: str, array: Any) -> Abstract:
        kind, number = dlpack.device_of(name, array)
        if kind not in (dlpack.CPU, dlpack.CUDA, dlpack.CUDA_HOST, dlpack.CUDA_MANAGED):
            raise ValueError(f"'{name}' is on neither the CPU nor a CUDA device; move it")
        self.on_device(name, number if kind in (dlpack.CUDA, dlpack.CUDA_MANAGED) else None)
        view, read_only = self._export(name, array)
        # JAX's arrays are immutable, which its capsules do not say.
        if read_only or (hasattr(array, "at") and hasattr(array, "block_until_ready")):
            self.refuse_read_only(name)
        return view

    def empty(self, like: Abstract) -> tuple[Any, Abstract]:
        first = next(iter(self.arrays.values()))
        if hasattr(first, "__array_namespace__"):
            namespace, name = first.__array_namespace__(), DTYPES[like.dtype_name].numpy_name
            if (dtype := getattr(namespace, name, None)) is not None:
                array = namespace.empty(like.shape, dtype=dtype, device=first.device)
                view, _ = self._export("the result", array)
                if view.dtype_name == like.dtype_name:
                    return array, view
            raise TypeError(
                f"a result is {like.dtype_name}, which {namespace.__name__} cannot make"
            )
        if self.device is None:
            array = empty_array(like)
            return array, like.at(array.ctypes.data)
        array = DeviceArray.empty(self.gpu(), like)
        return array, array.view

    def finish(self) -> None:
        super().finish()
        if self.device is not None:
            self.gpu().synchronize()

    def _export(self, name: str, array: Any) -> tuple[Abstract, bool]:
        found = dlpack.export(name, array, self.device is not None)
        self.held.append(found.capsule)
        view = view_in_bytes(name, found.address, found.shape, found.strides, found.dtype_name)
        return view, found.read_only
