"""Keeps compiled templates with Python's own bytecode, and by the same rules.

Whoever can write there can already change what kgen runs. A folder that cannot be read or written,
or a damaged file, costs time and nothing else.
"""

import marshal
import os
import sys
from contextlib import suppress
from hashlib import sha256
from importlib.util import MAGIC_NUMBER, cache_from_source
from pathlib import Path

import jinja2
from jinja2.bccache import Bucket

FOLDER = Path(cache_from_source(__file__)).parent

_CHECKSUM_BYTES = sha256().digest_size


class TemplateCache(jinja2.BytecodeCache):
    def __init__(self, folder: Path, compiler: bytes) -> None:
        """`compiler` is whatever decides a template's code, besides Python, Jinja and its text."""
        self._folder = folder
        self._versions = sha256(MAGIC_NUMBER + jinja2.__version__.encode() + compiler).digest()

    def get_cache_key(self, name: str, filename: str | None = None) -> str:
        return sha256(os.fsencode(filename or name)).hexdigest()[:16]

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            stored = self._path(bucket).read_bytes()
            checksum, payload = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
            if checksum == self._checksum(bucket, payload):
                bucket.code = marshal.loads(payload)

    def dump_bytecode(self, bucket: Bucket) -> None:
        if sys.dont_write_bytecode:
            return
        path, payload = self._path(bucket), marshal.dumps(bucket.code)
        partial = path.with_suffix(f".{os.urandom(8).hex()}")
        with suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True)
            try:
                partial.write_bytes(self._checksum(bucket, payload) + payload)
                partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)

    def _path(self, bucket: Bucket) -> Path:
        return self._folder / f"template-{bucket.key}.{sys.implementation.cache_tag}.cache"

    def _checksum(self, bucket: Bucket, payload: bytes) -> bytes:
        """A bucket's own checksum is that of the template's text."""
        return sha256(self._versions + (bucket.key + bucket.checksum).encode() + payload).digest()
