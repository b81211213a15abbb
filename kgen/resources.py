"""Where the templates and the catalogue are: inside the wheel, or beside a checkout's package."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
_ROOT = _PACKAGE / "data" if (_PACKAGE / "data").is_dir() else _PACKAGE.parent

TEMPLATES = _ROOT / "templates"
CATALOGUE = _ROOT / "specs"


@cache
def device_headers() -> Mapping[str, str]:
    """The headers that a generated `.cu` can include, by include path."""
    paths = sorted((TEMPLATES / "kg").glob("*.cuh"))
    return {f"kg/{path.name}": path.read_text("utf-8") for path in paths}
