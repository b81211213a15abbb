"""Finds the dtype of each type variable in a call."""

from collections.abc import Mapping, Sequence

from kgen.dtypes import DTYPES, resolve
from kgen.manifest import Manifest
from kgen.runtime.arguments import Options
from kgen.runtime.arrays import Abstract
from kgen.signature import keyword_for


def solve_dtypes(
    manifest: Manifest, views: Mapping[str, Abstract], options: Options
) -> dict[str, str]:
    keyword = keyword_for("dtype", manifest)
    chosen: dict[str, str] = {}
    origins: dict[str, str] = {}

    def fix(variable: str, dtype: str, origin: str) -> None:
        allowed = manifest.dtypes.get(variable, (variable,))
        if variable in chosen and chosen[variable] != dtype:
            raise TypeError(
                f"{origin} is {dtype}, but {origins[variable]} is {chosen[variable]}; "
                f"both are declared {variable}, so they must be the same"
            )
        if dtype not in allowed:
            raise TypeError(f"{origin} is {dtype}, but must be {_either(allowed)}")
        if variable in manifest.dtypes and variable not in chosen:
            chosen[variable], origins[variable] = dtype, origin

    for tensor in manifest.tensors:
        if tensor.role != "output" and tensor.name in views:
            fix(tensor.dtype, views[tensor.name].dtype_name, f"'{tensor.name}'")
    passed = (t.name for t in manifest.tensors if t.role != "output" and t.name in views)
    inputs = [views[name].dtype_name for name in passed]
    # A variable that only absent inputs have makes no difference to the call.
    absent = {t.dtype for t in manifest.tensors if t.optional and t.name not in views}
    absent -= {t.dtype for t in manifest.tensors if t.role == "output" and not t.needs}
    absent -= {p.type for p in manifest.scalars + manifest.constants}

    if isinstance(options.dtype, str):
        free = [variable for variable in manifest.dtypes if variable not in chosen]
        needed = [v for v in free if v not in absent and len(manifest.dtypes[v]) > 1]
        made = {t.dtype for t in manifest.tensors if t.role == "output"}
        candidates = needed or free or [v for v in chosen if v in made] or list(manifest.dtypes)
        if len(candidates) != 1:
            example = ", ".join(f"{variable!r}: ..." for variable in candidates)
            raise TypeError(f"say which type variable is meant: {keyword}={{{example}}}")
        fix(candidates[0], options.dtype, f"{keyword}=")
    else:
        for variable, dtype in options.dtype or ():
            if variable not in manifest.dtypes:
                known = ", ".join(manifest.dtypes)
                raise TypeError(f"{keyword}= names '{variable}', but the variables are {known}")
            fix(variable, dtype, f"{keyword}[{variable!r}]")
    for tensor in manifest.tensors:
        if tensor.role == "output" and tensor.name in views:
            fix(tensor.dtype, views[tensor.name].dtype_name, f"the output '{tensor.name}'")

    for variable, allowed in manifest.dtypes.items():
        if variable in chosen:
            continue
        if len(allowed) == 1 or variable in absent:
            chosen[variable] = allowed[0]
        elif (counterpart := _counterpart(allowed, inputs)) in allowed:
            chosen[variable] = counterpart
        elif not inputs and "f32" in allowed:
            chosen[variable] = "f32"
        else:
            raise TypeError(f"no input fixes {variable}; pass {keyword}= as {_either(allowed)}")
    return {variable: chosen[variable] for variable in manifest.dtypes}


def _counterpart(allowed: Sequence[str], inputs: Sequence[str]) -> str:
    """Between real and complex, a result is as precise as the inputs."""
    if all(DTYPES[name].kind == "complex" for name in allowed):
        return resolve(("complex", *inputs), {})
    is_complex = any(DTYPES[name].kind == "complex" for name in inputs)
    return resolve(("real", *inputs), {}) if is_complex else ""


def _either(names: tuple[str, ...]) -> str:
    return " or ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
