"""Gradients of the catalogue, from its kernels, agree with PyTorch's autograd.

Each call compiles several kernels, so all of them run only with KGEN_TEST_ALL=1.
"""

import os

import numpy as np
import pytest

import kgen

torch = pytest.importorskip("torch")

from catalogue import movement_table, rows_table, token_table, torch_table  # noqa: E402
from catalogue.test_movement import listed  # noqa: E402

SAMPLE = """gelu silu softplus relu pow sum var max prod cumsum cumprod cummax topk softmax
cross_entropy rms_norm layer_norm group_norm swiglu slice roll pad gather embedding scatter
scatter_add max_pool2d avg_pool2d rope causal_conv1d kv_cache_update""".split()  # noqa: SIM905
# PyTorch's peers of these change a leaf, or round with no gradient where a cast here passes it on.
NO_PEER = ("quantize", "_fp8", "fill", "copy")


def chosen():
    calls = [*movement_table.CALLS, *token_table.CALLS, *rows_table.CALLS, *torch_table.CALLS]
    calls = [call for call in calls if any(map(is_float, call.arrays))]
    if os.environ.get("KGEN_TEST_ALL"):
        return [call for call in calls if not any(word in call.name for word in NO_PEER)]
    return [next(call for call in calls if call.name == name) for name in SAMPLE]


def is_float(array):
    return array is not None and array.dtype in (np.float32, np.float64)


def gradients(function, arrays):
    leaves = [a if a is None else torch.tensor(a, requires_grad=is_float(a)) for a in arrays]
    tensors = [leaf if leaf is None else leaf.clone() for leaf in leaves]
    results = (*listed(function(*tensors)), *tensors)
    generator, loss = torch.Generator().manual_seed(0), 0
    for result in (own for own in results if own is not None and own.is_floating_point()):
        weights = torch.randn(result.shape, generator=generator).to(result.dtype)
        loss = loss + (result * weights).sum()
    loss.backward()
    return [leaf.grad for leaf in leaves if leaf is not None and leaf.requires_grad]


def away_from_edges(array, number):
    """The tables hold ties, infinities and NaNs, at which libraries need not agree."""
    if not is_float(array):
        return array
    nudge = np.random.default_rng(number).uniform(0.01, 0.03, array.shape)
    return np.asarray(np.nan_to_num(array).clip(-9, 9) + nudge, array.dtype)


@pytest.mark.parametrize("call", chosen(), ids=str)
def test_op(call):
    arrays = [away_from_edges(array, number) for number, array in enumerate(call.arrays)]
    takes_keywords = any(call is own for own in torch_table.CALLS)
    try:
        expected = gradients(
            lambda *t: call.peer(*t, **call.keywords if takes_keywords else {}), arrays
        )
    except (RuntimeError, NotImplementedError) as error:
        assert call.name not in SAMPLE or os.environ.get("KGEN_TEST_ALL")
        pytest.skip(f"PyTorch has no gradient: {error}")
    found = gradients(lambda *t: getattr(kgen.ops, call.name)(*t, **call.keywords), arrays)
    for ours, theirs in zip(found, expected, strict=True):
        is_finite = theirs.isfinite()
        scale = max(float(theirs[is_finite].abs().median().nan_to_num()), 1)
        torch.testing.assert_close(ours[is_finite], theirs[is_finite], rtol=2e-4, atol=2e-5 * scale)
