"""Puts a spec's formulas and kernels into one `.cu` text, and describes them in a manifest."""

import shlex
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from kgen import manifest
from kgen.dtypes import DTYPES
from kgen.emit.algorithms import Algorithms
from kgen.emit.formula import Formula, render_constants, render_formula, setup_is_costly
from kgen.emit.indexed_kernel import IndexedKernel
from kgen.emit.kernels import TEMPLATE_PARAMETERS, VALUE_TYPES, Kernels
from kgen.emit.names import Names
from kgen.emit.pieces_kernel import PiecesKernel
from kgen.emit.row_formula import render_row_formula
from kgen.emit.row_kernel import RowKernel
from kgen.emit.slice_formula import render_slice_formula
from kgen.emit.templating import render
from kgen.ir.forms import Form, forms_of
from kgen.ir.types import Type
from kgen.schedule import indexed, rows
from kgen.schedule import pieces as listed
from kgen.schedule.pointwise import schedule_of
from kgen.schedule.schedule import Schedule
from kgen.schedule.stage import AlgorithmStage, Stage
from kgen.schedule.stages import Plan, plan_stages
from kgen.schedule.template import with_every_argument
from kgen.spec.library import Library
from kgen.spec.model import GraphNode, Parameter, Spec, Value
from kgen.spec.reader import is_in_catalogue

_KERNELS = (
    "dense",
    "strided",
    "tiled",
    "pinned",
    "indexed",
    "by_rows",
    "by_clusters",
    "pieces",
    "kernel",
)
_BANNER_LINES = 40


@dataclass(frozen=True)
class Unit:
    manifest: manifest.Manifest
    cuda: str


@dataclass(frozen=True, eq=False)
class _Piece:
    """One stage of one form."""

    form: Form
    stage: Stage
    schedule: Schedule
    label: tuple[str, ...]  # the words that tell it from the spec's other pieces

    @property
    def words(self) -> dict[str, str]:
        return {name: word for name, word in self.form.constants.items() if isinstance(word, str)}

    @property
    def signature(self) -> Hashable:
        """Pieces that agree in this can share their kernels."""
        s = self.stage
        names = (*(tensor.name for tensor in s.tensors), *(scalar.name for scalar in s.scalars))
        roles = s.loaded, s.written, s.lead, tuple(tensor.is_list for tensor in s.tensors)
        reach = s.loops, len(s.checks), tuple((t.type, t.view.indexed) for t in s.tensors)
        row = s.row, s.per_row, s.ranked, s.summed
        return names, roles, reach, row, s.sizes, s.positions, self.schedule.table_name


def render_unit(spec: Spec, library: Library, constants: Mapping[str, Value] | None = None) -> Unit:
    """With these values of the constants; by default, with those that a build emits."""
    forms = forms_of(spec, library, constants)
    plans = [_plan_of(spec, form) for form in forms]
    labelled = list(_labelled(spec, forms, plans))
    pieces = [
        _piece(spec, f, stage, label) for f, stage, label in labelled if isinstance(stage, Stage)
    ]
    names = Names(TEMPLATE_PARAMETERS.split())
    types = {variable: names.claim(variable) for variable in spec.dtypes}
    numeric = render_constants(spec, names)

    groups: dict[Hashable, list[_Piece]] = {}
    for piece in pieces:
        seen_by_template = tuple(piece.words.items()) if spec.template else ()
        groups.setdefault((piece.signature, seen_by_template), []).append(piece)
    prefixes = [_claim_prefix(spec, group, len(groups) > 1, names) for group in groups.values()]
    formula_names = {p: names.claim("_".join([spec.name, *p.label, "formula"])) for p in pieces}
    formulas = [_printer(p.stage)(spec, p.stage, formula_names[p], names, types) for p in pieces]
    functions = {name: text for formula in formulas for name, text in formula.functions.items()}
    parts = [formula.definition for formula in formulas]

    stages: dict[Stage | AlgorithmStage, manifest.Stage] = {}
    placeholders = [f"{{{variable}}}" for variable in types]
    for prefix, group in zip(prefixes, groups.values(), strict=True):
        first, shared = group[0], len(group) > 1
        own = None if shared else _instance(formula_names[first], list(types.values()))
        kind = PiecesKernel if first.stage.joined else Kernels
        if first.stage.is_indexed:
            kind = RowKernel if first.stage.row else IndexedKernel
            own = own and formula_names[first]
        kernels = kind(spec, first.stage, first.schedule, prefix, own, types, names)
        texts = kernels.render({**numeric.macros, **first.words})
        if spec.template and len(groups) > 1:
            texts = [render("kernels/copy.cu.j2", prefix=prefix, text=text) for text in texts]
        parts += texts
        for piece in group:
            given = [] if piece.stage.is_indexed else placeholders
            formula = [_instance(formula_names[piece], given)] if shared else []
            stages[piece.stage] = _describe_stage(
                piece, prefix, ", ".join([*formula, *placeholders])
            )
    algorithms = Algorithms(spec, names, types)
    for _, stage, label in labelled:
        if isinstance(stage, AlgorithmStage):
            stages[stage] = algorithms.add(stage, label)
    functions |= algorithms.functions
    parts = [
        numeric.text,
        *functions.values(),
        *parts,
        *algorithms.definitions,
        *algorithms.kernels,
    ]

    layout = spec.layout
    described = manifest.Manifest(
        name=spec.name,
        dtypes=dict(spec.dtypes),
        tensors=tuple(
            manifest.Tensor(t.name, t.role, t.dtype, t.dims, t.optional, t.is_list, t.needs)
            for t in spec.tensors
        ),
        forms=tuple(
            _describe_form(form, plan, stages) for form, plan in zip(forms, plans, strict=True)
        ),
        tables={piece.schedule.table_name: piece.schedule.table for piece in pieces},
        scalars=_describe_parameters(spec.scalars, {}),
        constants=_describe_parameters(spec.constants, numeric.macros),
        layout=None if layout is None else manifest.Layout(layout.shape, dict(layout.strides)),
        methods=algorithms.methods,
    )
    cuda = render(
        "kernels/unit.cu.j2",
        title=f"{spec.name}: {spec.doc}" if spec.doc else spec.name,
        body=_body_text(spec),
        command=_command(spec),
        has_own_c=bool(functions or spec.template),
        headers=dict.fromkeys([*_headers([piece.stage for piece in pieces]), *algorithms.headers]),
        parts=[part for part in parts if part],
    )
    return Unit(described, cuda)


def _plan_of(spec: Spec, form: Form) -> Plan:
    tensors = tuple(t for t in spec.tensors if not t.needs or t.name in form.given)
    own = spec if len(tensors) == len(spec.tensors) else replace(spec, tensors=tensors)
    plan = plan_stages(own, form.program)
    if spec.template is not None and isinstance(stage := plan.stages[0], Stage):
        return replace(plan, stages=(with_every_argument(spec, stage, form.given),))
    return plan


def _printer(stage: Stage) -> Callable[..., Formula]:
    if stage.row:
        return render_row_formula
    return render_slice_formula if stage.is_indexed else render_formula


def _headers(stages: Sequence[Stage]) -> Iterator[str]:
    if stages:
        yield "movement.cuh" if any(stage.is_indexed for stage in stages) else "pointwise.cuh"
    needs = {
        "pieces.cuh": any(stage.joined for stage in stages),
        "rows.cuh": any(stage.row for stage in stages),
        "row_scans.cuh": any(s.program.nodes[i].op == "scan" for s in stages for i in s.order),
        "row_columns.cuh": any(stage.summed for stage in stages),
        "row_ranks.cuh": any(stage.ranked for stage in stages),
    }
    yield from (header for header, is_needed in needs.items() if is_needed)


def _labelled(
    spec: Spec, forms: Sequence[Form], plans: Sequence[Plan]
) -> Iterator[tuple[Form, Stage | AlgorithmStage, tuple[str, ...]]]:
    for form, plan in zip(forms, plans, strict=True):
        label = _label(spec, form, forms)
        for stage in plan.stages:
            yield form, stage, label + stage.written[:1] * (len(plan.stages) > 1)
        for stage in plan.preferred.stages if plan.preferred else ():
            yield form, stage, (*label, "fused", stage.written[0])


def _piece(spec: Spec, form: Form, stage: Stage, label: tuple[str, ...]) -> _Piece:
    if stage.row:
        schedule = rows.schedule_of(spec, stage)
    elif stage.is_indexed:
        schedule = indexed.schedule_of(spec, stage, form.sizes.steps)
    elif stage.joined:
        schedule = listed.schedule_of(spec, stage)
    else:
        schedule = schedule_of(spec, stage, setup_is_costly(stage))
    return _Piece(form, stage, schedule, label)


def _label(spec: Spec, form: Form, forms: Sequence[Form]) -> tuple[str, ...]:
    words = [
        str(value)
        for name, value in form.constants.items()
        if any(other.constants.get(name) != value for other in forms)
    ]
    if given := [tensor.name for tensor in spec.with_role("input") if tensor.name in form.given]:
        words.append("_".join(["with", *given]))
    for variable, dtypes in form.program.domain.variables.items():
        if dtypes != spec.dtypes[variable]:
            words.append(_dtypes_word(dtypes, spec.dtypes[variable]))
    return tuple(words)


def _dtypes_word(part: Sequence[str], whole: Sequence[str]) -> str:
    kinds = Counter(DTYPES[name].kind for name in part)
    if len(part) == 1 and sum(DTYPES[name].kind in kinds for name in whole) > 1:
        return part[0]
    return "_or_".join(kinds)


def _claim_prefix(spec: Spec, group: Sequence[_Piece], several: bool, names: Names) -> str:
    common = [word for word in group[0].label if several and all(word in p.label for p in group)]
    return names.claim_prefix("_".join([spec.name, *common]), _KERNELS)


def _instance(template: str, arguments: Sequence[str]) -> str:
    return f"{template}<{', '.join(arguments)}>" if arguments else template


def _describe_stage(piece: _Piece, prefix: str, arguments: str) -> manifest.Stage:
    stage = piece.stage
    scalars = [(p.name, VALUE_TYPES.get(p.type, p.type)) for p in stage.scalars]
    return manifest.Stage(
        prefix=prefix,
        arguments=arguments,
        axes=stage.axes,
        tensors=tuple(tensor.name for tensor in stage.tensors),
        loaded=stage.loaded,
        written=stage.written,
        table=piece.schedule.table_name,
        settings=piece.schedule.settings,
        values=(*scalars, *((f"size({axis})", "i64") for axis in stage.sizes)),
        positions=stage.positions,
        layout=piece.schedule.layout,
        views={t.name: t.view for t in stage.tensors if t.view != manifest.View(t.name)},
        leader=stage.lead if stage.lead != stage.written[0] else "",
        ranges=stage.ranges,
        checks=stage.checks,
        magnitudes=stage.magnitudes,
        loops=stage.loops,
        extents=piece.schedule.extents,
        joined=stage.joined or "",
        row=stage.row,
        per_row=stage.per_row,
        repeats=stage.repeats,
        when=stage.when,
    )


def _describe_form(
    form: Form, plan: Plan, stages: Mapping[Stage | AlgorithmStage, manifest.Stage]
) -> manifest.Form:
    def rule(type_: Type) -> manifest.TypeRule:
        return (type_.rule, *type_.members)

    program, preferred = form.program, None
    if own := plan.preferred:
        described = tuple(stages[stage] for stage in own.stages)
        preferred = manifest.Preferred(own.when, described, own.workspaces, own.sizes)
    return manifest.Form(
        dtypes=dict(program.domain.variables),
        stages=tuple(stages[stage] for stage in plan.stages),
        given=form.given,
        constants=dict(form.constants),
        sizes=(*form.sizes.steps, *plan.sizes),
        conditions=(*form.sizes.conditions, *program.conditions),
        fits=tuple((text, rule(type_)) for text, type_ in program.fits),
        same_size=tuple((rule(a), rule(b)) for a, b in program.same_size),
        workspaces=plan.workspaces,
        nonempty=plan.nonempty,
        lists={
            name: manifest.Join(j.joined, j.own or "", program.piece_sizes.get(j.own or "", ""))
            for name, j in program.lists.items()
        },
        preferred=preferred,
    )


def _describe_parameters(
    parameters: Sequence[Parameter], macros: Mapping[str, str]
) -> tuple[manifest.Parameter, ...]:
    return tuple(
        manifest.Parameter(p.name, p.type, p.default, macros.get(p.name, "")) for p in parameters
    )


def _command(spec: Spec) -> str:
    target = spec.written.name if is_in_catalogue(spec.path) else spec.path.name
    words = ["kgen", "build", target, *["--grad"] * bool(spec.derivation)]
    for variable in spec.narrowed:
        words += ["--dtype", f"{variable}={','.join(spec.dtypes[variable])}"]
    return shlex.join(words)


def _body_text(spec: Spec) -> str:
    """The formula for the banner: its start, if it is long."""
    if spec.derivation:
        return _body_text(spec.derivation.forward)
    if spec.graph is not None:
        lines = [_graph_line(node) for node in spec.graph]
    else:
        body = spec.compute or spec.cuda
        lines = body.text.strip("\n").split("\n") if body else []
    if len(lines) > _BANNER_LINES:
        lines[_BANNER_LINES:] = [f"... and {len(lines) - _BANNER_LINES} more lines"]
    return "\n".join(lines)


def _graph_line(node: GraphNode) -> str:
    arguments = [formula.text for formula in node.inputs]
    arguments += [f"{key}={formula.text}" for key, formula in node.options.items()]
    outputs = ", ".join(output.text for output in node.outputs)
    return f"{outputs} = {node.op.text}({', '.join(arguments)})"
