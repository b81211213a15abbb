"""A family of workloads is one module here, with a tuple `WORKLOADS`."""

from importlib import import_module
from pkgutil import iter_modules

from benchmarks.workload import Workload


def families() -> dict[str, tuple[Workload, ...]]:
    names = [module.name for module in iter_modules(__path__)]
    return {name: import_module(f"{__name__}.{name}").WORKLOADS for name in names}
