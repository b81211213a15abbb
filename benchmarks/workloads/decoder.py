"""One decoding step of the Llama example, with random weights.

A size is (batch, cached tokens, vocabulary, width, hidden, layers, heads, key heads, head size).
"""

from dataclasses import fields

import torch
from torch import Tensor
from torch.nn import functional

from benchmarks.workload import Draw, Ratio, Size, Workload
from examples.llama.decoder import Decoder
from examples.llama.model import Config, Layer, Model, random_model

ONE_BILLION = 128256, 2048, 8192, 16, 32, 8, 64
EPS = Config.eps
_PER_LAYER = len(fields(Layer))


def state_and_weights(draw: Draw) -> list[Tensor]:
    batch, cached, *sizes = draw.shape
    sample = draw.normal(1)
    config = Config(*sizes[:7])  # type: ignore[arg-type]
    model = random_model(config, sample.dtype, sample.device.type)
    decoder = Decoder.empty(model, batch, cached + 1)
    return [
        draw.normal(*decoder.caches.shape),
        decoder.length.fill_(cached),
        draw.below(config.vocabulary, batch, dtype=torch.int64),
        decoder.cos,
        decoder.sin,
        model.embedding,
        model.gain,
        *(weight for layer in model.layers for weight in vars(layer).values()),
    ]


def _layers(weights: tuple[Tensor, ...]) -> tuple[Layer, ...]:
    return tuple(Layer(*weights[at : at + _PER_LAYER]) for at in range(0, len(weights), _PER_LAYER))


def ours(*inputs: Tensor) -> Tensor:
    caches, length, token, cos, sin, embedding, gain = inputs[:7]
    layers, size, groups = _layers(inputs[7:]), caches.shape[-1], caches.shape[2] // 2
    heads, hidden = layers[0].out.shape[1] // size, layers[0].up.shape[0]
    config = Config(len(embedding), len(gain), hidden, len(layers), heads, groups, size)
    model = Model(config, embedding, layers, gain, embedding)
    return Decoder(model, caches, length.clone(), token.clone(), cos, sin).decode()


def peer(*inputs: Tensor) -> Tensor:
    caches, length, token, cos, sin, embedding, gain = inputs[:7]
    batch, groups = len(token), caches.shape[2] // 2
    x, position = embedding[token], length.long()
    cos, sin = cos[position, None], sin[position, None]
    is_open = torch.arange(caches.shape[3], device=x.device) <= position[:, None, None, None]
    for number, layer in enumerate(_layers(inputs[7:])):
        normal = functional.rms_norm(x, gain.shape, layer.attention_gain, EPS)
        halves = functional.linear(normal, layer.heads.flatten(0, 2))
        first, second = halves.view(batch, *layer.heads.shape[:3]).unbind(1)
        turned = torch.cat([first * cos - second * sin, second * cos + first * sin], -1).to(x.dtype)
        values = torch.cat([first, second], -1)[:, -groups:]
        new = torch.cat([turned[:, -2 * groups : -groups], values], 1)
        caches[number, torch.arange(batch, device=x.device), :, position] = new
        queries = turned[:, : -2 * groups].view(batch, groups, -1, caches.shape[-1])
        keys, values = caches[number].chunk(2, 1)
        y = functional.scaled_dot_product_attention(queries, keys, values, is_open)
        x = x + functional.linear(y.flatten(1), layer.out)
        normal = functional.rms_norm(x, gain.shape, layer.mlp_gain, EPS)
        gate, up = functional.linear(normal, layer.gate), functional.linear(normal, layer.up)
        x = x + functional.linear(functional.silu(gate) * up, layer.down)
    normal = functional.rms_norm(x, gain.shape, gain, EPS)
    logits = functional.linear(normal, embedding).float()
    token.copy_(logits.argmax(-1))
    return logits


WORKLOADS = (
    Workload(
        "llama_decode",
        peer,
        ours,
        state_and_weights,
        Ratio(1.0, "compiled"),
        Size((1, 1023, *ONE_BILLION), torch.bfloat16),
        (Size((16, 1023, *ONE_BILLION), torch.bfloat16),),
        tolerance=2**-4,  # every layer rounds its results to 16 bits
        small=Size((2, 5, 50, 32, 48, 2, 4, 2, 8), torch.bfloat16),
    ),
)
