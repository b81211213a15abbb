"""A regular package, or the one of this name from Hugging Face would hide it."""
