"""The Llama example gives the tokens that `transformers` does.

This downloads a model, so it runs only if KGEN_TEST_MODEL names one, such as
HuggingFaceTB/SmolLM2-135M. tests/bench holds a small random model to plain PyTorch.
"""

import os
import sys
from pathlib import Path

import pytest

torch = pytest.importorskip("torch")
sys.path.insert(0, str(Path(__file__).parents[2]))

from examples.llama.decoder import Decoder  # noqa: E402
from examples.llama.model import Config, find, load_model, random_model  # noqa: E402

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]


@pytest.mark.parametrize("device", DEVICES)
def test_decoding_goes_on_as_a_longer_prompt_would(device):
    model = random_model(Config(50, 32, 48, 2, 4, 2, 8, is_tied=False), torch.float32, device)
    decoder, prompts = (
        Decoder.empty(model, 2, 8),
        torch.tensor([[1, 2, 3], [9, 8, 7]], device=device),
    )
    *earlier, last = decoder.generate(prompts, 4)
    longer = torch.cat([prompts, torch.tensor(earlier, device=device).T], 1)
    assert list(decoder.generate(longer, 1)) == [last]
    with pytest.raises(ValueError, match="9 tokens do not fit"):
        next(decoder.generate(longer, 4))


@pytest.mark.skipif("KGEN_TEST_MODEL" not in os.environ, reason="KGEN_TEST_MODEL is not set")
@pytest.mark.parametrize("device", DEVICES)
def test_a_trained_model(device):
    transformers = pytest.importorskip("transformers")
    folder, count = find(os.environ["KGEN_TEST_MODEL"]), 6
    prompt = transformers.AutoTokenizer.from_pretrained(folder)("Gravity is", return_tensors="pt")
    theirs = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    wanted = theirs.generate(**prompt, max_new_tokens=count, do_sample=False)[0, -count:]
    decoder = Decoder.empty(load_model(folder, torch.float32, device), 1, 16)
    found = [token for (token,) in decoder.generate(prompt.input_ids.to(device), count)]
    assert found == wanted.tolist()
