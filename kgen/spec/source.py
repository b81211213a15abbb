"""A user's file as text, and the line and column of any offset in it."""

import json
import stat
from bisect import bisect_right
from itertools import accumulate
from pathlib import Path

from kgen import limits
from kgen.errors import Location, SpecError


class Source:
    def __init__(self, file: str, text: str) -> None:
        self.file = file
        self.text = unix_newlines(text)
        self.lines = self.text.split("\n")
        self._starts = [0, *accumulate(len(line) + 1 for line in self.lines[:-1])]

    def locate(self, offset: int) -> Location:
        index = bisect_right(self._starts, offset) - 1
        return Location(self.file, index + 1, offset - self._starts[index] + 1, self.lines[index])

    def offset_of(self, where: Location) -> int:
        return self._starts[where.line - 1] + where.column - 1


def unix_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_source(path: Path, named_at: Location | None = None) -> Source:
    """Read and decode `path`. If another file named it, failing to open it is reported there."""
    data = _read_bytes(path, named_at)
    # YAML tells UTF-8, UTF-16 and UTF-32 apart by the same rule as JSON.
    encoding = json.detect_encoding(data)
    try:
        return Source(str(path), data.decode(encoding))
    except UnicodeDecodeError as error:
        readable = error.object[: error.start].decode(error.encoding, "replace").lstrip("\ufeff")
        before = Source(str(path), readable)
        raise SpecError(
            before.locate(len(before.text)),
            f"this is not {error.encoding.upper()} text (byte 0x{error.object[error.start]:02x})",
            "save the file as UTF-8",
        ) from None


def _read_bytes(path: Path, named_at: Location | None) -> bytes:
    where = named_at or Location(str(path))
    subject = repr(path.name) if named_at else "this file"
    try:
        mode = path.stat().st_mode
        # Opening a pipe or a device could wait for ever.
        if not stat.S_ISREG(mode):
            kind = "a folder" if stat.S_ISDIR(mode) else "a pipe or device"
            raise SpecError(where, f"{path.name!r} is {kind}, not a file", "name a text file")
        with path.open("rb") as stream:
            data = stream.read(limits.FILE_BYTES + 1)
    except (FileNotFoundError, NotADirectoryError, ValueError):
        raise SpecError(where, f"{subject} does not exist", "check the path") from None
    except OSError as error:
        cause = f"cannot read {subject}: {error.strerror}"
        raise SpecError(where, cause, "check the path and its permissions") from None
    if len(data) > limits.FILE_BYTES:
        cause = f"{subject} is larger than {limits.FILE_BYTES:,} bytes"
        raise SpecError(where, cause, "split it into smaller files")
    return data
