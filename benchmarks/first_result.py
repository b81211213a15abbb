"""Prints the seconds from a spec to its first result. It must be a fresh process's only job."""

from time import perf_counter

import torch

from kgen import load
from kgen.resources import CATALOGUE


def main() -> None:
    x = torch.randn(1 << 20, device="cuda", dtype=torch.float16)
    torch.cuda.synchronize()
    start = perf_counter()
    y = load(CATALOGUE / "activation" / "elu.yaml")(x)
    torch.cuda.synchronize()
    seconds = perf_counter() - start
    torch.testing.assert_close(y, torch.nn.functional.elu(x))
    print(seconds)


if __name__ == "__main__":
    main()
