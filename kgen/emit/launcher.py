"""Renders `op.h` and `op_launch.cu`, through which C and C++ call an op, from its manifest."""

from collections.abc import Iterable, Mapping, Sequence
from math import prod
from typing import Any

from kgen import hostexpr, limits
from kgen.dtypes import cpp_type
from kgen.emit import host_c
from kgen.emit.launcher_api import arguments_of, notes_of
from kgen.emit.launcher_dispatch import list_kernels
from kgen.emit.names import Names, wrap
from kgen.emit.templating import render
from kgen.manifest import GROUP, Form, Layout, Manifest, Stage, Tensor, TypeRule

# What the templates call their own types and locals.
_RESERVED = """
host i64 Arguments Call tensor axis call args request stream operands work start kernel tail run t
widest loaded_bytes
"""
_TYPE_RULES = {"real": "kg::real_t", "promoted": "kg::promote_t"}
_PLAIN_VALUES = ("f64", "i64", "bool")


def render_launcher(manifest: Manifest, doc: str) -> dict[str, str]:
    """The text of both files, by name."""
    launcher = _Launcher(manifest)
    arguments = list(launcher.arguments.values())
    common: dict[str, Any] = {"name": manifest.name, "arguments": arguments}
    header = render("launcher/op.h.j2", doc=doc, notes=notes_of(manifest), **common)
    source = render("launcher/op_launch.cu.j2", **common, **launcher.context())
    return {f"{manifest.name}.h": _wrapped(header), f"{manifest.name}_launch.cu": _wrapped(source)}


def _wrapped(text: str) -> str:
    lines = text.split("\n")
    return "\n".join(line if "//" in line or line[:1] == "#" else wrap(line) for line in lines)


def _braces(items: Iterable[object]) -> str:
    return "{" + ", ".join(map(str, items)) + "}"


def _shape(layout: Layout) -> str:
    return _braces(-1 if size is None else size for size in layout.shape)


def _types(dtypes: Sequence[str]) -> str:
    return ", ".join(map(cpp_type, dtypes))


class _Launcher:
    def __init__(self, manifest: Manifest) -> None:
        self.manifest = manifest
        self.arguments = arguments_of(manifest)
        self.tensors = {tensor.name: tensor for tensor in manifest.tensors}
        self.ids = {name: f"tensor::{self.arguments[name].name}" for name in self.tensors}
        lets = (name for table in manifest.tables.values() for v in table for name in v.let)
        settings = (name for f in manifest.forms for stage in f.stages for name in stage.settings)
        self.names = Names([*_RESERVED.split(), *lets, *settings])
        self.types = {variable: self.names.claim(variable) for variable in manifest.dtypes}
        self.codes = {v: self.names.claim(f"dtype_{v}") for v in manifest.dtypes}
        self.tags = {v: self.names.claim(f"type_{v}") for v in manifest.dtypes}

        declared = [axis for t in manifest.tensors for dim in t.dims for axis in dim]
        sized = [axis for form in manifest.forms for axis, _ in form.sizes]
        axis_names = Names()
        self.axes = {a: axis_names.claim(a) for a in dict.fromkeys(declared + sized) if a != GROUP}

        self.values = {name: f"args.{argument.name}" for name, argument in self.arguments.items()}
        self.values |= {p.name: p.macro for p in manifest.constants if p.macro}
        self.lookups = {p.name: self.values[p.name] for p in manifest.scalars + manifest.constants}
        self.lookups |= {hostexpr.size_key(a): f"call.size({self.axis(a)})" for a in self.axes}
        for name, tensor in self.tensors.items():
            for index in range(-len(tensor.dims), len(tensor.dims)):
                self.lookups[hostexpr.dim_key(name, index)] = f"call.dim({self.ids[name]}, {index})"

        self.combinations = sum(
            prod(map(len, form.dtypes.values())) * len(form.stages) for form in manifest.forms
        )

    def context(self) -> dict[str, Any]:
        manifest, pinned = self.manifest, []
        if layout := manifest.layout:
            pinned = [(self.ids[n], _shape(layout), _braces(s)) for n, s in layout.strides.items()]
        return {
            "tensors": [self.tensor(tensor) for tensor in manifest.tensors],
            "axes": list(self.axes.values()),
            "variables": [self.variable(v, manifest.dtypes) for v in manifest.dtypes],
            "pinned": pinned,
            "forms": [self.form(form) for form in manifest.forms],
        }

    def axis(self, name: str) -> str:
        return "host::kGroup" if name == GROUP else f"axis::{self.axes[name]}"

    def type(self, dtype: str) -> str:
        return self.types.get(dtype) or cpp_type(dtype)

    def rule(self, rule: TypeRule) -> str:
        members = ", ".join(map(self.type, rule[1:]))
        return f"{_TYPE_RULES[rule[0]]}<{members}>" if rule[0] in _TYPE_RULES else members

    def number(self, text: str) -> str:
        return host_c.number(text, self.lookups)

    def tensor(self, tensor: Tensor) -> dict[str, Any]:
        axes = [
            self.axis(axis) if axis == dim[-1] else f"host::outer({self.axis(axis)})"
            for dim in tensor.dims
            for axis in dim
        ]
        dtype = self.codes.get(tensor.dtype) or f"KGEN_{tensor.dtype.upper()}"
        is_source = tensor.dtype in self.codes and self.sources(tensor.dtype)[0] is tensor
        return {
            "name": self.arguments[tensor.name].name,
            "role": tensor.role,
            "optional": tensor.optional,
            "axes": _braces(axes),
            "dtype": "" if is_source else dtype,
        }

    def sources(self, variable: str) -> list[Tensor]:
        """The tensors that can give a variable's dtype, required ones first."""
        tensors = (tensor for tensor in self.manifest.tensors if tensor.dtype == variable)
        return sorted(tensors, key=lambda tensor: tensor.optional)

    def variable(self, name: str, dtypes: Mapping[str, Sequence[str]]) -> dict[str, str]:
        tensors = self.sources(name)
        source = self.values.get(name, f"KGEN_{dtypes[name][0].upper()}")
        if tensors and tensors[0].optional:
            source = f"host::first_dtype({_braces(self.values[t.name] for t in tensors)}, {source})"
        elif tensors:
            source = f"{self.values[tensors[0].name]}->dtype"
        return {
            "name": self.types[name],
            "code": self.codes[name],
            "tag": self.tags[name],
            "types": _types(dtypes[name]),
            "source": source,
        }

    def form(self, form: Form) -> dict[str, Any]:
        parameters = self.manifest.scalars + self.manifest.constants
        typed = [
            (self.types[p.type], self.values[p.name]) for p in parameters if p.type in self.types
        ]
        inputs = (t.name for t in self.manifest.tensors if t.role == "input")
        loaded = [name for name in inputs if any(name in stage.loaded for stage in form.stages)]
        return {
            "function": self.names.claim("run_form"),
            "loaded": _braces(self.ids[name] for name in loaded),
            "test": self.form_test(form),
            "variables": [self.variable(name, form.dtypes) for name in self.manifest.dtypes],
            "template_arguments": f"<{', '.join(self.types.values())}>" if self.types else "",
            "typed": typed,
            "same_size": [
                f"sizeof({self.rule(a)}) == sizeof({self.rule(b)})" for a, b in form.same_size
            ],
            "sizes": [(self.axis(axis), self.number(text)) for axis, text in form.sizes],
            "conditions": [self.number(text) for text in form.conditions],
            "fits": [(self.rule(rule), self.number(text)) for text, rule in form.fits],
            "stages": [self.stage(stage) for stage in form.stages],
        }

    def form_test(self, form: Form) -> str:
        tests = [
            "!" * (tensor.name not in form.given) + self.values[tensor.name]
            for tensor in self.manifest.tensors
            if tensor.optional
        ]
        for p in (p for p in self.manifest.constants if p.name in form.constants):
            given, wanted = self.values[p.name], form.constants[p.name]
            if isinstance(wanted, str):
                test = f'host::is_word({given}, "{wanted}")'
                tests.append(f"(!{given} || {test})" if wanted == p.default else test)
            else:
                tests.append(f"(host::Number({given}) == {host_c.literal(wanted)}).holds()")
        for variable, dtypes in form.dtypes.items():
            if set(dtypes) != set(self.manifest.dtypes[variable]):
                tests.append(f"host::is_any_of<{_types(dtypes)}>({self.codes[variable]})")
        return " && ".join(tests)

    def stage(self, stage: Stage) -> dict[str, Any]:
        lead = self.tensors[stage.written[0]]
        split_off = sum(len(dim) - 1 for dim in lead.dims)
        most_rank = limits.RANK + split_off if GROUP in stage.axes else max(len(stage.axes), 2)
        if layout := stage.layout:
            most_rank = len(layout.shape)
            strides = _braces(_braces(layout.strides[name]) for name in stage.tensors)
            members = _braces([_shape(layout), strides])
            space = [f"host::Layout<{len(stage.tensors)}, {most_rank}>{members}"]
        else:
            space = [_braces(map(self.axis, stage.axes))]
            space += [_braces(map(self.axis, stage.positions))] * bool(stage.positions)
        elements = {name: self.type(self.tensors[name].dtype) for name in stage.tensors}
        table = self.manifest.tables[stage.table]
        return {
            "function": self.names.claim(f"launch_{stage.prefix}"),
            "counts": f"{len(stage.tensors)}, {len(stage.positions)}, {most_rank}",
            "operands": [
                (self.ids[name], name in stage.loaded, name in stage.written)
                for name in stage.tensors
            ],
            "space": space,
            "arguments": [
                *(f"call.data<{elements[name]}>({self.ids[name]})" for name in stage.tensors),
                *(self.value(text, type_name) for text, type_name in stage.values),
            ],
            "dispatch": list_kernels(
                stage, table, self.types, elements, most_rank, self.combinations
            ),
        }

    def value(self, text: str, type_name: str) -> str:
        if type_name in _PLAIN_VALUES and (key := hostexpr.lookup_key(hostexpr.parse(text))):
            return self.lookups[key]
        return f"{self.number(text)}.as<kg::scalar_t<{self.type(type_name)}>>()"
