import numpy as np
import pytest

import kgen as package
from kgen import resources
from kgen.emit.custom import render_custom
from kgen.errors import SpecError
from kgen.spec.library import Library

EXAMPLES = resources.CATALOGUE.parent / "docs" / "examples"
KERNEL = "__global__ void mine($OPERANDS$) {}\n"
MACROS = {"OPERANDS": "float* y", "RANK": "3", "OPERATION": "first();\nsecond();"}


@pytest.fixture
def render(tmp_path):
    def run(template, macros=MACROS, **context):
        folder = tmp_path / "op"
        folder.mkdir(exist_ok=True)
        (folder / "mine.cu.j2").write_text(template, encoding="utf-8")
        (folder / "op.yaml").write_text("outputs: {y: T}\ntemplate: mine.cu.j2\n")
        (spec,) = Library().read(folder / "op.yaml")
        return render_custom(spec, macros, context, "template <typename T>", "op_kernel")

    return run


@pytest.fixture
def refusal(render):
    def run(template, **options):
        with pytest.raises(SpecError) as caught:
            render(template, **options)
        return caught.value

    return run


@pytest.mark.parametrize(
    "declaration",
    [
        "__global__ void mine($OPERANDS$)",
        'extern "C" __global__ void mine($OPERANDS$)',
        "static void __global__ mine( $OPERANDS$ )",
        "__global__ void __launch_bounds__(256, 2) mine($OPERANDS$)",
        "__launch_bounds__(256) __global__\nvoid // }; \nmine /* ( */ (\n  $OPERANDS$ // all\n)\n",
    ],
)
def test_the_kernel_is_found_however_it_is_declared(render, declaration):
    before = '#define A "{" \\\n  1\n// __global__ void no($OPERANDS$) {\nint f() { return 1; }\n'
    text = render(f"{before}{declaration} {{ int mine; }}")
    expected = declaration.replace('extern "C" ', "").replace("mine", "op_kernel")
    expected = expected.replace("$OPERANDS$", "float* y")
    assert text == f"{before}template <typename T>\n{expected} {{ int mine; }}\n"


def test_a_block_of_c_linkage_is_made_able_to_hold_a_template(render):
    text = render('extern "C" {\n' + KERNEL + "}")
    assert text.startswith('extern "C++" {\ntemplate <typename T>\n__global__ void op_kernel(')


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        ("void mine($OPERANDS$) {}", "no kernels"),
        ("__global__ void mine(float* y) {}", "no kernels"),
        ("__global__ void mine($OPERANDS$, int more) {}", "no kernels"),
        (KERNEL * 2, "2 kernels"),
        ("template <typename T>\n" + KERNEL, "template <...> line itself"),
        ("namespace a {\n" + KERNEL + "}", "inside a block"),
    ],
)
def test_a_template_needs_exactly_one_usable_kernel(refusal, template, cause):
    error = refusal(template)
    assert cause in error.cause
    assert "kernels" not in cause or "__global__ void name($OPERANDS$)" in error.fix


def test_placeholders_expand_only_in_the_templates_own_text(render):
    text = render(KERNEL + "$RANK$ {{ doc }} {{ '$RANK$' }} {# $NO$ #}", doc="$RANK$ {{ 1 }}")
    assert text.endswith("3 $RANK$ {{ 1 }} $RANK$ \n")


def test_the_operation_is_indented_and_stays_out_of_comments(render):
    text = render(KERNEL + "// $OPERATION$\n    $OPERATION$\n")
    assert text.endswith("// $OPERATION$\n    first();\n    second();\n")


def test_ordinary_jinja_works(render, tmp_path):
    (tmp_path / "op").mkdir()
    (tmp_path / "op" / "parts.j2").write_text("{% macro rank() %}$RANK${{ n }}{% endmacro %}")
    template = """{% import 'parts.j2' as parts %}
{% macro around(a) %}<{{ caller() }}{{ a }}>{% endmacro %}
{% set total = namespace(n=0) %}
{% for a, b in [(1, 2), (3, 4)] if a < 9 %}{% set total.n = total.n + a * b ** 2 %}{% endfor %}
{{ total.n }} {{ parts.rank() }} {% call around(1) %}c{% endcall %} {{ 1.26 | round(1) }}
{{ items | map(attribute='name') | map('upper') | join(', ') }} {{ '%02d' % n }} {{ '{:>3}'.format(n) }}
{% for i in range(3) %}{{ loop.index }}{{ '-' * i }}{% endfor %} {{ 'a'.ljust(2) ~ [1, 2] | sum }}
{% filter upper %}x{% endfilter %}{% set word %}y{% endset %}{{ word }}{{ '%s' | format(n) }}
{% for x in [[[]]] recursive %}({{ loop(x) }}){% endfor %}"""  # noqa: E501
    text = render(KERNEL + template, n=7, items=[{"name": "a"}, {"name": "b"}])
    assert text.split("\n")[2:-1] == ["52 37 <c1> 1.3", "A, B 07   7", "12-3-- a 3", "Xy7", "(())"]


@pytest.mark.parametrize(
    ("line", "column", "words"),
    [
        ("  int r = $RANKS$;", 11, "did you mean '$RANK$'"),
        ("  a {{ nam }}", 8, "did you mean 'name'"),
        ("  a {{ name | uper }}", 15, "did you mean 'upper'"),
        ("  a {{ 1 / 0 }}", 5, "division by zero"),
        ("  int a[1][2] = {{1, 2}, {3}};", 23, "{% raw %}"),
        ("  {% if %}", 3, "Expected an expression"),
        ("  {{ name.__class__ }}", 11, "sandbox"),
        ("  {% include 'absent.j2' %}", 15, "no file 'absent.j2'"),
    ],
)
def test_an_error_names_its_place(refusal, line, column, words):
    error = refusal(f"{KERNEL}\n{line}\n", name="op")
    assert error.where.file.endswith("mine.cu.j2")
    assert (error.where.line, error.where.column) == (3, column)
    assert words in str(error)


def test_a_template_that_stands_alone_has_no_operation(refusal):
    assert "no formula" in refusal(KERNEL + "$OPERATION$", macros={"OPERANDS": ""}).cause


def test_includes_stay_in_the_specs_folder(refusal, tmp_path):
    (tmp_path / "op").mkdir()
    (tmp_path / "outside.j2").write_text("outside")
    (tmp_path / "op" / "link.j2").symlink_to(tmp_path / "outside.j2")
    for name in ("../outside.j2", tmp_path / "outside.j2", "link.j2"):
        assert "has no file" in refusal(f"{KERNEL}{{% include '{name}' %}}").cause


def test_an_error_in_an_included_file_is_placed_there(refusal, tmp_path):
    (tmp_path / "op").mkdir()
    (tmp_path / "op" / "part.j2").write_text("\n $WHAT$")
    where = refusal(KERNEL + "{% include 'part.j2' %}").where
    assert str(where).endswith("part.j2:2:2")


def doubling(start, step):
    return (
        f"{{% set n = namespace(v={start}) %}}"
        f"{{% for _ in range(99) %}}{{% set n.v = {step} %}}{{% endfor %}}"
    )


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        ("{% for i in range(10**12) %}{% endfor %}", "range is longer"),
        ("{% for i in range(999) %}{% for j in 'x' * 9999 %}{% endfor %}{% endfor %}", "steps"),
        ("{% for i in range(9999) %}" + "x" * 200 + "{% endfor %}", "writes more"),
        (
            "{% set s %}{% for i in range(9999) %}" + "x" * 9999 + "{% endfor %}{% endset %}",
            "add up",
        ),
        ("{{ 9 ** (9 ** 9) }}", "integer"),
        ("{{ 1 | round(-999999999) }}", "integer"),
        ("{{ 'x' * 10**12 }}", "add up"),
        ("{{ [0] * 10**12 }}", "add up"),
        ("{{ 'x' | center(10**12) }}", "add up"),
        ("{{ 'x' | indent(width=10**12) }}", "add up"),
        ("{{ ['x'] | map('center', 10**12) | first }}", "add up"),
        ("{{ [1] | batch(10**12, 0) | list }}", "add up"),
        ("{{ 'x'.rjust(10**12) }}", "add up"),
        ("{{ ('x' * 10**6).replace('x', 'y' * 10**6) }}", "add up"),
        ("{{ '%999999999999d' % 1 }}", "add up"),
        ("{{ '{:999999999999}'.format(1) }}", "add up"),
        ("{{ '%*d' | format(10**12, 1) }}", "width"),
        (doubling("'x'", "n.v ~ n.v"), "add up"),
        (doubling("[]", "[n.v, n.v]"), "steps"),
        (doubling("3", "n.v * n.v"), "integer"),
        ("{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", "nested"),
        ("{% include 'mine.cu.j2' %}", "nested"),
        ("{% extends 'mine.cu.j2' %}", "nested"),
        ("{{ 1" + " + 1" * 5000 + " }}", "nested"),
    ],
    ids=lambda text: text[:40],
)
def test_a_runaway_template_is_stopped(render, monkeypatch, template, cause):
    monkeypatch.setattr("kgen.limits.TEMPLATE_STEPS", 100_000)
    with pytest.raises(SpecError, match=cause):
        render(KERNEL + template)


def test_copies_of_the_operation_count_as_output(refusal):
    template = KERNEL + "{% for i in range(999) %}$OPERATION${% endfor %}"
    assert "copies" in refusal(template, macros=MACROS | {"OPERATION": "x" * 9999}).cause


def test_the_example_runs_at_any_strides():
    blend = package.load(EXAMPLES / "templated.yaml", "blend")
    a = np.arange(6000, dtype=np.float32).reshape(20, 30, 10)[::-1, :, ::2].transpose(2, 0, 1)
    b = np.arange(30, dtype=np.float32)
    np.testing.assert_array_equal(blend(a, b, weight=0.25), a + 0.25 * (b - a))


def test_the_example_runs_pinned(kgen, tmp_path):
    pinned = package.load(EXAMPLES / "templated.yaml", "pinned_sum")
    a = np.arange(600, dtype=np.float32).reshape(50, 4, 3).transpose(0, 2, 1)
    b = np.broadcast_to(np.arange(4, dtype=np.float32), a.shape)
    np.testing.assert_array_equal(pinned(a, b), a + b)
    kgen("build", EXAMPLES / "templated.yaml")
    text = (tmp_path / "generated" / "pinned_sum.cu").read_text()
    assert "strides[][3] = {{12, 1, 3}, {0, 0, 1}, {12, 4, 1}};" in text


def test_a_template_follows_each_calls_constants_and_optional_inputs(tmp_path):
    (tmp_path / "mine.cu.j2").write_text("""
__device__ float finish(float v) { return {{ '-v' if constants.mode == 'negate' else 'v' }}; }
__global__ void mine($OPERANDS$) {
  if (threadIdx.x > 0) return;
  *y = finish(*x * {{ constants.factor }} {{ '+ *b' if tensors | length == 3 }});
}""")
    (tmp_path / "op.yaml").write_text(
        "dtypes: {T: [f32]}\ninputs: {x: T, b: 'T?'}\noutputs: {y: T}\n"
        "constants: {factor: 3, mode: keep}\nbuild: {mode: [negate]}\ntemplate: mine.cu.j2"
    )
    op, one = package.load(tmp_path / "op.yaml"), np.ones(1, np.float32)
    results = [op(one), op(one, one), op(one, factor=5), op(one, one, mode="negate")]
    assert np.concatenate(results).tolist() == [3, 4, 5, -4]


def test_the_example_passes_kgen_test(kgen):
    kgen("test", EXAMPLES / "templated.yaml", "--backend", "cpu", "--dtype", "f32")


def wrapped(tmp_path, spec, before="", after=""):
    """The example's kernel, with statements around the operation."""
    kernel = (EXAMPLES / "strided.cu.j2").read_text()
    kernel = kernel.replace("$OPERATION$", f"{before} $OPERATION$ {after}")
    (tmp_path / "mine.cu.j2").write_text(kernel)
    (tmp_path / "op.yaml").write_text(f"dtypes: {{T: [f32]}}\ntemplate: mine.cu.j2\n{spec}")
    return tmp_path / "op.yaml"


@pytest.mark.parametrize(("reference", "status"), [("b", 0), ("b * 1.001", 1)])
def test_a_wrapped_formula_may_round_in_its_own_way(kgen, tmp_path, reference, status):
    spec = "inputs: {a: T, b: T}\noutputs: {y: T}\ncompute: y = a + (b - a)\n"
    path = wrapped(tmp_path, f"{spec}reference: y = {reference}")
    kgen("test", path, "--backend", "cpu", status=status)


@pytest.mark.parametrize(("after", "status"), [("*y = *y * gain + *z + old;", 0), ("", 1)])
def test_a_template_has_what_its_formula_does_not_use(kgen, tmp_path, after, status):
    spec = (
        "inputs: {x: T, z: T}\nupdates: {last: T}\nscalars: {gain: 2.0}\noutputs: {y: T}\n"
        "compute: y = last = x\nreference: y, last = x * gain + z + last, x"
    )
    path = wrapped(tmp_path, spec, "const T old = *last;", after)
    kgen("test", path, "--backend", "cpu", status=status)


def test_a_templates_input_cannot_have_an_axis_of_its_own(tmp_path):
    spec = "inputs: {x: T, table: 'T[k]'}\noutputs: {y: T}\ncompute: y = x"
    with pytest.raises(SpecError, match="'table' has the axis 'k'"):
        package.load(wrapped(tmp_path, spec))
