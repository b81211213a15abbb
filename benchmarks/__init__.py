"""kgen beside PyTorch eager, torch.compile and a plain copy. Run `python -m benchmarks`."""
