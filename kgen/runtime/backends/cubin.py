"""A compiled module as the cache keeps it, and a compiler's refusal as the user sees it."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

from kgen.errors import BackendError
from kgen.runtime.backends.base import Source

_ENTRY_FORMAT = "symbols, counts"
_MESSAGE_LINES = 20
_ENTRY = re.compile(r"\.entry\s+([\w$]+)\s*(\([^)]*\))?")


@dataclass(frozen=True)
class Cubin:
    image: bytes
    symbols: tuple[str, ...]  # the mangled name of each instantiation
    # The driver tells these only by failing, which compute-sanitizer reports as an error.
    parameter_counts: tuple[int, ...]

    @classmethod
    def from_compiler(cls, image: bytes, symbols: Sequence[str], ptx: str) -> "Cubin":
        lists = dict(_ENTRY.findall(ptx))
        return cls(image, tuple(symbols), tuple(lists[name].count(".param") for name in symbols))

    def to_bytes(self) -> bytes:
        return json.dumps([self.symbols, self.parameter_counts]).encode() + b"\n" + self.image

    @classmethod
    def from_bytes(cls, stored: bytes) -> "Cubin":
        heading, _, image = stored.partition(b"\n")
        symbols, counts = json.loads(heading)
        return cls(image, tuple(symbols), tuple(counts))


def source_key(source: Source, instantiations: Sequence[str]) -> list[str]:
    """The part of a cache key that does not depend on the compiler."""
    settings = repr((list(source.defines.items()), list(instantiations)))
    return [_ENTRY_FORMAT, settings, source.text, *chain(*sorted(source.included.items()))]


def refusal(source: Source, log: str) -> BackendError:
    lines = [line for line in log.splitlines() if line.strip()]
    shown = lines[:_MESSAGE_LINES] + ["..."] * (len(lines) > _MESSAGE_LINES)
    return BackendError("\n".join([f"{source.name} does not compile:", *shown]))
