"""Ops under autograd and torch.compile. Imported only once a call needs one of them."""
