"""The text of a formula's functor."""

import itertools
import shutil
import subprocess

import pytest
import yaml

from kgen.dtypes import DTYPES, cpp_type
from kgen.emit.formula import render_constants, render_formula, setup_is_costly
from kgen.emit.names import Names
from kgen.errors import SpecError
from kgen.ir.forms import forms_of
from kgen.resources import TEMPLATES
from kgen.schedule.stage import AlgorithmStage
from kgen.schedule.stages import plan_stages
from kgen.spec.library import Library


def stages(spec):
    return [
        stage for f in forms_of(spec, Library()) for stage in plan_stages(spec, f.program).stages
    ]


def text_of(spec, stage, name="F"):
    formula = render_formula(spec, stage, name, Names([name]), {v: v for v in spec.dtypes})
    return "\n".join([*formula.functions.values(), formula.definition])


@pytest.fixture
def spec(tmp_path):
    def read(**keys):
        path = tmp_path / "op.yaml"
        keys = {"inputs": {"x": "T"}, "outputs": {"y": "T"}} | keys
        path.write_text(yaml.safe_dump(keys, sort_keys=False, width=1e6))
        return Library().read(path)[0]

    return read


@pytest.fixture
def printed(spec):
    def text(**keys):
        made = spec(**keys)
        (stage,) = stages(made)
        return text_of(made, stage)

    return text


def test_a_whole_functor(printed):
    text = printed(scalars={"rate": 0.5}, compute="e = exp(-x)\ny = (1 - rate) * e + rate")
    assert text.split("\n") == [
        "template <typename T>",
        "struct F {",
        "  using Real = kg::real_t<T>;",
        "  Real rate;",
        "  Real one_minus_rate;",
        "",
        "  __device__ __forceinline__ F(double rate)",
        "      : rate(rate),",
        "        one_minus_rate(1.0 - rate) {}",
        "",
        "  __device__ __forceinline__ void operator()(T x_in, T& y_out) const {",
        "    const Real x = kg::widen(x_in);",
        "    const Real e = kg::exp<T>(-x);",
        "    y_out = kg::cast<T>(one_minus_rate * e + rate);",
        "  }",
        "};",
    ]


@pytest.mark.parametrize(
    ("dtype", "formula", "expected"),
    [
        ("f32", "((a * b)) + (c)", "a * b + c"),
        ("f32", "a - (b - c)", "a - (b - c)"),
        ("f32", "a + (b + c)", "a + (b + c)"),
        ("f32", "a / (b * c)", "a / (b * c)"),
        ("f32", "-(-a) * -b", "-(-a) * -b"),
        ("f32", "a * 0.1 + 1e30", "a * 0.1f + 1e+30f"),
        ("f32", "a * 1e300", "a * kg::cast<float>(1e+300)"),
        ("f32", "a if a < b < c or a == 0 else b", "(a < b && b < c) || a == 0.0f ? a : b"),
        ("f32", "a - -inf", "a - -kg::inf<float>"),
        ("f64", "maximum(a, 0)", "kg::maximum(a, 0.0)"),
        ("i32", "a * b + 1", "kg::add(kg::mul(a, b), kg::i32(1))"),
        ("i32", "a & b | c", "(a & b) | c"),
        ("i8", "~a", "kg::i8(~a)"),
        ("bool", "(not a) == b", "(!a) == b"),
    ],
)
def test_expression(printed, dtype, formula, expected):
    text = printed(
        inputs=dict.fromkeys("abc", dtype), outputs={"y": dtype}, compute=f"y = {formula}"
    )
    assert f"    y_out = {expected};" in text.split("\n")


def test_a_shared_product_is_rounded_before_it_is_added(printed):
    assert "rounded_product" in printed(compute="z = x * 3\ny = z - maximum(z, 0)")
    assert "rounded_product" not in printed(compute="y = x * 3 - x")


def test_only_the_constructor_has_doubles():
    adam = Library().from_catalogue("adam")
    (stage,) = stages(adam)
    setup, per_element = text_of(adam, stage).split("operator()")
    assert "kg::whole_power(beta1, step)" in setup
    assert "double" not in per_element and "step_size" in per_element


@pytest.mark.parametrize(
    ("compute", "costly"),
    [("y = x * (k + 1)", False), ("y = x / k", False), ("y = x * k**k", True)],
)
def test_costly_setup(spec, compute, costly):
    assert setup_is_costly(*stages(spec(scalars={"k": 1.0}, compute=compute))) == costly


def test_a_long_formula_stays_in_short_lines(printed):
    steps = [f"v{i + 1} = sin(v{i})" + " * x + x" * (i % 30 == 0) * 30 for i in range(2000)]
    lines = printed(compute="\n".join(["v0 = x", *steps, "y = v2000"])).split("\n")
    assert max(map(len, lines)) <= 100
    assert len(lines) < 4 * len(steps)


def test_unnamed_steps_do_not_nest_without_bound(printed):
    statements = printed(compute="y = x" + " * x + 2" * 90).split(";")
    assert max(len(" ".join(statement.split())) for statement in statements) < 200


def test_constants_have_defaults_that_a_compiler_flag_overrides(spec):
    made = spec(constants={"k": -3, "top": float("inf"), "f": "exp"}, compute="y = f(x) * k + top")
    constants = render_constants(made, Names())
    assert constants.macros == {"k": "KG_op_k", "top": "KG_op_top"}
    assert "#ifndef KG_op_k\n#define KG_op_k -3\n#endif" in constants.text
    assert "#define KG_op_top kg::inf<double>" in constants.text
    assert "static constexpr kg::i64 k = KG_op_k;" in text_of(made, *stages(made))


def test_raw_c_cannot_use_a_keyword_as_a_name(printed):
    with pytest.raises(SpecError, match="'int' is a keyword of C"):
        printed(inputs={"int": "T"}, cuda="*y = *int;")


def test_raw_c_says_where_it_came_from(printed):
    assert "// The code from op.yaml, line 5." in printed(cuda="*y = *x;")


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_the_catalogue_compiles_in_every_dtype_without_a_warning(spec, tmp_path):
    library = Library()
    specs = [library.from_catalogue(name) for name in library.catalogue_names()]
    parts = ['#include "kg/math.cuh"', *(render_constants(s, Names()).text for s in specs)]
    for number, (made, stage) in enumerate((s, stage) for s in specs for stage in stages(s)):
        if isinstance(stage, AlgorithmStage) or stage.is_indexed:
            continue
        parts.append(text_of(made, stage, f"F{number}"))
        for names in itertools.product(*stage.program.domain.variables.values()):
            sizes_differ = len({DTYPES[name].size for name in names}) > 1
            if names and not (stage.program.same_size and sizes_differ):
                parts.append(f"template struct F{number}<{', '.join(map(cpp_type, names))}>;")
    required = spec(constants={"k": "float"}, compute="y = x * k")
    parts += [render_constants(required, Names()).text, text_of(required, *stages(required))]
    source = tmp_path / "all.cu"
    source.write_text("\n".join(parts))
    command = ["nvcc", "-std=c++17", f"-I{TEMPLATES}", "-ptx", source, "-o", tmp_path / "all.ptx"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
