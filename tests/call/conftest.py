import ctypes
from textwrap import dedent

import numpy as np
import pytest

from kgen.api import op_for
from kgen.runtime.arguments import Signature
from kgen.runtime.backends import choose
from kgen.spec.library import Library


class Recorder:
    """The cpu back end, which notes what it compiles and launches."""

    name = "cpu"

    def __init__(self):
        self.compiled, self.launches = [], []

    def compile(self, source, instantiations):
        self.compiled.append(list(instantiations))
        kernels = choose.get("cpu").compile(source, instantiations)
        return [RecordedKernel(kernel, self.launches) for kernel in kernels]


class RecordedKernel:
    def __init__(self, kernel, launches):
        self.kernel, self.launches = kernel, launches

    def launcher(self, shape):
        launch = self.kernel.launcher(shape)

        def record(values, stream):
            self.launches.append((values, stream))
            launch(values, 0)

        return record


class HostGpu(Recorder):
    """A GPU back end whose device memory is the host's, filled with a pattern when it is new."""

    device = 0

    def __init__(self):
        super().__init__()
        self.blocks, self.waits, self.largest = {}, [], 0
        self.mapped, self.synchronized, self.capturing = [], 0, False

    def allocate(self, size, stream):
        block = np.full(size, 0xA5, np.uint8)
        self.blocks[block.ctypes.data], self.largest = block, max(self.largest, size)
        return block.ctypes.data

    def allocate_mapped(self, size):
        self.mapped.append(np.full(size, 0xA5, np.uint8))
        return self.mapped[-1].ctypes.data

    def is_capturing(self, stream):
        return self.capturing

    def free(self, address, stream):
        del self.blocks[address]

    def copy(self, address, source_address, size, stream):
        ctypes.memmove(address, source_address, size)

    upload = download = copy

    def wait(self, stream, other_stream):
        self.waits.append((stream, other_stream))

    def synchronize(self):
        self.synchronized += 1


@pytest.fixture
def recorder():
    return Recorder()


@pytest.fixture
def host_gpu():
    return HostGpu()


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    """Of torch tensors."""
    return request.param


@pytest.fixture
def general_calls(monkeypatch):
    """Those that take no shortcut."""
    calls, bind = [], Signature.bind
    monkeypatch.setattr(Signature, "bind", lambda *args: calls.append(args) or bind(*args))
    return calls


@pytest.fixture
def make(tmp_path):
    """An op, from a spec's text or a name in the catalogue."""

    def make(text, backend=None):
        library = Library()
        if ":" not in text:
            return op_for(library.from_catalogue(text), library, backend)
        path = tmp_path / "mine.yaml"
        path.write_text(dedent(text))
        return op_for(library.read(path)[0], library, backend)

    return make
