"""All that a generated `op.py` imports. Users keep those files, so every format stays readable."""

import ast
import os
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NoReturn, TypeAlias

from kgen.errors import KgenError
from kgen.manifest import (
    FORMAT,
    Choice,
    Form,
    Group,
    Join,
    Layout,
    Line,
    Listed,
    Manifest,
    Method,
    Parameter,
    Port,
    Preferred,
    Range,
    Run,
    Stage,
    Tensor,
    TensorMap,
    Tuned,
    Value,
    Variant,
    View,
    Workspace,
)
from kgen.resources import device_headers
from kgen.runtime.backends.base import Backend, Source
from kgen.runtime.op import Op
from kgen.runtime.pairs import Pair, Request
from kgen.signature import BACKWARD, gradient_names
from kgen.version import __version__

__all__ = ["Array", "Arrays", "DType", "Integers", "load", "read"]

Array: TypeAlias = Any  # NumPy, torch, CuPy, PyCUDA, or anything with DLPack
Arrays: TypeAlias = list[Array] | tuple[Array, ...]
Integers: TypeAlias = Sequence[int]
DType: TypeAlias = Any  # a name such as "bf16", or a NumPy or torch dtype

_LITERAL = "_MANIFEST"


def load(
    path: str | os.PathLike[str],
    data: Mapping[str, Any],
    backend: Backend | None = None,
    has_backward: bool = False,
) -> Op:
    """The op that `data` describes, whose kernels are in the `.cu` file beside `path`."""
    path = Path(path)
    manifest = _decode(path, data)

    def refuse(constants: Mapping[str, Value]) -> NoReturn:
        shaping = {name for form in manifest.forms for name in form.constants}
        wanted = {name: value for name, value in constants.items() if name in shaping}
        call = ", ".join(f"{name}={value!r}" for name, value in wanted.items())
        key = ", ".join(f"{name}: [{value}]" for name, value in wanted.items())
        raise ValueError(
            f"{path.name} was not built for {call}; add 'build: {{{key}}}' to its spec and run "
            "'kgen build' on it again, or call it through kgen.load"
        )

    @cache
    def backward() -> Op:
        return read(path.with_stem(path.stem + BACKWARD), backend)

    def differentiate(op: Op, request: Request) -> Pair:
        return _pair(op, backward(), request)

    source = _source(path.with_suffix(".cu"))
    return Op(
        manifest,
        source,
        refuse,
        backend=backend,
        differentiate=differentiate if has_backward else None,
    )


def _pair(op: Op, backward: Op, request: Request) -> Pair:
    manifest, own = op.manifest, {tensor.name for tensor in backward.manifest.tensors}
    seeds, gradients = (
        {name: gradient for name, gradient in names.items() if gradient in own}
        for names in gradient_names(manifest)
    )
    lacking = [f"'{name}'" for name in request.wanted if name not in gradients]
    lacking += [t for v, t in request.dtypes.items() if t not in backward.manifest.dtypes[v]]
    if lacking:
        cause = f"{backward.__name__} was not built for {lacking[0]}"
        raise ValueError(f"{cause}; call the op through kgen.load, or under torch.no_grad()")
    return Pair(op, lambda _: backward, seeds, gradients, read=own)


def read(path: str | os.PathLike[str], backend: Backend | None = None) -> Op:
    """The op of a generated binding, without running that file."""
    path = Path(path)
    try:
        for statement in ast.parse(_text(path)).body:
            match statement:
                case ast.Assign(targets=[ast.Name(id=name)], value=value) if name == _LITERAL:
                    data = ast.literal_eval(_SpecialFloats().visit(value))
                    break
        else:
            raise ValueError(f"it has no {_LITERAL}")
    except (SyntaxError, TypeError, ValueError, RecursionError) as error:
        raise _damaged(path, error) from None
    return load(path, data, backend)


class _SpecialFloats(ast.NodeTransformer):
    def visit_Call(self, node: ast.Call) -> ast.expr:
        match node:
            case ast.Call(func=ast.Name(id="float"), args=[ast.Constant(value=str(text))]):
                return ast.Constant(float(text))
        return node


def _damaged(path: Path, cause: object) -> KgenError:
    return KgenError(
        f"{path} is not a binding that kgen can read ({cause}); run 'kgen build' again"
    )


def _text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except (OSError, UnicodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
        raise KgenError(f"cannot read {path}: {cause}; 'kgen build' writes it") from None


def _source(path: Path) -> Source:
    beside = {f"kg/{file.name}": _text(file) for file in sorted(path.parent.glob("kg/*.cuh"))}
    return Source(path.name, _text(path), beside or device_headers(), {})


def _decode(path: Path, data: Mapping[str, Any]) -> Manifest:
    try:
        fields = _frozen(data)
        if (found := fields.pop("format")) > FORMAT:
            raise KgenError(
                f"{path} has format {found}, but kgen {__version__} reads formats up to {FORMAT}; "
                "upgrade kgen, or run 'kgen build' again with this release"
            )
        for key, kind in (("tensors", Tensor), ("scalars", Parameter), ("constants", Parameter)):
            fields[key] = tuple(kind(**item) for item in fields.get(key, ()))
        fields["forms"] = tuple(map(_form, fields["forms"]))
        fields["tables"] = {
            name: tuple(Variant(**row) for row in rows) for name, rows in fields["tables"].items()
        }
        tables = fields.get("methods", {})
        fields["methods"] = {
            name: tuple(_method(row, tables) for row in rows) for name, rows in tables.items()
        }
        fields["tuned"] = tuple(
            Tuned(**own | {"choices": tuple(Choice(**item) for item in own["choices"])})
            for own in fields.get("tuned", ())
        )
        return Manifest(**_with_layout(fields))
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise _damaged(path, f"{type(error).__name__}: {error}") from None


def _form(fields: dict[str, Any]) -> Form:
    fields["lists"] = {name: Join(**join) for name, join in fields.get("lists", {}).items()}
    if "preferred" in fields:
        fields["preferred"] = Preferred(**_with_stages(fields["preferred"]))
    return Form(**_with_stages(fields))


def _with_stages(fields: dict[str, Any]) -> dict[str, Any]:
    return fields | {
        "stages": tuple(map(_stage, fields["stages"])),
        "workspaces": tuple(Workspace(**item) for item in fields.get("workspaces", ())),
    }


def _stage(fields: dict[str, Any]) -> Stage:
    fields["views"] = {name: _view(view) for name, view in fields.get("views", {}).items()}
    fields["ranges"] = tuple(Range(**item) for item in fields.get("ranges", ()))
    fields["groups"] = tuple(Group(**item) for item in fields.get("groups", ()))
    fields["ports"] = tuple(Port(**item) for item in fields.get("ports", ()))
    return Stage(**_with_layout(fields))


def _method(given: Mapping[str, Any], tables: Mapping[str, Any]) -> Method:
    fields = dict(given)
    if "like" in fields:
        name, place = fields.pop("like")
        first = tables[name][place]
        fields = {**first, **fields, "let": {**first["let"], **fields["let"]}}
    fields["runs"] = tuple(map(_run, fields["runs"]))
    fields["listed"] = tuple(Listed(**item) for item in fields.get("listed", ()))
    return Method(**fields)


def _run(fields: dict[str, Any]) -> Run:
    return Run(**{**fields, "maps": tuple(TensorMap(**item) for item in fields.get("maps", ()))})


def _view(fields: dict[str, Any]) -> View:
    fields["mapped"] = {axis: Line(**line) for axis, line in fields.get("mapped", {}).items()}
    return View(**fields)


def _with_layout(fields: dict[str, Any]) -> dict[str, Any]:
    return fields | {"layout": Layout(**fields["layout"])} if "layout" in fields else fields


def _frozen(data: Any) -> Any:
    if isinstance(data, Mapping):
        return {key: _frozen(value) for key, value in data.items()}
    return tuple(map(_frozen, data)) if isinstance(data, list) else data
