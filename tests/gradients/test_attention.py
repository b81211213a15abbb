"""The gradients of `attend`, from each of its kernels."""

import pytest
from gradients.test_autograd import F, grads, leaves, torch

from kgen import ops
from kgen.api import op_for
from kgen.ir.gradients.specs import backward_of
from kgen.runtime.arrays import Abstract
from kgen.runtime.backends.base import H100
from kgen.runtime.tuning import forced, posing
from kgen.spec.library import Library


def reference(q, k, v):
    mask = torch.ones(q.shape[2], k.shape[2], dtype=torch.bool, device=q.device)
    mask = mask.tril(k.shape[2] - q.shape[2])
    return F.scaled_dot_product_attention(q, k, v, mask, enable_gqa=True)


# With these lengths, the keys' gradients go through wgmma, mma.sync and decoding in turn.
@pytest.mark.parametrize(
    ("dtype", "queries", "keys"),
    [(torch.bfloat16, 70, 130), (torch.bfloat16, 3, 16), (torch.float32, 33, 65)],
)
def test_as_close_as_pytorchs(dtype, queries, keys, device):
    shapes = (1, 4, queries, 32), (1, 2, keys, 32), (1, 2, keys, 32)
    tensors = leaves(*shapes, dtype=dtype, device=device)
    exact = grads(reference, [own.detach().double().requires_grad_() for own in tensors])
    ours = grads(lambda *own: ops.attention(*own, causal=True), tensors)
    for found, wanted in zip(ours, exact, strict=True):
        # The seed, the weights and the result are each rounded once; f32 is as exact as its sums.
        assert (found - wanted).abs().max() <= max(
            2 * torch.finfo(dtype).eps, 2e-6
        ) * wanted.abs().max()


@pytest.mark.parametrize(
    ("method", "keys", "depth", "width", "causal"),
    [
        ("mapped", 80, 32, 32, True),
        ("mapped", 48, 136, 40, False),
        ("gathered", 96, 24, 64, True),
    ],
)
def test_two_dots_by_wgmma(device, method, keys, depth, width, causal):
    library = Library()
    backward = op_for(backward_of(library.from_catalogue("attention")), library)
    backward = forced(backward, method, paired_keys=keys)
    shapes = (1, 4, 131, depth), (1, 2, 2 * keys + 1, depth), (1, 2, 2 * keys + 1, width)
    tensors = leaves(*shapes, (1, 4, 131, width), dtype=torch.bfloat16, device=device)
    q, k, v, grad = (own.detach() for own in tensors)
    call = {"q": q, "k": k, "v": v, "grad_y": grad, "causal": causal}
    paired = [own for own in backward.plan(**call).launches if "paired_keys" in own.values]
    assert {(own.variant.name, own.values["tile_keys"]) for own in paired} == {(method, keys)}

    wide = [own.double().requires_grad_() for own in (q, k, v)]
    y = reference(*wide) if causal else F.scaled_dot_product_attention(*wide, enable_gqa=True)
    exact = torch.autograd.grad(y, wide, grad.double())
    for found, wanted in zip(backward(**call)[:3], exact, strict=True):
        assert (found - wanted).abs().max() <= 2 * torch.finfo(q.dtype).eps * wanted.abs().max()


@pytest.mark.parametrize(("queries", "keys"), [(20, 24), (70, 90)])
def test_masked_nans_and_rows_with_no_keys_reach_no_gradient(make, device, queries, keys):
    op = make("""
        inputs: {q: "T[i, d]", k: "T[j, d]", v: "T[j, e]", open: "bool[i, j]"}
        outputs: {y: "T[i, e]"}
        compute: y = attend(dot(q, k, over=d), v, over=j, mask=open)
        """)
    is_open = torch.ones(queries, keys, dtype=torch.bool, device=device)
    is_open[3], is_open[:, 5] = False, False
    for dtype in torch.float16, torch.float32:
        clean = leaves((queries, 16), (keys, 16), (keys, 16), dtype=dtype, device=device)
        spoilt = [own.detach().clone() for own in clean]
        spoilt[0][3] = spoilt[1][5] = spoilt[2][5] = torch.nan
        found = grads(lambda *own: op(*own, is_open), [own.requires_grad_() for own in spoilt])
        wanted = grads(lambda *own: op(*own, is_open), clean)
        torch.testing.assert_close(found, wanted, rtol=0.01, atol=0.01)
        assert not (found[1][3].any() or found[2][5].any() or found[3][5].any())


@pytest.mark.parametrize("name", ["attention", "alibi_attention"])
def test_no_scores_are_stored(name):
    library, length = Library(), 1 << 15
    backward = op_for(backward_of(library.from_catalogue(name)), library)
    heads = Abstract((1, 8, length, 64), "bf16")
    slopes = {"slopes": Abstract((8,), "f32")} if name == "alibi_attention" else {}
    plan = posing(backward, H100).plan(q=heads, k=heads, v=heads, grad_y=heads, **slopes)
    assert plan.workspace_bytes < 4 * heads.nbytes
