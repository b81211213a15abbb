"""A forward pass and its backward together, through autograd."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from benchmarks.workload import Draw, Ratio, Size, Workload
from benchmarks.workloads import attention
from kgen import ops

bf16 = torch.bfloat16
ROWS, SMALL = Size((16384, 4096), bf16), Size((13, 24), bf16)
NEAR_ROWS = Size((16384, 4100), bf16), Size((4096, 8192), torch.float16)
EPS = 1e-6


def trained(forward: Callable[..., Tensor]) -> Callable[..., Any]:
    """The last input is the gradient of the result. It gives those of the other floats."""

    def step(*inputs: Tensor) -> tuple[Tensor, ...]:
        leaves = [x.detach().requires_grad_(x.is_floating_point()) for x in inputs[:-1]]
        y = forward(*leaves)
        wanted = [leaf for leaf in leaves if leaf.requires_grad]
        return y.detach(), *torch.autograd.grad(y, wanted, inputs[-1].to(y.dtype))

    return step


def against_compile(
    name: str,
    peer: Callable[..., Tensor],
    ours: Callable[..., Tensor],
    inputs: Callable[[Draw], Sequence[Tensor]],
    size: Size = ROWS,
    nearby: tuple[Size, ...] = NEAR_ROWS,
) -> Workload:
    """Only the forward is given to torch.compile, which derives and compiles its backward."""
    compiled = cache(lambda: torch.compile(peer, dynamic=False))
    return Workload(
        f"train_{name}",
        trained(peer),
        trained(ours),
        inputs,
        Ratio(1.0, "compiled"),
        size,
        nearby,
        peers=("eager",),
        rivals={"compiled": trained(lambda *tensors: compiled()(*tensors))},
        small=SMALL,
    )


def with_vectors(count: int) -> Callable[[Draw], list[Tensor]]:
    return lambda draw: [
        draw.normal(),
        *(draw.normal(draw.shape[1]) for _ in range(count)),
        draw.normal(),
    ]


def peer_swiglu(x: Tensor) -> Tensor:
    gate, up = x.chunk(2, -1)
    return functional.silu(gate) * up


WORKLOADS = (
    against_compile(
        "rms_norm",
        lambda x, weight: functional.rms_norm(x, weight.shape, weight, EPS),
        lambda x, weight: ops.rms_norm(x, weight, eps=EPS),
        with_vectors(1),
    ),
    against_compile(
        "layer_norm",
        lambda x, weight, bias: functional.layer_norm(x, weight.shape, weight, bias, EPS),
        lambda x, weight, bias: ops.layer_norm(x, weight, bias, EPS),
        with_vectors(2),
    ),
    against_compile(
        "swiglu",
        peer_swiglu,
        lambda x: ops.swiglu(x),
        lambda draw: (draw.normal(), draw.normal(draw.shape[0], draw.shape[1] // 2)),
        Size((8192, 28672), bf16),
    ),
    against_compile(
        "cross_entropy",
        lambda x, target: functional.cross_entropy(x.float(), target, reduction="none"),
        lambda x, target: ops.cross_entropy(x, target),
        lambda draw: (
            draw.normal(),
            draw.below(draw.shape[1], draw.shape[0], dtype=torch.int64),
            draw.normal(draw.shape[0], dtype=torch.float32),
        ),
        Size((4096, 128256), bf16),
        (Size((8192, 50257), bf16),),
    ),
    Workload(
        "train_attention",
        trained(lambda q, k, v: functional.scaled_dot_product_attention(q, k, v, is_causal=True)),
        trained(lambda q, k, v: ops.attention(q, k, v, causal=True)),
        lambda draw: (*(own := attention.qkv(draw)), draw.normal(*own[0].shape)),
        Ratio(0.7, "eager"),
        attention.PREFILL,
        # The backward needs five products to the forward's two.
        flops=lambda *inputs: 7 * attention.causal_flops(*inputs) // 2,
        peers=("eager",),
        tolerance=attention.TOLERANCE,
        small=attention.SMALL_PREFILL,
    ),
)
