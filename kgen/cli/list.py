"""`kgen list`: what ops there are."""

import json
import math
from collections.abc import Sequence
from typing import Any

import click

from kgen.cli import options
from kgen.dtypes import GROUPS
from kgen.errors import SpecError
from kgen.manifest import GROUP
from kgen.spec.library import Library
from kgen.spec.model import Parameter, Spec, Tensor

_SIGNATURE_WIDTH = 52  # a longer one pushes its own row's dtypes along, and no other's


@click.command("list")
@options.targets
@click.option("--json", "as_json", is_flag=True, help="Print all that is known, as JSON.")
@options.family
@options.dtype
def command(
    targets: tuple[str, ...], as_json: bool, family: tuple[str, ...], dtype: tuple[str, ...]
) -> None:
    """Show each op's name, family, signature and dtypes.

    Each SPEC is a file, a folder, or an op in the catalogue. The default is the catalogue.
    """
    library = Library()
    specs = options.select(library, targets or [options.CATALOGUE], family, dtype)
    specs.sort(key=lambda spec: (spec.family, spec.name))
    if as_json:
        records = [_record(spec, library) for spec in specs]
        click.echo(json.dumps(records, indent=2, allow_nan=False))
        return
    rows = [("NAME", "FAMILY", "SIGNATURE", "DTYPES")]
    rows += [(spec.name, spec.family or "-", signature(spec), _dtypes(spec)) for spec in specs]
    names, families, signatures = (max(len(row[column]) for row in rows) for column in range(3))
    widths = (names, families, min(signatures, _SIGNATURE_WIDTH), 0)
    click.echo("\n".join("  ".join(map(str.ljust, row, widths)) for row in rows))


def signature(spec: Spec) -> str:
    arguments = [_tensor(tensor) for tensor in spec.with_role("input", "update")]
    arguments += map(_parameter, spec.scalars + spec.constants)
    results = ", ".join(map(_tensor, spec.with_role("output")))
    return f"({', '.join(arguments)})" + (f" -> {results}" if results else "")


def _tensor(tensor: Tensor) -> str:
    dims = (dim[0] if len(dim) == 1 else f"({', '.join(dim)})" for dim in tensor.dims)
    declared = tensor.dtype + ("" if tensor.dims == ((GROUP,),) else f"[{', '.join(dims)}]")
    declared = f"list[{declared}]" if tensor.is_list else declared
    return f"{tensor.name}{'!' * (tensor.role == 'update')}: {declared}{'?' * tensor.optional}"


def _parameter(parameter: Parameter) -> str:
    if parameter.default is None:
        return f"{parameter.name}: {parameter.type}"
    return f"{parameter.name}={parameter.default}"


def _dtypes(spec: Spec) -> str:
    return "; ".join(f"{name}: {_shortest(types)}" for name, types in spec.dtypes.items()) or "-"


def _shortest(names: Sequence[str]) -> str:
    """`names`, with the largest group that they cover in place of its members."""
    covered = [group for group, members in GROUPS.items() if set(members) <= set(names)]
    if not covered:
        return " ".join(names)
    group = max(covered, key=lambda group: len(GROUPS[group]))
    return " ".join([group, *(name for name in names if name not in GROUPS[group])])


def _record(spec: Spec, library: Library) -> dict[str, Any]:
    return {
        "name": spec.name,
        "family": spec.family,
        "doc": spec.doc,
        "signature": signature(spec),
        "dtypes": spec.dtypes,
        "arity": spec.arity,
        "elementwise": _is_elementwise(spec, library),
        "inputs": [tensor.name for tensor in spec.with_role("input")],
        "updates": [tensor.name for tensor in spec.with_role("update")],
        "outputs": [tensor.name for tensor in spec.with_role("output")],
        "scalars": [_parameter_record(parameter) for parameter in spec.scalars],
        "constants": [_parameter_record(parameter) for parameter in spec.constants],
    }


def _parameter_record(parameter: Parameter) -> dict[str, Any]:
    default = parameter.default
    if isinstance(default, float) and not math.isfinite(default):
        default = str(default)  # JSON has no such numbers
    return {"name": parameter.name, "type": parameter.type, "default": default}


def _is_elementwise(spec: Spec, library: Library) -> bool:
    """Whether each result depends only on the inputs' elements at the same place."""
    from kgen.ir.forms import forms_of

    if not spec.arity or any(t.dims != ((GROUP,),) or t.is_list for t in spec.tensors):
        return False
    try:
        forms = forms_of(spec, library)
    except SpecError:
        return False
    return not any(node.op in ("reduce", "put") for form in forms for node in form.program.nodes)
