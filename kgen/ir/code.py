"""Brings the author's own C into a program, as nodes that kgen does not look inside."""

from collections.abc import Sequence
from dataclasses import replace

from kgen.ir.builder import Builder
from kgen.ir.lower import Lowering
from kgen.ir.program import Code, CodeParameter
from kgen.ir.scope import Absent, Scope, Word
from kgen.spec.model import Function

REAL = "Real"  # the type variable under which the author's C sees floating arithmetic
_SCALAR_TYPES = {"float": REAL, "int": "i64", "bool": "bool"}


def apply_function(build: Builder, owner: str, function: Function, args: Sequence[int]) -> int:
    """Arguments and result share the type in which the arguments would be added."""
    build.need_real(args, f"the C function '{function.name}'")
    common = build.common(args) if args else build.default_real
    if common.weak:
        common = build.default_real if build.domain.kind(common) == "float" else common
    common = replace(common, weak=False)
    parameters = tuple(CodeParameter(name, "value", REAL) for name in function.args)
    types = ((REAL, common),)
    c = function.c
    code = Code(function.name, True, c.text, parameters, types, function.reference, owner, c.where)
    return build.add("code", build.unify(args, common), common, code)


def apply_body(lowering: Lowering, scope: Scope) -> None:
    """A `cuda` body, or a template that does all the work itself."""
    build, spec = lowering.builder, scope.spec
    types = {name: replace(found, weak=False) for name, found in scope.types.items()}
    types.setdefault(REAL, build.default_real)
    parameters, args = [], []

    def pass_value(name: str, type_name: str) -> None:
        value = scope.values[name]
        assert isinstance(value, int)
        target = types.get(type_name) or scope.declared_type(type_name, spec.where)
        args.append(build.convert(value, target))

    for tensor in spec.tensors:
        absent = isinstance(scope.values.get(tensor.name), Absent)
        if absent and tensor.dtype in spec.dtypes:
            types.setdefault(tensor.dtype, build.default_real)
        parameters.append(
            CodeParameter(tensor.name, "absent" if absent else tensor.role, tensor.dtype)
        )
        if tensor.role != "output" and not absent:
            pass_value(tensor.name, tensor.dtype)
    for scalar in spec.scalars + spec.constants:
        if not isinstance(scope.values[scalar.name], Word):
            type_name = _SCALAR_TYPES.get(scalar.type, scalar.type)
            parameters.append(CodeParameter(scalar.name, "value", type_name))
            pass_value(scalar.name, type_name)

    text, where = (spec.cuda.text, spec.cuda.where) if spec.cuda else ("", spec.where)
    signature = tuple(parameters), tuple(types.items())
    code = Code(spec.name, False, text, *signature, spec.reference, spec.name, where)
    call = build.add("code", args, build.default_real, code)
    for tensor in spec.with_role("update", "output"):
        declared = types.get(tensor.dtype) or scope.declared_type(tensor.dtype, tensor.where)
        result = build.add("result", [call], declared, tensor.name)
        lowering.assign(scope, [(tensor.name, tensor.where)], result)
