"""Checks a workload against its peer, then times it on the GPU."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from benchmarks.workload import Draw, Size, Workload
from kgen.bench import timing

# What f32 arithmetic may lose where terms cancel, as a part of the largest result.
_CANCELLATION = 4 * torch.finfo(torch.float32).eps


def check(workload: Workload, size: Size, device: str) -> int:
    """Raises unless kgen's results are the peer's. Returns the bytes read and written."""
    inputs = workload.inputs(Draw(size, device))
    results = _tensors(workload.ours(*inputs))
    declared = _tensors(workload.peer(*workload.inputs(Draw(size, device))))
    # In 16 bits the peer rounds after every step, so the values come from a run in f32.
    wide = [x.float() if x.is_floating_point() else x for x in workload.inputs(Draw(size, device))]
    values = _tensors((workload.exact or workload.peer)(*wide))
    for ours, theirs, exact in zip(results, declared, values, strict=True):
        if (ours.dtype, ours.stride()) != (theirs.dtype, theirs.stride()):
            raise AssertionError(
                f"kgen gives {ours.dtype} with strides {ours.stride()}, "
                f"and the peer {theirs.dtype} with {theirs.stride()}"
            )
        _compare(ours, exact)
    return workload.bytes_read(*inputs) + sum(tensor.nbytes for tensor in results)


def speeds(workload: Workload, size: Size, with_peers: bool) -> dict[str, float]:
    """In GB/s, by contender."""
    moved = check(workload, size, "cuda")
    contenders = {"kgen": workload.ours}
    if with_peers:
        torch.compiler.reset()  # or, past a few shapes, it falls back to eager
        compiled = torch.compile(workload.peer, dynamic=False)
        contenders |= {"eager": workload.peer, "compiled": compiled}
    return {
        name: moved / _seconds_per_call(function, workload.inputs(Draw(size, "cuda"))) / 1e9
        for name, function in contenders.items()
    }


def memory(workload: Workload, size: Size) -> dict[str, int]:
    """In bytes: the most that kgen's call holds besides its inputs, and its new outputs' size."""
    inputs = workload.inputs(Draw(size, "cuda"))
    # kgen takes outputs and workspaces alike from torch's allocator.
    before = torch.cuda.memory_stats()["requested_bytes.all.current"]
    torch.cuda.reset_peak_memory_stats()
    results = _tensors(workload.ours(*inputs))
    peak = torch.cuda.memory_stats()["requested_bytes.all.peak"] - before
    new = [result for result in results if not any(result is tensor for tensor in inputs)]
    return {"peak": peak, "output": sum(result.nbytes for result in new)}


def _compare(ours: torch.Tensor, exact: torch.Tensor) -> None:
    if not ours.is_floating_point():
        torch.testing.assert_close(ours, exact, rtol=0, atol=0)
    elif ours.itemsize == 1:
        torch.testing.assert_close(ours.float(), exact.float(), rtol=0, atol=0)
    else:
        ulp, least_normal = torch.finfo(ours.dtype).eps, torch.finfo(ours.dtype).smallest_normal
        floor = max(_CANCELLATION * exact.abs().max().item(), ulp * least_normal)
        torch.testing.assert_close(ours.to(exact.dtype), exact, rtol=ulp, atol=floor)


def _seconds_per_call(function: Callable[..., Any], inputs: Sequence[torch.Tensor]) -> float:
    function(*inputs)  # compiles
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(timing.CALLS):
            function(*inputs)
    stream = torch.cuda.current_stream().cuda_stream
    return timing.median_seconds(stream, graph.replay) / timing.CALLS


def _tensors(result: Any) -> list[torch.Tensor]:
    return [result] if isinstance(result, torch.Tensor) else list(result)
