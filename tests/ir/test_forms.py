"""Which programs a spec becomes, and what calling another spec leaves in them."""

from kgen.dtypes import GROUPS
from kgen.ir.forms import forms_of
from kgen.spec.library import Library


def needed(form):
    program = form.program
    return [program.nodes[index] for index in program.needed_by(program.stores.values())]


def operations(form):
    return [node.op for node in needed(form) if node.op not in ("convert", "literal")]


def test_every_catalogue_op_covers_each_of_its_dtypes():
    library = Library()
    for name in library.catalogue_names():
        spec = library.from_catalogue(name)
        forms = forms_of(spec, library)
        for variable, dtypes in spec.dtypes.items():
            covered = {d for form in forms for d in form.program.domain.variables[variable]}
            assert covered == set(dtypes), name


def test_arithmetic_has_a_form_for_each_kind(lower):
    forms = lower(dtypes={"T": "numbers"}, compute="y = x + x")
    dtypes = [form.program.domain.variables["T"] for form in forms]
    assert dtypes == [GROUPS["ints"], GROUPS["floats"]]


def test_a_copy_has_one_form(lower):
    assert len(lower(dtypes={"T": "all"}, compute="y = x")) == 1


def test_each_set_of_optional_inputs_is_a_form(lower):
    forms = lower(inputs={"x": "T", "bias": "T?"}, compute="y = x + bias if given(bias) else x")
    assert {form.given: operations(form) for form in forms} == {
        (): ["load"],
        ("bias",): ["load", "load", "add"],
    }


def test_a_build_has_the_default_word_and_those_listed(lower):
    keys = {"constants": {"f": "exp"}, "build": {"f": ["sin"]}, "compute": "y = f(x)"}
    assert [operations(form)[-1] for form in lower(**keys)] == ["exp", "sin"]
    assert [operations(form)[-1] for form in lower(values={"f": "cos"}, **keys)] == ["cos"]


def test_a_number_is_part_of_a_form_only_if_it_shapes_the_program(lower):
    compute = "y = x\nfor _ in range(turns + 1):\n  y = sin(y) * gain"
    (form,) = lower(constants={"turns": 1, "gain": 2.0}, compute=compute)
    assert form.constants == {"turns": 1}
    assert operations(form).count("sin") == 2


def test_a_graph_is_the_same_as_its_formula(lower):
    graph = [
        {"op": "add", "inputs": ["x", "x"], "output": "t"},
        {"op": "scalar_mul", "inputs": ["t"], "output": "y", "alpha": 2},
    ]
    (from_graph,), (from_formula,) = lower(graph=graph), lower(compute="y = (x + x) * 2")
    steps = [[(n.op, n.type, n.detail) for n in needed(f)] for f in (from_graph, from_formula)]
    assert steps[0] == steps[1]


def test_a_spec_s_own_function_hides_a_built_in(lower):
    (form,) = lower(functions={"exp": {"args": ["a"], "c": "__expf({a})"}}, compute="y = exp(x)")
    assert operations(form) == ["load", "code"]


def test_a_callee_does_not_round_its_result(lower):
    (form,) = lower(compute="y = neg(neg(x))")
    assert [node.op for node in needed(form)] == ["load", "convert", "neg", "neg", "convert"]


def test_a_callee_s_conditions_are_checked_at_the_call(lower):
    (form,) = lower(scalars={"k": 1.0}, compute="y = celu(x, alpha=k - 1)")
    assert form.program.conditions == ("(k - 1.0) != 0.0",)


def test_a_callee_s_axes_are_bound_by_name(lower):
    shape = "T[rows, columns]"
    compute = "y = tril(x, i=columns, j=rows)"
    (form,) = lower(inputs={"x": shape}, outputs={"y": shape}, compute=compute)
    (difference,) = (node for node in needed(form) if node.op == "sub")
    assert [form.program.nodes[arg].detail for arg in difference.args] == ["rows", "columns"]


def test_a_spec_in_the_same_file_may_return_several_values(lower):
    (form,) = lower("""
        name: first
        inputs: {x: T}
        outputs: {y: T}
        compute: _, y = both(x)
        ---
        name: both
        inputs: {x: T}
        outputs: {s: T, c: T}
        compute: s, c = sin(x), cos(x)
    """)
    assert operations(form) == ["load", "cos"]


def test_sizes_are_solved_in_the_order_of_their_needs(lower):
    shape = "T[(g, c)]"
    (form,) = lower(inputs={"x": shape}, outputs={"y": shape}, axes={"c": 4}, compute="y = x")
    assert form.sizes.steps == (("c", "4"), ("g", "dim(x, 0) // size(c)"))
