"""Each output element depends on one element of each input."""

import torch
from torch import Tensor
from torch.nn import functional

from benchmarks.workload import Size, Workload, own_op
from kgen import ops

f16, bf16, f32, u8 = torch.float16, torch.bfloat16, torch.float32, torch.uint8
fp8 = torch.float8_e4m3fn


def peer_adam(param: Tensor, grad: Tensor, m: Tensor, v: Tensor) -> tuple[Tensor, ...]:
    m.mul_(0.9).add_(grad, alpha=0.1)
    v.mul_(0.999).addcmul_(grad, grad, value=0.001)
    param.addcdiv_(m, v.sqrt() + 1e-8, value=-1e-3)
    return param, m, v


def our_adam(param: Tensor, grad: Tensor, m: Tensor, v: Tensor) -> tuple[Tensor, ...]:
    # This late in training the bias corrections are 1, as the peer takes them to be.
    ops.adam(grad, param, m, v, step=100_000)
    return param, m, v


WORKLOADS = (
    Workload(
        "add",
        peer=torch.add,
        ours=lambda x, y: ops.add(x, y),
        inputs=lambda draw: (draw.normal(), draw.normal()),
        target=101,
        size=Size((2**27,), f32),
        nearby=(Size((2**27 - 3,), f32), Size((3 * 2**26,), f16)),
    ),
    Workload(
        "elu",
        peer=functional.elu,
        ours=lambda x: ops.elu(x),
        inputs=lambda draw: (draw.normal(),),
        target=98,
        size=Size((2**28,), f16),
        nearby=(Size((2**28 - 3,), f16), Size((3 * 2**26,), bf16)),
    ),
    Workload(
        "bias_gelu",
        peer=lambda x, bias: functional.gelu(x + bias, approximate="tanh"),
        ours=lambda x, bias: ops.bias_activation(x, bias, activation="gelu"),
        inputs=lambda draw: (draw.normal(), draw.normal(draw.shape[-1])),
        target=95,
        size=Size((65536, 4096), bf16),
        nearby=(Size((65536, 4099), bf16), Size((50000, 4104), f16)),
    ),
    Workload(
        "gelu_erf",
        peer=functional.gelu,
        ours=lambda x: ops.gelu_erf(x),
        inputs=lambda draw: (draw.normal(),),
        target=95,
        size=Size((2**28,), bf16),
        nearby=(Size((2**28 - 3,), bf16), Size((3 * 2**26,), f16)),
    ),
    Workload(
        "chain",
        peer=lambda a, b, c: torch.tanh(torch.sigmoid(a * b + c) * 2.0 + torch.relu(a - c)),
        ours=lambda a, b, c: own_op("chain")(a, b, c),
        inputs=lambda draw: (draw.normal(), draw.normal(), draw.normal()),
        target=101,
        size=Size((2**26,), f32),
        nearby=(Size((2**26 - 3,), f32), Size((3 * 2**25,), f32)),
    ),
    Workload(
        "adam",
        peer=peer_adam,
        ours=our_adam,
        inputs=lambda draw: (draw.normal(), draw.normal(), draw.normal(), draw.normal().abs()),
        target=98,
        size=Size((2**26,), f32),
        nearby=(Size((2**26 - 3,), f32), Size((3 * 2**24,), f32)),
    ),
    Workload(
        "cast_fp8",
        peer=lambda x: x.to(fp8),
        ours=lambda x: ops.cast(x, dtype=fp8),
        inputs=lambda draw: (draw.normal(),),
        target=100,
        size=Size((2**28,), bf16),
        nearby=(Size((2**28 - 3,), bf16), Size((3 * 2**27,), f16)),
    ),
    Workload(
        "add_u8",
        peer=torch.add,
        ours=lambda x, y: ops.add(x, y),
        inputs=lambda draw: (draw.below(99), draw.below(99)),
        target=100,
        size=Size((2**28,), u8),
        nearby=(Size((2**28 - 3,), u8), Size((3 * 2**27,), u8)),
    ),
    Workload(
        "add_transposed",
        peer=lambda x, y: x + y.T,
        ours=lambda x, y: ops.add(x, y.T),
        inputs=lambda draw: (draw.normal(), draw.normal(*reversed(draw.shape))),
        target=98,
        size=Size((8192, 8192), f32),
        nearby=(Size((8191, 8195), f32), Size((12000, 8200), f32)),
    ),
    Workload(
        "offset_view",
        peer=lambda x: x * 2,
        ours=lambda x: ops.scalar_mul(x, 2),
        inputs=lambda draw: (draw.normal(draw.shape[0], draw.shape[1] + 1)[:, 1:],),
        target=95,
        size=Size((32768, 8192), f16),
        nearby=(Size((32768, 8189), f16), Size((25000, 8200), bf16)),
    ),
    Workload(
        "channel_affine",
        peer=lambda x, scale, bias: torch.relu(x * scale + bias),
        ours=lambda x, scale, bias: ops.affine(x, scale, bias, activation="relu"),
        inputs=lambda draw: (
            draw.normal(),
            draw.normal(draw.shape[1], 1, 1),
            draw.normal(draw.shape[1], 1, 1),
        ),
        target=97,
        size=Size((1024, 256, 27, 27), f16),
        nearby=(Size((1000, 250, 29, 29), f16), Size((768, 256, 28, 28), bf16)),
    ),
)
