"""A decoder's sizes and weights, and where they come from."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor


@dataclass(frozen=True)
class Config:
    vocabulary: int
    width: int
    hidden: int
    layers: int
    heads: int
    kv_heads: int
    head_size: int
    eps: float = 1e-5
    theta: float = 10000.0
    is_tied: bool = True  # whether the embedding also gives the logits
    ends: tuple[int, ...] = ()  # the tokens that end a text


@dataclass(frozen=True)
class Layer:
    attention_gain: Tensor
    heads: Tensor  # [half, head, pair, width]: the queries' heads, the keys' and the values'
    out: Tensor
    mlp_gain: Tensor
    gate: Tensor
    up: Tensor
    down: Tensor


@dataclass(frozen=True)
class Model:
    config: Config
    embedding: Tensor
    layers: tuple[Layer, ...]
    gain: Tensor
    unembedding: Tensor


def assemble(config: Config, weight: Callable[..., Tensor]) -> Model:
    """`weight(name, *shape)` gives a tensor by its name in a checkpoint of `transformers`."""
    width, hidden, size = config.width, config.hidden, config.head_size

    def layer(prefix: str) -> Layer:
        counts = {"q": config.heads, "k": config.kv_heads, "v": config.kv_heads}
        rows = [weight(f"{prefix}.self_attn.{x}_proj", n * size, width) for x, n in counts.items()]
        return Layer(
            attention_gain=weight(f"{prefix}.input_layernorm", width),
            heads=torch.cat(rows).view(-1, 2, size // 2, width).transpose(0, 1).contiguous(),
            out=weight(f"{prefix}.self_attn.o_proj", width, config.heads * size),
            mlp_gain=weight(f"{prefix}.post_attention_layernorm", width),
            gate=weight(f"{prefix}.mlp.gate_proj", hidden, width),
            up=weight(f"{prefix}.mlp.up_proj", hidden, width),
            down=weight(f"{prefix}.mlp.down_proj", width, hidden),
        )

    embedding = weight("model.embed_tokens", config.vocabulary, width)
    return Model(
        config=config,
        embedding=embedding,
        layers=tuple(layer(f"model.layers.{number}") for number in range(config.layers)),
        gain=weight("model.norm", width),
        unembedding=embedding if config.is_tied else weight("lm_head", config.vocabulary, width),
    )


def random_model(config: Config, dtype: torch.dtype, device: str) -> Model:
    generator = torch.Generator(device).manual_seed(0)

    def weight(name: str, *shape: int) -> Tensor:
        noise = torch.randn(shape, generator=generator, device=device)
        return (1 + noise / 10 if "norm" in name else noise * shape[-1] ** -0.5).to(dtype)

    return assemble(config, weight)


def find(name: str) -> Path:
    """`name` is a folder, or a model on the Hugging Face hub."""
    if Path(name).is_dir():
        return Path(name)
    from huggingface_hub import snapshot_download

    return Path(snapshot_download(name, allow_patterns=["*.json", "*.safetensors"]))


def load_model(folder: Path, dtype: torch.dtype, device: str) -> Model:
    from safetensors.torch import load_file

    config = read_config(folder / "config.json")
    stored = {k: v for file in folder.glob("*.safetensors") for k, v in load_file(file).items()}

    def weight(name: str, *shape: int) -> Tensor:
        tensor = stored.get(f"{name}.weight")
        if tensor is None or tensor.shape != shape:
            raise ValueError(f"no .safetensors file in {folder} has {name}.weight of {list(shape)}")
        return tensor.to(device, dtype)

    return assemble(config, weight)


def read_config(path: Path) -> Config:
    given: dict[str, Any] = json.loads(path.read_text("utf-8-sig"))
    rope = given.get("rope_parameters") or given.get("rope_scaling") or {}
    given |= {"rope_type": rope.get("type", "default"), **rope}
    supported = {
        "model_type": "llama",
        "hidden_act": "silu",
        "rope_type": "default",
        "attention_bias": False,
        "mlp_bias": False,
        "quantization_config": None,
    }
    for key, value in supported.items():
        if given.get(key, value) != value:
            raise ValueError(f"{path}: {key} is {given[key]!r}, and this decoder needs {value!r}")
    ends = given.get("eos_token_id", [])
    try:
        width, heads = given["hidden_size"], given["num_attention_heads"]
        return Config(
            vocabulary=given["vocab_size"],
            width=width,
            hidden=given["intermediate_size"],
            layers=given["num_hidden_layers"],
            heads=heads,
            kv_heads=given.get("num_key_value_heads") or heads,
            head_size=given.get("head_dim") or width // heads,
            eps=given.get("rms_norm_eps", 1e-6),
            theta=given.get("rope_theta", 10000.0),
            is_tied=given.get("tie_word_embeddings", False),
            ends=tuple(ends) if isinstance(ends, list) else (ends,),
        )
    except KeyError as missing:
        raise ValueError(f"{path} has no {missing}") from None
