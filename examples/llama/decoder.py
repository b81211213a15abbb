"""Prefill and decoding. Each is the same five ops, on many tokens or on one."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

import kgen
from examples.llama.model import Model

SPECS = Path(__file__).parent / "specs"

rotations = kgen.load(SPECS / "rotations.yaml")
project_heads = kgen.load(SPECS / "project_heads.yaml")
attend_cache = kgen.load(SPECS / "attend_cache.yaml")
add_projection = kgen.load(SPECS / "add_projection.yaml")
gated_projection = kgen.load(SPECS / "gated_projection.yaml")
choose_token = kgen.load(SPECS / "choose_token.yaml")


@dataclass(frozen=True)
class Decoder:
    """The state of some sequences."""

    model: Model
    caches: Tensor  # [layer, sequence, the heads of keys and then of values, token, head size]
    length: Tensor
    token: Tensor  # the likeliest next one
    cos: Tensor
    sin: Tensor

    @classmethod
    def empty(cls, model: Model, batch: int, capacity: int) -> "Decoder":
        config, empty = model.config, model.embedding.new_empty
        # Attention ignores whatever lies beyond `length`, so the caches need no clearing.
        caches = empty(config.layers, batch, 2 * config.kv_heads, capacity, config.head_size)
        length, token = (empty(batch, dtype=own).zero_() for own in (torch.int32, torch.int64))
        cos, sin = empty(2, capacity, config.head_size // 2, dtype=torch.float32)
        rotations(capacity, config.head_size // 2, config.theta, out=(cos, sin))
        return cls(model, caches, length, token, cos, sin)

    def step(self, tokens: Tensor) -> Tensor:
        """Appends tokens, as [batch, count]. Gives the next logits, and their best in `token`.

        The length stays on the device, so every step of one token has the same launches.
        """
        model, length, (batch, count) = self.model, self.length, tokens.shape
        config, eps = model.config, model.config.eps
        x = kgen.ops.embedding(tokens, model.embedding)
        queries = x.new_empty(batch, config.heads, count, config.head_size)
        for layer, cache in zip(model.layers, self.caches, strict=True):
            project_heads(
                x,
                layer.attention_gain,
                layer.heads,
                self.cos,
                self.sin,
                length,
                queries,
                cache,
                eps,
            )
            x = add_projection(attend_cache(queries, cache, length), layer.out, x)
            hidden = gated_projection(x, layer.mlp_gain, layer.gate, layer.up, eps)
            x = add_projection(hidden, layer.down, x)
        logits = x.new_empty(batch, config.vocabulary, dtype=torch.float32)
        choose_token(x, model.gain, model.unembedding, length, eps, out=(logits, self.token))
        return logits

    def decode(self) -> Tensor:
        return self.step(self.token[:, None])

    def generate(self, prompts: Tensor, count: int) -> Iterator[list[int]]:
        """Starts afresh, and gives each sequence's likeliest token `count` times."""
        if (needed := prompts.shape[1] + count - 1) > len(self.cos):
            raise ValueError(f"{needed} tokens do not fit in a cache of {len(self.cos)}")
        self.length.zero_()
        decode: Callable[[], object] = self.decode
        for number in range(count):
            if number == 2 and prompts.is_cuda:  # the step before has compiled the kernels
                graph = torch.cuda.CUDAGraph()
                with torch.cuda.graph(graph):
                    self.decode()
                decode = graph.replay
            if number == 0:
                self.step(prompts)
            else:
                decode()
            yield self.token.tolist()
