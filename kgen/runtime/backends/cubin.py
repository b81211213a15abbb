"""A compiled module as the cache keeps it, and a compiler's refusal as the user sees it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

from kgen.errors import BackendError
from kgen.runtime.backends.base import Source

_MESSAGE_LINES = 20


@dataclass(frozen=True)
class Cubin:
    image: bytes
    symbols: tuple[str, ...]  # the mangled name of each instantiation

    def to_bytes(self) -> bytes:
        return json.dumps(self.symbols).encode() + b"\n" + self.image

    @classmethod
    def from_bytes(cls, stored: bytes) -> "Cubin":
        symbols, _, image = stored.partition(b"\n")
        return cls(image, tuple(json.loads(symbols)))


def source_key(source: Source, instantiations: Sequence[str]) -> list[str]:
    """The part of a cache key that does not depend on the compiler."""
    settings = repr((list(source.defines.items()), list(instantiations)))
    return [settings, source.text, *chain(*sorted(source.headers.items()))]


def refusal(source: Source, log: str) -> BackendError:
    lines = [line for line in log.splitlines() if line.strip()]
    shown = lines[:_MESSAGE_LINES] + ["..."] * (len(lines) > _MESSAGE_LINES)
    return BackendError("\n".join([f"{source.name} does not compile:", *shown]))
