"""`kgen new`: a spec to start from."""

import json
import shlex
from pathlib import Path

import click

from kgen.cli import options
from kgen.errors import KgenError, Location, SpecError
from kgen.spec.names import check_identifier, name_from_stem

_SUFFIXES = (".yaml", ".yml")
_YAML_WORDS = ("null", "true", "false", "inf", "nan")


@click.command("new")
@click.argument("name")
def command(name: str) -> None:
    """Write a starter spec to specs/NAME.yaml.

    If NAME has a folder or ends in .yaml, it is the file's path.
    """
    from kgen.emit.templating import render

    path = _path_for(name)
    stem = path.name.rpartition(".")[0]
    try:
        op = check_identifier(name_from_stem(stem), "an op", Location(str(path)))
    except SpecError as error:
        raise KgenError(f"{error.cause}; {error.fix}") from None
    text = render("starter/spec.yaml.j2", name=json.dumps(op) if op.lower() in _YAML_WORDS else op)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise KgenError(f"cannot make the folder '{path.parent}': {error.strerror}") from None
    try:
        with path.open("xb") as file:
            file.write(text.encode())
    except FileExistsError:
        raise KgenError(f"'{path}' already exists; choose another name") from None
    quoted = shlex.quote(str(path))
    click.echo(f"Wrote {path}. Edit it, then:\n  kgen build {quoted}\n  kgen test {quoted}")


def _path_for(name: str) -> Path:
    if name.lower().endswith(_SUFFIXES):
        return Path(name)
    return Path("" if "/" in name else options.DEFAULT_FOLDER, name + _SUFFIXES[0])
