"""Calls of the ops that work by a token's position, as in `movement_table`."""

from functools import partial

import numpy as np
import torch
from catalogue.movement_table import distinct, floats, ints
from catalogue.torch_table import CANCELS, Call

CALLS = []

BATCH, TOKENS, PAIRS, SLOTS = 2, 5, 8, 12
Q, K, V = (floats(BATCH, TOKENS, heads, width) for heads, width in [(4, 16), (2, 16), (2, 6)])
CACHES = floats(BATCH, SLOTS, 2, 16), floats(BATCH, SLOTS, 2, 6)
TABLES = tuple(floats(2, SLOTS, PAIRS) / 2)
POSITIONS, STARTS = distinct(SLOTS, BATCH, TOKENS), np.array([4, 1], np.int32)
EACH = torch.arange(BATCH)[:, None]


def add(name, peer, *arrays, atol=CANCELS, **keywords):
    CALLS.append(Call(name, partial(peer, **keywords), arrays, keywords, atol))


def places(positions=None, start=None, offset=0):
    own = torch.arange(TOKENS) if positions is None else positions
    return offset + own + (0 if start is None else start[..., None])


def turn(x, cos, sin, interleaved=False):
    """By complex multiplication; the tables have a row for each token."""
    turns, width = torch.complex(cos, sin)[..., None, :], 2 * cos.shape[-1]
    axis, split = (-1, (-1, 2)) if interleaved else (-2, (2, -1))
    turned = torch.complex(*x[..., :width].unflatten(-1, split).unbind(axis)) * turns
    return torch.cat(
        [torch.stack([turned.real, turned.imag], axis).flatten(-2), x[..., width:]], -1
    )


def rope(x, cos, sin, *tensors, interleaved=False, offset=0):
    at = places(*tensors, offset=offset)
    return turn(x, cos[at], sin[at], interleaved)


def positional():
    def both(q, k, *rest):
        return rope(q, *rest), rope(k, *rest)

    def in_place(cos, sin, positions, start, x):
        x.copy_(rope(x, cos, sin, positions, start))

    def by_sections(x, cos, sin, positions, _):
        def rows(table):
            sections = table[positions].split([2, 3, 3], -1)
            return torch.cat([part[..., axis, :] for axis, part in enumerate(sections)], -1)

        return turn(x, rows(cos), rows(sin))

    def angles(at, pairs, base):
        return at[..., None] / base ** (torch.arange(pairs, dtype=torch.float64) / pairs)

    def from_base(x, positions, base=10000.0):
        angle = angles(positions, PAIRS, base)
        return turn(x, angle.cos().float(), angle.sin().float())

    def table(length, dim):
        angle = angles(torch.arange(length), dim // 2, 10000)
        return torch.stack([angle.sin(), angle.cos()], -1).flatten(1).float()

    def alibi(heads, queries, keys):
        exponents = {8: range(1, 9), 12: [*range(1, 9), 0.5, 1.5, 2.5, 3.5]}[heads]
        distances = (torch.arange(keys) - torch.arange(keys - queries, keys)[:, None]).abs()
        return -(0.5 ** torch.tensor(exponents))[:, None, None] * distances

    add("rope", rope, Q, *TABLES, POSITIONS)
    add("rope", rope, Q, *TABLES, offset=SLOTS - TOKENS)
    add("rope", rope, Q, *TABLES, None, np.array(3), offset=1)
    add("rope_interleaved", partial(rope, interleaved=True), Q, *TABLES, None, STARTS)
    narrow = [table[:, :3] for table in TABLES]
    add("rope_partial", rope, Q, *narrow, POSITIONS)
    add("rope_partial", rope, Q, *narrow, offset=2, interleaved=True)
    add("rope_qk", both, Q, K, *TABLES, POSITIONS)
    add("rope_inplace", in_place, *TABLES, POSITIONS, None, Q)
    add("rope_inplace", in_place, *TABLES, None, None, Q)
    coordinates, axis_of = ints(SLOTS, BATCH, TOKENS, 3), np.repeat([0, 1, 2], [2, 3, 3])
    add("rope_multi_axis", by_sections, Q, *TABLES, coordinates, axis_of)
    add("rope_from_base", from_base, Q, POSITIONS)
    add("rope_from_base", from_base, Q, POSITIONS, base=500000.0)
    add("sinusoidal_table", table, length=9, dim=14)
    add("alibi_bias", alibi, heads=8, queries=3, keys=7)
    add("alibi_bias", alibi, heads=12, queries=7, keys=7)


def caches():
    def write(slots, key, value, key_cache, value_cache):
        key_cache[EACH, slots], value_cache[EACH, slots] = key, value

    def update(key, value, positions, start, *caches, offset=0):
        write(places(positions, start, offset), key, value, *caches)

    def skipping(key, value, positions, _, *caches, outside):
        batch, token = (positions >= 0).nonzero().T
        for cache, new in zip(caches, (key, value), strict=True):
            cache[batch, positions[batch, token]] = new[batch, token]

    def append(key, value, start, *caches, offset):
        write(places(None, start, offset) % SLOTS, key, value, *caches)

    def compact(keep, *caches, offset):
        write(places(offset=offset), *(cache[EACH, keep] for cache in caches), *caches)

    def rotate_and_update(q, key, value, cos, sin, positions, start, *caches):
        update(rope(key, cos, sin, positions, start), value, positions, start, *caches)
        return rope(q, cos, sin, positions, start)

    exact = partial(add, atol=0.0)
    exact("kv_cache_update", update, K, V, None, STARTS, *CACHES, offset=3)
    exact("kv_cache_update", update, K, V, None, None, *CACHES, offset=7)
    padded = np.where(np.arange(TOKENS) % 3, POSITIONS, -1)
    exact("kv_cache_update", skipping, K, V, padded, None, *CACHES, outside="skip")
    exact("kv_ring_append", append, K, V, STARTS, *CACHES, offset=29)
    exact("kv_cache_compact", compact, POSITIONS, *CACHES, offset=2)
    add("rope_kv_cache_update", rotate_and_update, Q, K, V, *TABLES, POSITIONS, None, *CACHES)


positional()
caches()
