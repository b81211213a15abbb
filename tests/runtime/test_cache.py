"""The compile cache builds once, and never returns anything but what was built."""

import errno
import subprocess
import sys
from pathlib import Path

import pytest

from kgen.runtime import cache

PAYLOAD = bytes(range(256)) * 8


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("KGEN_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def refuse_to_build():
    pytest.fail("the entry should have come from the cache")


@pytest.mark.parametrize("payload", [PAYLOAD, b""], ids=["bytes", "empty"])
def test_builds_once_and_leaves_only_the_entry(folder, payload):
    assert cache.fetch(["key"], lambda: payload) == payload
    assert cache.fetch(["key"], refuse_to_build) == payload
    assert len(list(folder.iterdir())) == 1


def test_different_keys_never_meet():
    for key in [], [""], ["", ""], ["ab", "c"], ["a", "bc"], ["abc"], ["a\0bc"], ["\udc80"]:
        payload = ascii(key).encode()
        assert cache.fetch(key, payload.__bytes__) == payload


def test_default_directory(monkeypatch):
    monkeypatch.setenv("KGEN_CACHE_DIR", "")
    assert cache.directory().is_absolute()
    assert cache.directory().name == "kgen"


DAMAGE = {
    "emptied": lambda stored: b"",
    "cut in the checksum": lambda stored: stored[:10],
    "cut by a byte": lambda stored: stored[:-1],
    "extended": lambda stored: stored + b"\0",
    "a bit flipped": lambda stored: stored[:99] + bytes([stored[99] ^ 1]) + stored[100:],
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_entry_is_rebuilt(folder, damage):
    cache.fetch(["key"], lambda: PAYLOAD)
    (entry,) = folder.iterdir()
    entry.write_bytes(DAMAGE[damage](entry.read_bytes()))
    assert cache.fetch(["key"], lambda: b"rebuilt") == b"rebuilt"
    assert cache.fetch(["key"], refuse_to_build) == b"rebuilt"


def test_entry_under_another_name_is_rebuilt(folder):
    cache.fetch(["one"], lambda: b"one")
    (one,) = folder.iterdir()
    cache.fetch(["two"], lambda: b"two")
    (two,) = set(folder.iterdir()) - {one}
    one.replace(two)
    assert cache.fetch(["two"], lambda: b"two") == b"two"


def test_failed_build_is_reported_and_leaves_nothing(folder):
    def build():
        raise FileNotFoundError("no compiler")

    with pytest.raises(FileNotFoundError, match="no compiler"):
        cache.fetch(["key"], build)
    assert list(folder.iterdir()) == []


def test_works_where_the_folder_cannot_be_made(folder):
    folder.write_text("a file")
    assert cache.fetch(["key"], lambda: b"first") == b"first"
    assert cache.fetch(["key"], lambda: b"second") == b"second"


def test_works_on_a_read_only_disk(monkeypatch):
    def refuse(*args, **kwargs):
        raise OSError(errno.EROFS, "Read-only file system")

    cache.fetch(["old"], lambda: PAYLOAD)
    with monkeypatch.context() as patch:  # permissions would not stop root
        patch.setattr("os.open", refuse)
        patch.setattr(Path, "write_bytes", refuse)
        assert cache.fetch(["old"], refuse_to_build) == PAYLOAD
        assert cache.fetch(["new"], lambda: b"new") == b"new"


def test_works_on_a_full_disk(folder, monkeypatch):
    def write_a_little(path, data):
        with path.open("wb") as file:
            file.write(data[:10])
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", write_a_little)
    assert cache.fetch(["key"], lambda: PAYLOAD) == PAYLOAD
    assert list(folder.iterdir()) == []


RACER = """
import sys, time
from kgen.runtime import cache

def build():
    print("built")
    time.sleep(0.3)
    return b"payload"

print("ready", flush=True)
sys.stdin.read()
print(cache.fetch(["key"], build).decode())
"""


def test_eight_processes_build_once(folder):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    racers = [subprocess.Popen([sys.executable, "-c", RACER], **pipes) for _ in range(8)]
    assert [racer.stdout.readline() for racer in racers] == ["ready\n"] * 8
    for racer in racers:
        racer.stdin.close()
    words = []
    for racer in racers:
        with racer:
            words += racer.stdout.read().split()
    assert sorted(words) == ["built"] + ["payload"] * 8
    assert len(list(folder.iterdir())) == 1


def test_a_builder_that_dies_holds_nobody_up():
    dying = "import os; from kgen.runtime import cache; cache.fetch(['key'], lambda: os._exit(3))"
    assert subprocess.run([sys.executable, "-c", dying]).returncode == 3
    assert cache.fetch(["key"], lambda: PAYLOAD) == PAYLOAD
