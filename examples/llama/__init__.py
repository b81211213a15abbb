"""A Llama-style decoder whose arithmetic is all kgen's. PyTorch only holds the memory."""
