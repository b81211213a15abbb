"""Imports run one way, lazy ones included."""

import ast
import subprocess
import sys
from pathlib import Path

import kgen

PACKAGE = Path(kgen.__file__).parent
BASE = {"dtypes", "errors", "hostexpr", "limits", "manifest", "resources", "signature", "version"}
COMPILER = {"spec", "ir", "schedule", "emit"}
LIBRARY = BASE | COMPILER | {"runtime", "binding", "tuned", "api", "__init__"}
MAY_IMPORT = {
    **dict.fromkeys(BASE, BASE),
    "spec": BASE,
    "ir": BASE | {"spec"},
    "schedule": BASE | {"spec", "ir"},
    "emit": BASE | {"spec", "ir", "schedule"},
    "runtime": BASE,
    "binding": BASE | {"runtime"},
    "tuned": BASE | COMPILER | {"runtime"},
    "api": BASE | COMPILER | {"runtime", "binding", "tuned"},
    "__init__": LIBRARY,
    "verify": LIBRARY,
    "bench": LIBRARY | {"verify"},
    "tuner": LIBRARY | {"verify", "bench"},
    "cli": LIBRARY | {"verify", "bench", "tuner"},
    "__main__": {"cli"},
}


def parts_imported_by(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), f"{path} has a relative import"
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                package, part, *_ = [*(prefix + alias.name).split("."), "__init__"]
                if package == "kgen":
                    yield part if part in MAY_IMPORT else "__init__"


def test_each_part_imports_only_those_before_it():
    backwards = []
    for path in PACKAGE.rglob("*.py"):
        part = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        others = set(parts_imported_by(path)) - MAY_IMPORT[part] - {part}
        backwards += [f"{path.relative_to(PACKAGE)} imports {other}" for other in others]
    assert backwards == []


def test_a_build_loads_no_back_end_or_array_library(tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "kgen", "build", "elu", "-o", tmp_path]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in report.splitlines()}
    assert "jinja2" in loaded
    assert not loaded & {"numpy", "torch", "pycuda", "rich", "kgen.runtime.backends.nvrtc"}
