"""Calls of the ops that move data, each with the PyTorch expression that it must agree with.

A peer changes its tensors in place wherever the op does.
"""

from functools import partial

import numpy as np
import torch
import torch.nn.functional as F
from catalogue.torch_table import CANCELS, FUNCTIONS, Call

CALLS = []
_rng = np.random.default_rng(0)


def add(name, peer, *arrays, atol=0.0, **keywords):
    """The peer is not given the keywords."""
    CALLS.append(Call(name, peer, arrays, keywords, atol))


def floats(*shape):
    return _rng.uniform(-2, 2, shape).astype(np.float32)


def ints(high, *shape, dtype=np.int64):
    return _rng.integers(0, high, shape).astype(dtype)


def distinct(high, *shape, dtype=np.int64):
    return np.argsort(_rng.random((*shape[:-1], high)))[..., : shape[-1]].astype(dtype)


ROWS, IMAGES, VOLUMES = floats(2, 3, 37), floats(2, 3, 9, 20), floats(1, 2, 5, 7, 10)


def shape():
    def copy(src, dst):
        dst.copy_(src)

    add("copy", copy, floats(3, 1, 20), IMAGES)
    add("transpose", lambda x: x.mT, IMAGES)
    add("nchw_to_nhwc", lambda x: x.permute(0, 2, 3, 1), IMAGES)
    add("nhwc_to_nchw", lambda x: x.permute(0, 3, 1, 2), IMAGES)
    add("slice", lambda x: x[:, :, -8:8:3], IMAGES, start=-8, end=8, step=3, axis=2)
    add("slice", lambda x: x[..., 40:], ROWS, start=40)
    add("flip", lambda x: x.flip(-1), ROWS)
    add("flip", lambda x: x.flip(1), IMAGES, axis=1)
    add("roll", lambda x: x.roll(-40, -1), ROWS, shifts=-40)
    add("roll", lambda x: x.roll(2, 1), ROWS, shifts=2, axis=1)
    add("tile", lambda x: x.tile(3), ROWS, reps=3)
    add("tile", lambda x: x.tile(2, 1), ROWS, reps=2, axis=1)
    add("repeat_interleave", lambda x: x.repeat_interleave(3, -1), ROWS, repeats=3)
    add("repeat_kv", lambda x: x.repeat_interleave(4, 1), IMAGES, repeats=4)

    def pad(name, x, mode, *widths, **value):
        sides = dict(zip(["left", "right", "top", "bottom", "front", "back"], widths, strict=False))
        add(name, partial(F.pad, pad=widths, mode=mode, **value), x, mode=mode, **sides, **value)

    for mode in "reflect", "replicate", "circular":
        pad("pad", ROWS, mode, 36, 5)
    pad("pad", ints(2**62, 3, 9), "constant", -2, 3, value=7.0)
    add("pad", lambda x: F.pad(x, (0, 0, 1, 2)), ROWS, left=1, right=2, axis=1)
    pad("pad2d", IMAGES, "reflect", 3, 0, 8, 2)
    pad("pad2d", IMAGES, "constant", 3, -1, -2, 2, value=-np.inf)
    pad("pad3d", VOLUMES, "circular", 1, 2, 3, 0, 4, 5)
    pad("pad3d", VOLUMES, "replicate", 1, 2, 3, 0, 4, 5)


def resize():
    def resized(size, mode, **keywords):
        return lambda x: F.interpolate(x.double(), size, mode=mode, **keywords).float()

    for size in 80, 1, 10:
        add("upsample_nearest1d", resized(size, "nearest"), ROWS, output_size=size)
    add("upsample_nearest2d", resized((4, 33), "nearest"), IMAGES, output_h=4, output_w=33)
    for corners in {}, {"align_corners": True}:
        for size in 80, 1, 10:
            peer = resized(size, "linear", **corners)
            add("upsample_linear1d", peer, ROWS, output_size=size, atol=CANCELS, **corners)
        peer = resized((4, 33), "bilinear", **corners)
        add("upsample_bilinear2d", peer, IMAGES, output_h=4, output_w=33, atol=CANCELS, **corners)


def gather():
    def scatter(reduce, dim=-1):
        def peer(index, src, x):
            index = index.long() if index.ndim == src.ndim else index[..., None].expand(src.shape)
            if reduce:
                x.scatter_reduce_(dim, index, src, reduce)
            else:
                x.scatter_(dim, index, src)

        return peer

    def copy_rows(src, src_index, dst_index, dst):
        dst[dst_index] = src[src_index]

    def index_put(rows, columns, values, x, accumulate=False):
        x.index_put_((rows, columns), values, accumulate)

    add("gather", lambda x, i: x.gather(1, i), ROWS, ints(3, 2, 5, 37), axis=1)
    add("gather", lambda x, i: x.gather(2, i.long()), ROWS, ints(37, 2, 3, 50, dtype=np.uint32))
    add("index_select", lambda x, i: x.index_select(2, i), IMAGES, ints(9, 4, dtype="i4"), axis=2)
    add("index_select", lambda x, i: x.index_select(2, i), ROWS, ints(37, 50))
    add("gather_rows", lambda x, i: x.take_along_dim(i[..., None], -2), IMAGES, ints(9, 2, 3, 4))

    add("scatter", scatter(None), distinct(37, 2, 3, 20, dtype=np.uint32), floats(2, 3, 20), ROWS)
    crowded = ints(37, 2, 3, 90, dtype=np.int32), floats(2, 3, 90), ROWS
    add("scatter_add", scatter("sum"), *crowded, atol=CANCELS)
    add("scatter_add", scatter("sum"), *crowded, atol=CANCELS, deterministic=True)
    down = ints(3, 9, 5), ints(99, 9, 5, dtype=np.int8), ints(99, 3, 5, dtype=np.int8)
    add("scatter_add", scatter("sum", 0), *down, axis=0)
    add("scatter_max", scatter("amax"), *crowded)
    add("scatter_min", scatter("amin"), *crowded)
    add("scatter_rows", scatter(None, -2), distinct(9, 2, 3, 4), floats(2, 3, 4, 20), IMAGES)
    rows = ints(3, 2, 8), floats(2, 8, 37), ROWS
    add("scatter_add_rows", scatter("sum", -2), *rows, atol=CANCELS)
    add("copy_rows", copy_rows, floats(4, 3, 8), ints(4, 5), distinct(9, 5), floats(9, 3, 8))
    add("index_put", index_put, *np.divmod(distinct(6, 4), 3), floats(4, 37), ROWS)
    repeated = ints(2, 9), ints(3, 9), floats(9, 37), ROWS
    add("index_put", partial(index_put, accumulate=True), *repeated, atol=CANCELS, accumulate=True)


def embedding():
    def ragged(ids, weight, lengths, factors=None, *, mode):
        kept = torch.arange(ids.shape[1]) < lengths[:, None]
        factors = None if factors is None else factors[kept]
        starts = lengths.cumsum(0) - lengths
        return F.embedding_bag(ids[kept], weight, starts, mode=mode, per_sample_weights=factors)

    table, ids, lengths = floats(5, 20), ints(5, 4, 6), np.array([0, 6, 1, 3])
    ids[1] = 2
    add("embedding", F.embedding, ids.astype(np.int32), table)
    bag = partial(add, "embedding_bag", atol=CANCELS)
    bag(partial(F.embedding_bag, padding_idx=2), ids, table, padding_idx=2)
    bag(F.embedding_bag, ids, table)
    bag(partial(ragged, mode="max"), ids, table, lengths, mode="max")
    bag(partial(ragged, mode="sum"), ids, table, lengths, floats(4, 6), mode="sum")
    add("one_hot", partial(F.one_hot, num_classes=7), ids, num_classes=7)


def pooling():
    def same(name, x, **keywords):
        add(name, partial(getattr(F, name), **keywords), x, atol=CANCELS, **keywords)

    holes = np.where(_rng.random(ROWS.shape) < 0.1, np.float32("nan"), ROWS)
    same("max_pool1d", holes, kernel_size=3, stride=3, padding=1, dilation=2, ceil_mode=True)
    same("max_pool2d", IMAGES, kernel_size=3, stride=2, padding=1)
    same("max_pool2d", -ints(99, 2, 9, 20, dtype=np.int32), kernel_size=2, stride=2, padding=1)
    same("avg_pool1d", ROWS, kernel_size=4, stride=3, padding=1, ceil_mode=True)
    same("avg_pool1d", ROWS, kernel_size=2, stride=2, padding=1, ceil_mode=True)
    same("avg_pool2d", IMAGES, kernel_size=3, stride=2, padding=1, count_include_pad=False)

    width = {"kernel_size": 4, "stride": 3, "padding": 2}
    height = {"kernel_h": 2, "stride_h": 1, "padding_h": 0}
    depth = {"kernel_d": 3, "stride_d": 2, "padding_d": 1}
    each = (3, 2, 4), (2, 1, 3), (1, 0, 2)
    axes = width | height | depth
    add("max_pool3d", lambda x: F.max_pool3d(x, *each, (1, 2, 1)), VOLUMES, **axes, dilation_h=2)
    add("avg_pool3d", lambda x: F.avg_pool3d(x, *each), VOLUMES, **axes, atol=CANCELS)
    uneven = {"kernel_size": 3, "stride": 2, "extra_right": 1, "extra_bottom": 2}
    for name, fill in ("max_pool2d", -np.inf), ("avg_pool2d", 0):
        peer = partial(lambda f, v, x: f(F.pad(x, (0, 1, 0, 2), value=v), 3, 2), getattr(F, name))
        add(name, partial(peer, fill), IMAGES, **uneven, atol=CANCELS)

    for size in 5, 1, 36, 50:
        same("adaptive_avg_pool1d", ROWS, output_size=size)
    bins = {"output_h": 4, "output_w": 6, "atol": CANCELS}
    add("adaptive_avg_pool2d", lambda x: F.adaptive_avg_pool2d(x, (4, 6)), IMAGES, **bins)
    peer = partial(F.adaptive_avg_pool3d, output_size=(3, 4, 6))
    add("adaptive_avg_pool3d", peer, VOLUMES, output_d=3, **bins)


def conv():
    def causal(x, weight, bias=None):
        padded = F.pad(x, (weight.shape[1] - 1, 0))
        return F.conv1d(padded, weight[:, None], bias, groups=len(weight))

    def step(x, weight, bias, state):
        state.copy_(torch.cat([state[..., 1:], x[..., None]], -1))
        return F.silu(causal(state, weight, bias)[..., -1])

    window = {"kernel_size": 3, "dilation": 2, "padding": 1, "stride": 2}
    add("im2col", partial(F.unfold, **window), IMAGES, **window)
    peer = partial(F.unfold, kernel_size=(2, 3), padding=(1, 0))
    add("im2col", peer, IMAGES, kernel_size=3, kernel_h=2, padding_h=1)
    weight, bias, silu = floats(3, 4), floats(3), {"activation": "silu", "atol": CANCELS}
    add("causal_conv1d", lambda *a: F.silu(causal(*a)), ROWS, weight, bias, **silu)
    add("causal_conv1d", causal, floats(2, 3, 5), floats(3, 7), atol=CANCELS)
    add("causal_conv1d_update", step, floats(2, 3), weight, bias, floats(2, 3, 4), **silu)


def gates_and_masks():
    def packed(activation):
        return lambda x: FUNCTIONS[activation](x[..., :10]) * x[..., 10:]

    add("swiglu", packed("silu"), IMAGES)
    add("geglu", packed("gelu"), IMAGES, atol=CANCELS)
    add("gated_packed", packed("gelu_erf"), IMAGES, activation="gelu_erf", atol=CANCELS)
    add("gated_packed", lambda x: F.glu(x.flip(0), 0), IMAGES, activation="sigmoid", axis=0)
    mask = _rng.random((6, 37)) < np.array([0, 0.03, 0.03, 0.5, 0.97, 1])[:, None]
    add("mask_any", lambda m: m.any(-1), mask)
    add("mask_all", lambda m: m.all(-1), mask)
    add("mask_count", lambda m: m.sum(-1), mask)
    add("mask_count", lambda m: m.sum(0), mask, axis=0)


for family in shape, resize, gather, embedding, pooling, conv, gates_and_masks:
    family()
