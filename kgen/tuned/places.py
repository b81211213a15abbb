"""Where a spec's tuning file is: beside it, or else in the user's own folder."""

import os
from hashlib import sha256
from pathlib import Path

from kgen.spec.model import Spec
from kgen.spec.reader import is_in_catalogue

VARIABLE = "KGEN_TUNING_DIR"
SUFFIX = ".tuning"


def beside(spec: Spec) -> Path:
    return spec.path.with_name(spec.name + SUFFIX)


def personal(spec: Spec) -> Path:
    """For an op of the catalogue, or one whose folder cannot be written."""
    if chosen := os.environ.get(VARIABLE):
        folder = Path(os.path.expanduser(chosen))
    else:
        import platformdirs

        folder = platformdirs.user_data_path("kgen") / "tuning"
    if is_in_catalogue(spec.path):
        return folder / (spec.name + SUFFIX)
    home = sha256(os.fsencode(os.path.realpath(spec.path.parent))).hexdigest()[:12]
    return folder / f"{spec.name}-{home}{SUFFIX}"


def to_write(spec: Spec) -> Path:
    is_writable = os.access(spec.path.parent, os.W_OK | os.X_OK)
    return beside(spec) if is_writable and not is_in_catalogue(spec.path) else personal(spec)


def to_read(spec: Spec, for_build: bool = False) -> list[Path]:
    """Those that exist, in the order of preference.

    A build gives the same bytes on any machine, so it reads the user's folder only if it is named.
    """
    paths = [beside(spec)]
    if os.environ.get(VARIABLE) or not for_build:
        paths.insert(to_write(spec) == paths[0], personal(spec))
    return [path for path in paths if os.path.lexists(path)]
