"""Reads a YAML file into specs. Formulas are parsed here, and given their meaning in `kgen.ir`."""

import os
import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from kgen import limits, resources
from kgen.dtypes import GROUPS
from kgen.errors import Location, SpecError
from kgen.spec.bodies import check_one_body, read_functions, read_graph, read_template
from kgen.spec.code import read_expression, read_python, read_statements, read_text
from kgen.spec.documents import read_documents
from kgen.spec.layout import read_layout, read_schedule
from kgen.spec.model import Role, Spec, Tensor, TestPlan
from kgen.spec.names import Namespace, check_identifier, name_from_stem, read_identifier
from kgen.spec.nodes import Fields, Node
from kgen.spec.parameters import read_build, read_parameters
from kgen.spec.source import read_source
from kgen.spec.tensors import DEFAULT_VARIABLE, read_dtypes, read_tensor
from kgen.spec.testplan import read_test_plan

KEYS = (
    *("name", "doc", "family", "dtypes", "inputs", "updates", "outputs", "scalars", "constants"),
    *("axes", "require", "compute", "graph", "cuda", "template", "functions", "reference"),
    *("test", "build", "layout", "schedule"),
)

_ROLES: tuple[Role, ...] = ("input", "update", "output")
_FAMILY = re.compile(rf"\w[\w-]{{0,{limits.NAME_LENGTH - 1}}}", re.ASCII)
_START = "a spec has 'inputs:', 'outputs:' and 'compute:'; 'kgen new NAME' writes one to start from"


def read_file(path: Path) -> tuple[Spec, ...]:
    """Every spec in the file, in order. Whatever is wrong with the file raises `SpecError`."""
    specs = tuple(_read_spec(root, path) for root in read_documents(read_source(path)))
    if not specs:
        raise SpecError(Location(str(path)), "this file holds no spec", _START)
    check_distinct_names(specs)
    return specs


def check_distinct_names(specs: Collection[Spec]) -> None:
    """Specs become files named after them, and many file systems ignore case."""
    seen: dict[str, Spec] = {}
    for spec in specs:
        first = seen.setdefault(spec.name.lower(), spec)
        if first is spec:
            continue
        cause = f"there is already a spec named '{first.name}', at {first.where}"
        if first.name != spec.name:
            cause += f", and '{spec.name}' differs from it only by case"
        raise SpecError(spec.where, cause, "give each spec its own 'name'")


def is_in_catalogue(path: Path) -> bool:
    return Path(os.path.realpath(path.parent)).parent == Path(os.path.realpath(resources.CATALOGUE))


def _read_spec(root: Node, path: Path) -> Spec:
    if root.kind != "mapping":
        raise root.mismatch("a spec", _START)
    fields = root.fields("a spec", KEYS, "name: my_op")
    name = _read_name(fields, path)
    names = Namespace()
    dtypes = read_dtypes(fields["dtypes"], names)
    variables = {DEFAULT_VARIABLE, *dtypes}
    tensors = _read_tensors(fields, variables, names)
    scalars = read_parameters(fields["scalars"], variables, names, constant=False)
    constants = read_parameters(fields["constants"], variables, names, constant=True)
    axes = {
        names.declare_key(key, "an axis", repeatable=True): read_expression(value)
        for key, value in fields["axes"].entries("half: 2")
    }
    uses = [(tensor.dtype, tensor.where) for tensor in tensors]
    uses += [(parameter.type, parameter.where) for parameter in scalars + constants]
    default_use = next((where for dtype, where in uses if dtype == DEFAULT_VARIABLE), None)
    if default_use and DEFAULT_VARIABLE not in dtypes:
        names.declare(DEFAULT_VARIABLE, "a type variable", default_use)
        dtypes = {DEFAULT_VARIABLE: GROUPS["floats"], **dtypes}
    check_one_body(fields)

    spec = Spec(
        name=name,
        doc=_read_doc(fields["doc"]),
        family=_read_family(fields["family"], path),
        path=path,
        where=fields["name"].where,
        dtypes=dtypes,
        tensors=tensors,
        scalars=scalars,
        constants=constants,
        axes=axes,
        require=tuple(map(read_expression, fields["require"].one_or_more())),
        compute=read_statements(fields["compute"]) if "compute" in fields else None,
        graph=read_graph(fields["graph"]) if "graph" in fields else None,
        cuda=read_text(fields["cuda"], "C code", "put it in quotes") if "cuda" in fields else None,
        template=read_template(fields["template"], path.parent) if "template" in fields else None,
        functions=read_functions(fields["functions"]),
        reference=None if fields["reference"].is_null else read_python(fields["reference"]),
        test=TestPlan(),
        build=read_build(fields["build"], constants),
        layout=(
            None
            if fields["layout"].is_null
            else read_layout(fields.key("layout"), fields["layout"], tensors)
        ),
        schedule=read_schedule(fields["schedule"]),
    )
    return replace(spec, test=read_test_plan(fields["test"], spec))


def _read_name(fields: Fields, path: Path) -> str:
    if "name" in fields:
        return read_identifier(fields["name"], "an op")
    try:
        return check_identifier(name_from_stem(path.stem), "an op", fields.node.where)
    except SpecError as error:
        cause = f"this spec takes its name from the file, and {error.cause}"
        raise SpecError(error.where, cause, "add a line such as 'name: my_op'") from None


def _read_doc(node: Node) -> str:
    if node.is_null or (node.kind == "scalar" and not node.text.strip()):
        return ""
    return read_text(node, "a description", "put it in quotes").text.strip()


def _read_family(node: Node, path: Path) -> str:
    if node.is_null:
        return Path(os.path.realpath(path.parent)).name if is_in_catalogue(path) else ""
    fix = "write one word of ASCII letters, digits, '_' and '-'"
    if not _FAMILY.fullmatch(node.string("a family's name", fix)):
        raise node.mismatch("a family's name", fix)
    return node.text


def _read_tensors(
    fields: Fields, variables: Collection[str], names: Namespace
) -> tuple[Tensor, ...]:
    tensors: list[Tensor] = []
    for role in _ROLES:
        for key, value in fields[f"{role}s"].entries("y: T" if role == "output" else "x: T"):
            if len(tensors) == limits.TENSORS:
                cause = f"a spec has at most {limits.TENSORS} tensors"
                raise key.error(cause, "split the op, or pass them as one list[T]")
            tensors.append(read_tensor(key, value, role, variables, names))
    if all(tensor.role == "input" for tensor in tensors):
        place = fields.key("outputs") if "outputs" in fields else fields.node
        fix = "declare a tensor such as 'y: T' under 'outputs' or 'updates'"
        raise place.error("this spec writes nothing", fix)
    return tuple(tensors)
