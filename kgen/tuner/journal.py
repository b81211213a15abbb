"""The candidates that a search has tried, kept in the cache so that the next run goes on."""

from contextlib import suppress
from hashlib import sha256

from kgen.runtime import cache


class Journal:
    """One that cannot be read or written only costs time."""

    def __init__(self, search: str, restart: bool) -> None:
        self._path = cache.directory() / f"{_digest(search)}.tried"
        self._tried: dict[str, None] = {}
        with suppress(OSError):
            self._tried = dict.fromkeys(() if restart else self._path.read_text("latin-1").split())

    def __len__(self) -> int:
        return len(self._tried)

    def __contains__(self, candidate: str) -> bool:
        return _digest(candidate) in self._tried

    def add(self, candidate: str) -> None:
        self._tried[_digest(candidate)] = None
        self._write()

    def discard(self, candidate: str) -> None:
        self._tried.pop(_digest(candidate), None)
        self._write()

    def _write(self) -> None:
        with suppress(OSError):
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._path.write_text("\n".join(self._tried), "latin-1")


def _digest(text: str) -> str:
    return sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]
