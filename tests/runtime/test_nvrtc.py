"""NVRTC with no GPU."""

from dataclasses import replace

import pytest

from kgen.errors import BackendError
from kgen.runtime.backends import nvrtc
from kgen.runtime.backends.base import Source

SOURCE = Source(
    "fill.cu",
    '#include "lib/outer.cuh"\n#include "lib/inner.cuh"\n'
    "template <int N> __global__ void fill(int* y) { *y = N + inner() + EXTRA; }\n",
    {
        "lib/outer.cuh": '#pragma once\n#include "inner.cuh"\n',
        "lib/inner.cuh": "#pragma once\n__device__ int inner() { return 1; }\n",
    },
    {"EXTRA": "(0, 2)"},
)


@pytest.fixture(autouse=True)
def needs_nvrtc():
    try:
        nvrtc.version()
    except BackendError as error:
        pytest.skip(str(error))


def test_instantiations_get_their_symbols_in_order():
    cubin = nvrtc.compile_cubin(SOURCE, ["fill<2>", "fill<1>", "fill<1 + 1>"], "sm_90a")
    assert cubin.symbols == ("_Z4fillILi2EEvPi", "_Z4fillILi1EEvPi", "_Z4fillILi2EEvPi")
    assert cubin.parameter_counts == (1, 1, 1)
    assert cubin.image.startswith(b"\x7fELF")


def test_only_a_change_is_compiled_again(monkeypatch):
    inner = SOURCE.headers["lib/inner.cuh"].replace("1", "5")
    calls = [
        (SOURCE, ["fill<1>"], "sm_80"),
        (SOURCE, ["fill<1>"], "sm_90a"),
        (SOURCE, ["fill<2>"], "sm_80"),
        (replace(SOURCE, defines={"EXTRA": "3"}), ["fill<1>"], "sm_80"),
        (replace(SOURCE, text=SOURCE.text.replace("N +", "N -")), ["fill<1>"], "sm_80"),
        (replace(SOURCE, headers=SOURCE.headers | {"lib/inner.cuh": inner}), ["fill<1>"], "sm_80"),
    ]
    cubins = [nvrtc.compile_cubin(*call) for call in calls]
    assert len(set(cubins)) == len(calls)
    monkeypatch.delattr(nvrtc, "_compile")
    assert [nvrtc.compile_cubin(*call) for call in calls] == cubins


def test_a_compile_error_names_the_file_and_line():
    with pytest.raises(BackendError, match=r"fill\.cu does not compile:\nfill\.cu\(3\).*EXTRA"):
        nvrtc.compile_cubin(replace(SOURCE, defines={}), ["fill<1>"], "sm_80")


@pytest.mark.parametrize("arch", ["sm_9", "", "hopper"])
def test_an_unknown_architecture_lists_the_known(arch):
    with pytest.raises(BackendError, match=r"it knows .*sm_90"):
        nvrtc.compile_cubin(SOURCE, ["fill<1>"], arch)
