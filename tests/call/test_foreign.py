import sys
import weakref
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from kgen import ops
from kgen.runtime.arrays import DeviceArray
from kgen.runtime.backends import choose

X = np.arange(12, dtype=np.float32).reshape(3, 4)


class Dlpack:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


class OldDlpack(Dlpack):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)


class WithNamespace(Dlpack):
    device = "cpu"

    def __array_namespace__(self):
        def empty(shape, dtype, device):
            return WithNamespace(np.empty(shape, dtype))

        return SimpleNamespace(__name__="mine", empty=empty, float32=np.float32)


def interface(array, **changes):
    return SimpleNamespace(__cuda_array_interface__=array.__array_interface__ | changes)


@pytest.fixture
def gpu(host_gpu, monkeypatch):
    monkeypatch.setattr(choose, "device_of", lambda address: 0)
    monkeypatch.setattr(choose, "for_device_arrays", lambda device: host_gpu)
    return host_gpu


@pytest.mark.parametrize("kind", [Dlpack, OldDlpack])
def test_dlpack(kind):
    assert_array_equal(ops.add(kind(X[::-1]), kind(X[1, 1, ...])), X[::-1] + 5)


def test_dlpack_results_come_from_the_arrays_namespace():
    x = WithNamespace(X.T)
    assert_array_equal(ops.add(x, x).array, 2 * X.T)
    with pytest.raises(TypeError, match="a result is bf16, which mine cannot make"):
        ops.cast(x, dtype="bf16")


def test_a_read_only_capsule_is_not_written():
    out = X.copy()
    out.flags.writeable = False
    with pytest.raises(ValueError, match="'y' is written, but the array is read-only"):
        ops.add(Dlpack(X), Dlpack(X), out=Dlpack(out))


def test_an_array_with_no_one_device_is_refused():
    class Sharded(Dlpack):
        def __dlpack_device__(self):
            raise BufferError("it is on two devices")

    with pytest.raises(TypeError, match="'x' cannot be passed through DLPack: it is on two"):
        ops.add(Sharded(X), Sharded(X))


def test_kinds_do_not_mix():
    with pytest.raises(TypeError, match=r"'other' is a .*Dlpack, but 'x' is a numpy\.ndarray"):
        ops.add(X, Dlpack(X))


def test_the_cuda_array_interface_orders_its_streams(gpu):
    result = ops.add(interface(X, stream=5), interface(X[0], stream=9))
    assert isinstance(result, DeviceArray)
    assert result.__cuda_array_interface__["stream"] == gpu.launches[0][1] == 5
    assert gpu.waits == [(5, 9), (9, 5)]
    assert_array_equal(result.view.region.as_numpy().view("f4"), X + X[0])
    del result
    assert not gpu.blocks


class Owner:
    def __init__(self, **attributes):
        vars(self).update(attributes)


def test_results_keep_their_stream_alive_but_not_each_other(gpu):
    x = Owner(**vars(interface(X, stream=5)))
    first = ops.add(x, x)
    second = ops.add(first, first)
    source, between = weakref.ref(x), weakref.ref(first)
    del x, first
    assert source() is not None
    assert between() is None
    del second
    assert source() is None


def test_numba_results_hold_the_stream_and_not_its_array(gpu, monkeypatch):
    def as_numba(array, sync):
        described = array.__cuda_array_interface__
        return Owner(__cuda_ndarray__=True, __cuda_array_interface__=described, base=array)

    monkeypatch.setitem(sys.modules, "numba.cuda", SimpleNamespace(as_cuda_array=as_numba))
    x = as_numba(interface(X, stream=5), sync=False)
    x.stream = Owner()
    stream, source = weakref.ref(x.stream), weakref.ref(x)
    for _ in range(3):
        x = ops.add(x, x)
    assert x.stream is stream()
    assert source() is None
    assert len(gpu.blocks) == 1


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"data": (X.ctypes.data, True)}, "read-only"),
        ({"data": (X.ctypes.data + 1, False)}, "not aligned"),
        ({"typestr": ">f4"}, "big-endian"),
        ({"mask": X}, "masked"),
    ],
)
def test_an_interface_that_cannot_be_honoured_is_refused(gpu, changes, message):
    with pytest.raises((TypeError, ValueError), match=message):
        ops.add(interface(X), interface(X), out=interface(X, **changes))
    assert not gpu.launches


def test_devices_do_not_mix(host_gpu):
    first = DeviceArray(host_gpu, 256, [4], None, "f32")
    second = DeviceArray(SimpleNamespace(device=1), 256, [4], None, "f32")
    with pytest.raises(ValueError, match="'other' is on GPU 1, but 'x' is on GPU 0"):
        ops.add(first, second)
