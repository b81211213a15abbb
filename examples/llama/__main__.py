"""Continues a prompt with a trained model."""

from importlib.util import find_spec

import click

_PACKAGES = ("torch", "safetensors", "tokenizers", "huggingface_hub")


@click.command()
@click.argument("prompt")
@click.option(
    "--model",
    "name",
    default="HuggingFaceTB/SmolLM2-135M",
    show_default=True,
    help="A name on the Hugging Face hub, or a folder.",
)
@click.option("--tokens", "count", type=click.IntRange(1), default=16, show_default=True)
@click.option(
    "--dtype",
    type=click.Choice(["bfloat16", "float16", "float32"]),
    default="bfloat16",
    show_default=True,
)
def main(prompt: str, name: str, count: int, dtype: str) -> None:
    """Print PROMPT and the likeliest tokens after it, on a GPU if there is one."""
    if missing := [package for package in _PACKAGES if find_spec(package) is None]:
        raise click.UsageError(f"this example needs more packages: pip install {' '.join(missing)}")
    import torch
    from tokenizers import Tokenizer
    from tokenizers.decoders import DecodeStream

    from examples.llama.decoder import Decoder
    from examples.llama.model import find, load_model

    device = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        folder = find(name)
        model = load_model(folder, getattr(torch, dtype), device)
        tokenizer = Tokenizer.from_str((folder / "tokenizer.json").read_text("utf-8-sig"))
    except Exception as error:  # the hub and the readers each have errors of their own
        raise click.UsageError(f"cannot load {name}: {error}") from None
    if not (ids := tokenizer.encode(prompt).ids):
        raise click.UsageError("the prompt is empty")

    stream = DecodeStream(ids=ids, skip_special_tokens=True)
    click.echo(prompt, nl=False)
    decoder = Decoder.empty(model, batch=1, capacity=len(ids) + count)
    for (token,) in decoder.generate(torch.tensor([ids], device=device), count):
        if token in model.config.ends:
            break
        click.echo(stream.step(tokenizer, token) or "", nl=False)
    click.echo()


if __name__ == "__main__":
    main(prog_name="python -m examples.llama")
