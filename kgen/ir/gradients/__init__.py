"""Differentiates a program in reverse mode, into another program."""
