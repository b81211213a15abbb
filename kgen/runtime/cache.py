"""The compile cache: bytes on disk by key, safe to share between processes."""

import fcntl
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from hashlib import sha256
from pathlib import Path

_CHECKSUM_BYTES = sha256().digest_size

# A builder that has been suspended keeps its lock; past this, the others build for themselves.
_LOCK_TIMEOUT_SECONDS = 300
_LOCK_POLL_SECONDS = 0.01


def directory() -> Path:
    """Where the entries are kept. It may not exist yet, and may be deleted at any time."""
    if chosen := os.environ.get("KGEN_CACHE_DIR"):
        return Path(os.path.expanduser(chosen))
    import platformdirs

    return platformdirs.user_cache_path("kgen")


def fetch(key: Sequence[str], build: Callable[[], bytes]) -> bytes:
    """What `build` returns, from the cache if it is there. `key` is all that it depends on.

    Of the threads and processes that miss together, one builds. A cache that cannot be read or
    written costs time and nothing else.
    """
    entry = directory() / _digest(key)
    if (payload := _read(entry)) is not None:
        return payload
    with _locked(entry):
        if (payload := _read(entry)) is None:
            payload = build()
            _write(entry, payload)
    return payload


def peek(key: Sequence[str]) -> bytes | None:
    return _read(directory() / _digest(key))


def _digest(key: Sequence[str]) -> str:
    digest = sha256()
    for part in key:
        encoded = part.encode(errors="surrogatepass")
        digest.update(len(encoded).to_bytes(8))  # so that ("ab", "c") is not ("a", "bc")
        digest.update(encoded)
    return digest.hexdigest()


def _checksum(entry: Path, payload: bytes) -> bytes:
    """Covers the name too, so that a whole entry under another key's name counts as damage."""
    return sha256(entry.name.encode() + payload).digest()


def _read(entry: Path) -> bytes | None:
    try:
        stored = entry.read_bytes()
    except OSError:
        return None
    checksum, payload = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
    return payload if checksum == _checksum(entry, payload) else None


def _write(entry: Path, payload: bytes) -> None:
    # No fsync: an entry torn by a power cut fails its checksum.
    partial = entry.with_suffix(f".{os.urandom(8).hex()}.partial")
    try:
        with suppress(OSError):
            partial.write_bytes(_checksum(entry, payload) + payload)
            partial.replace(entry)
    finally:
        _remove(partial)


@contextmanager
def _locked(entry: Path) -> Iterator[None]:
    """Holds the entry's lock if it can be had. The lock only saves work: renames are atomic."""
    lock = entry.with_suffix(".lock")
    with ExitStack() as held:
        with suppress(OSError):
            entry.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # it holds code we run
            file = held.enter_context(lock.open("ab"))
            _acquire(file.fileno())
            held.callback(fcntl.flock, file, fcntl.LOCK_UN)  # a forked child may hold it open
            held.callback(_remove, lock)
        yield


def _acquire(descriptor: int) -> None:
    """Not through filelock, whose import takes as long as a compile."""
    deadline = time.monotonic() + _LOCK_TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        with suppress(BlockingIOError):
            return fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        time.sleep(_LOCK_POLL_SECONDS)
    raise TimeoutError


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
