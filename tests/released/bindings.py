import runpy
import shutil

from kgen.resources import TEMPLATES


def importer(folder, backend, monkeypatch, tmp_path):
    """Gives a frozen binding's globals. "mixed" is the cpu back end, with today's headers."""
    if backend == "mixed":  # building any op into a folder replaces the headers of all
        folder, backend = shutil.copytree(folder, tmp_path / "generated"), "cpu"
        shutil.copytree(TEMPLATES / "kg", folder / "kg", dirs_exist_ok=True)
    monkeypatch.setenv("KGEN_BACKEND", backend)
    return lambda name: runpy.run_path(str(folder / f"{name}.py"))
