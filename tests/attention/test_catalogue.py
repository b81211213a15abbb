"""The catalogue's attention family against PyTorch."""

import numpy as np
from attention.reference import (
    assert_close,
    attend,
    bf16,
    cases,
    fp8,
    normal,
    op_named,
    products,
    steps_back,
    torch,
    wide,
)

functional = torch.nn.functional
RNG = np.random.default_rng
# The longer prompt goes to Hopper's kernels.
prompts = cases("tokens", [20], [300], again=False)


def qkv(queries, keys, dtype=bf16):
    return normal(RNG(0), dtype, (2, 4, queries, 32), (2, 2, keys, 32), (2, 2, keys, 16))


def sdpa(arrays, mask=None, **keywords):
    return functional.scaled_dot_product_attention(
        *wide(*arrays), mask, enable_gqa=True, **keywords
    )


def paged(rng, lengths, slots, *caches):
    """Each [b, j, ...] in shuffled pages, with NaN past the lengths; then the table."""
    batch, keys = caches[0].shape[:2]
    table = rng.permutation(batch * keys // slots).astype(np.int32)
    pages = []
    for cache in (cache.copy() for cache in caches):
        cache[np.arange(keys) >= lengths[:, None]] = np.nan
        pages.append(cache.reshape(-1, slots, *cache.shape[2:])[table.argsort()])
    is_owned = np.arange(0, keys, slots) < lengths[:, None]
    return *pages, np.where(is_owned, table.reshape(batch, -1), np.int32(-7))


def back_from(lengths, queries, keys):
    return (steps_back(queries, keys) + torch.tensor(lengths - keys)[:, None, None])[:, None]


@prompts
def test_attention_with_every_option(backend, tokens):
    arrays = qkv(tokens, tokens + 50)
    bias, sinks = normal(RNG(1), bf16, (2, 4, tokens, tokens + 50), (4,))
    q, k, v = wide(*arrays)
    score = 3 * torch.tanh(products(q, k) * 32**0.5 * 0.4 / 3) + wide(bias)[0]
    expected, _ = attend(
        score, v, steps_back(tokens, tokens + 50).abs() < 9, wide(sinks)[0][:, None]
    )
    op, sinks = op_named("attention", backend), sinks.astype(np.float32)
    assert_close(op(*arrays, bias, sinks, scale=0.4, window=9, softcap=3.0), expected)


@prompts
def test_parts_merge_into_the_whole(backend, tokens):
    q, k, v = arrays = qkv(tokens, 80)
    halves = (slice(40), slice(40, 80))
    parts = [op_named("attention_lse", backend)(q, k[:, :, own], v[:, :, own]) for own in halves]
    y, lse = op_named("merge_attention", backend)(*map(np.stack, zip(*parts, strict=True)))
    assert_close(y, sdpa(arrays))
    assert_close(lse, products(*wide(q, k)).logsumexp(3))


@prompts
def test_masked_attention(backend, tokens):
    arrays, mask = qkv(tokens, 70), RNG(0).random((2, 4, tokens, 70)) < 0.5
    assert_close(
        op_named("masked_attention", backend)(*arrays, mask), sdpa(arrays, torch.tensor(mask))
    )


@prompts
def test_alibi_attention(backend, tokens):
    arrays, slopes = qkv(tokens, tokens + 9), np.float32([0.5, 0.25, 0.125, 0.01])
    bias = -wide(slopes)[0][:, None, None] * steps_back(tokens, tokens + 9).abs()
    assert_close(op_named("alibi_attention", backend)(*arrays, slopes), sdpa(arrays, bias))


@prompts
def test_document_attention(backend, tokens):
    arrays, ids = qkv(tokens, tokens), np.sort(RNG(0).integers(0, 3, (2, tokens), np.int32))
    mask = torch.tensor(ids[:, None, :, None] == ids[:, None, None]).tril()
    assert_close(
        op_named("document_attention", backend)(*arrays, ids, causal=True), sdpa(arrays, mask)
    )


def neighbours(count, size):
    windows = torch.eye(count).unfold(0, size, 1).sum(2).bool()
    return torch.cat([windows[:1]] * (size // 2) + [windows] + [windows[-1:]] * (size // 2))


@prompts
def test_neighborhood_attention(backend, tokens):
    arrays = qkv(tokens, tokens)
    assert_close(
        op_named("neighborhood_attention", backend)(*arrays), sdpa(arrays, neighbours(tokens, 7))
    )


@cases("rows", [4], [40], again=False)
def test_neighborhood_attention2d(backend, rows):
    arrays = normal(RNG(0), bf16, *[(1, 2, rows, 9, 16)] * 3)
    mask = torch.kron(neighbours(rows, 3), neighbours(9, 3))
    expected = sdpa([array.reshape(1, 2, -1, 16) for array in arrays], mask)
    y = op_named("neighborhood_attention2d", backend)(*arrays, kernel_size=3)
    assert_close(y, expected.view(y.shape))


@cases(
    "queries, stored",
    [(1, "float8_e4m3fn"), (40, "bfloat16")],
    [(1, "bfloat16"), (40, "float8_e4m3fn")],
)
def test_paged_attention(backend, queries, stored):
    q, k, v = qkv(queries, 288)
    k, v, lengths = k.astype(stored), v.astype(stored), np.int32([271, 35])
    caches = paged(RNG(0), lengths, 16, k.swapaxes(1, 2), v.swapaxes(1, 2))
    caches[2][0, : (lengths[0] - queries - 199) // 16] = -1  # freed, behind the window
    back = back_from(lengths, queries, 288)
    expected, _ = attend(products(*wide(q, k)) * 0.75, wide(v)[0] / 2, (back >= 0) & (back < 200))
    op = op_named("paged_attention", backend)
    y = op(q.swapaxes(1, 2), *caches, lengths, k_scale=0.75, v_scale=0.5, window=200)
    assert_close(y, expected.transpose(1, 2))


@prompts
def test_ragged_attention(backend, tokens):
    q_offsets, k_offsets = (
        np.int32([0, 3, 3, tokens - 9, tokens]),
        np.int32([0, 1, 6, tokens, tokens + 40]),
    )
    q, k, v = (array[:1] for array in qkv(tokens, tokens + 40))
    blocks = (
        steps_back(*sizes) >= 0
        for sizes in zip(np.diff(q_offsets), np.diff(k_offsets), strict=True)
    )
    expected, _ = attend(products(*wide(q, k)), *wide(v), torch.block_diag(*blocks))
    packed = (array[0].swapaxes(0, 1) for array in (q, k, v))
    y = op_named("ragged_attention", backend)(*packed, q_offsets, k_offsets, causal=True)
    assert_close(y, expected[0].transpose(0, 1))


latents = cases("heads, width, rope", [(4, 32, 16)], [(40, 512, 64)], again=False)


def latent(heads, width, rope, mask):
    shapes = (2, 2, heads, width), (2, 2, heads, rope), (2, 640, width), (2, 640, rope)
    arrays = normal(RNG(0), bf16, *shapes)
    q, q_rope, cache, k_rope = wide(*arrays)
    score = products(
        torch.cat([q, q_rope], 3).transpose(1, 2), torch.cat([cache, k_rope], 2)[:, None]
    )
    return arrays, attend(score, cache[:, None], mask)[0].transpose(1, 2)


@latents
def test_latent_attention(backend, heads, width, rope):
    arrays, expected = latent(heads, width, rope, steps_back(2, 640) >= 0)
    assert_close(op_named("latent_attention", backend)(*arrays, causal=True), expected)


@latents
def test_paged_latent_attention(backend, heads, width, rope):
    lengths = np.int32([70, 601])
    arrays, expected = latent(heads, width, rope, back_from(lengths, 2, 640) >= 0)
    caches = paged(RNG(0), lengths, 64, *arrays[2:])
    assert_close(
        op_named("paged_latent_attention", backend)(*arrays[:2], *caches, lengths), expected
    )


@latents
def test_sparse_latent_attention(backend, heads, width, rope):
    indices = RNG(0).random((2, 2, 640)).argsort()[..., :100].astype(np.int32)
    indices[0, 1, 5:90] = -1
    listed = torch.tensor(indices[..., None] == np.arange(640)).any(2)
    arrays, expected = latent(heads, width, rope, listed[:, None])
    assert_close(op_named("sparse_latent_attention", backend)(*arrays, indices), expected)


@cases("stored", ["bfloat16"], ["float8_e4m3fn"])
def test_indexer_scores(backend, stored):
    arrays = normal(RNG(0), stored, (2, 5, 4, 32), (2, 70, 32)) + normal(
        RNG(1), np.float32, (2, 5, 4)
    )
    q, k, weights = wide(*arrays)
    expected = (weights[..., None] * (q @ k[:, None].mT).relu()).sum(2)
    y = op_named("indexer_scores", backend)(*arrays)
    expected = expected.masked_fill(steps_back(5, 70) < 0, -torch.inf)
    assert_close(y / 16, expected / 16, np.float16 if stored == fp8.__name__ else None)


@prompts
def test_selected_blocks(backend, tokens):
    arrays, seen = qkv(tokens, tokens + 70), steps_back(tokens, tokens + 70) >= 0
    scores = torch.randn(2, 2, *seen.shape, generator=torch.manual_seed(0)).masked_fill(
        ~seen, -torch.inf
    )
    best, ids = functional.max_pool2d(scores, (1, 16), ceil_mode=True).topk(6)
    blocks = op_named("select_blocks", backend)(scores.numpy(), top_k=6, block_size=16)
    np.testing.assert_array_equal(blocks, ids.masked_fill(best == -torch.inf, -1))
    listed = (torch.tensor(blocks)[..., None] == torch.arange(tokens + 70) // 16).any(3)
    y = op_named("block_sparse_attention", backend)(*arrays, blocks, block_size=16)
    assert_close(y, sdpa(arrays, listed.repeat_interleave(2, 1) & seen))


@cases("tokens", [70])
def test_compress_blocks(backend, tokens):
    arrays, op = (
        normal(RNG(0), np.float32, *[(2, tokens, 8)] * 2),
        op_named("compress_blocks", backend),
    )
    x, gates = wide(*arrays)
    assert_close(op(arrays[0]), functional.avg_pool1d(x.mT, 32, 16).mT)
    assert_close(op(*arrays), (gates.unfold(1, 32, 16).softmax(3) * x.unfold(1, 32, 16)).sum(3))


@prompts
def test_conv_attention(backend, tokens):
    arrays = normal(RNG(0), bf16, *[(2, 3, tokens, 16)] * 3, (3, 2, 5))
    q, k, v, weight = wide(*arrays)
    padded = functional.pad(products(q, k).tril(), (2, 2, 1, 0))
    score = functional.conv2d(padded, weight[:, None], groups=3)
    expected, _ = attend(score, v, steps_back(tokens, tokens) >= 0)
    assert_close(op_named("conv_attention", backend)(*arrays), expected)
