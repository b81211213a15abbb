"""What `kgen tune` has found: its file, and which of its entries still apply."""
