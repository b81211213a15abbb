import ast
import math
import subprocess
import sys

import pytest

from kgen.dtypes import GROUPS
from kgen.errors import SpecError
from kgen.spec.model import GROUP, Schedule
from kgen.spec.reader import read_file


def test_every_key_is_read(tmp_path, rich_spec, each_parser):
    path = tmp_path / "several.yaml"
    path.write_text(rich_spec)
    rich, nodes, raw = read_file(path)

    assert (rich.name, rich.doc, rich.family) == ("rich", "Uses nearly every key.", "fused")
    assert rich.dtypes == {"T": ("f16", "bf16", "f32"), "I": GROUPS["ints"]}
    assert [(t.name, t.role, t.dtype, t.dims, t.optional, t.is_list) for t in rich.tensors] == [
        ("x", "input", "T", ((GROUP,), ("g", "c")), False, False),
        ("bias", "input", "T", (("c",),), True, False),
        ("parts", "input", "c64", (("n",),), True, True),
        ("count", "update", "I", (), False, False),
        ("y", "output", "T", ((GROUP,), ("g", "c")), False, False),
    ]
    assert [(p.name, p.type, p.default) for p in rich.scalars + rich.constants] == [
        ("alpha", "float", 1e-5),
        ("step", "int", None),
        ("sizes", "list[int]", None),
        ("activation", "word", "gelu"),
        ("exact", "bool", True),
    ]
    assert rich.axes["c"].text == "128"
    assert [condition.text for condition in rich.require] == ["step >= 1"]
    assert len(rich.compute.statements) == 2
    smooth = rich.functions["smooth"]
    assert (smooth.args, smooth.c.text, smooth.reference.text) == (("a",), "{a} * 0.5f", "a / 2")
    assert rich.build == {"activation": ("silu", "relu")}
    assert rich.schedule == Schedule(128, 4)
    assert rich.test.sizes == {"g": (1, 3)}
    assert [bound.text for bound in rich.test.ranges["x"]] == ["-0.5", "size(g)"]
    assert rich.test.prepare.text == "x[...] = 0"
    (case,) = rich.test.cases
    assert str(case.args) == (
        "{'x': [[1, -inf], [nan, 2.5]], 'count': 0, 'step': 1, 'sizes': [1, 2], 'dtype': 'f16'}"
    )
    assert case.expect == {"y": [[1, 2], [3, 4]]}

    scale = nodes.graph[1]
    assert (scale.op.text, scale.inputs[0].text, scale.outputs[0].text) == ("scale", "t", "y")
    assert {key: value.text for key, value in scale.options.items()} == {"alpha": "2"}
    assert nodes.layout.shape == (None, 3, 4)
    assert nodes.layout.strides == {"a": (12, 1, 3), "b": (12, 4, 1), "y": (12, 1, 3)}
    assert (raw.cuda.text, raw.dtypes, raw.family) == ("*y = *a;", {}, "")


@pytest.mark.parametrize(
    ("written", "kind", "value"),
    [
        ("1e-5", "float", 1e-5),
        ("1E3", "float", 1000.0),
        ("010", "int", 10),
        ("0o10", "int", 8),
        ("-0x10", "int", -16),
        (".5", "float", 0.5),
        ("2.", "float", 2.0),
        ("+3", "int", 3),
        ("inf", "float", math.inf),
        ("-inf", "float", -math.inf),
        ("-.inf", "float", -math.inf),
        ("nan", "float", math.nan),
        ("False", "bool", False),
        ("no", "word", "no"),
        ("on", "word", "on"),
        ("T", "T", None),
        ("-9223372036854775808", "int", -(2**63)),
    ],
)
def test_defaults_are_yaml_1_2(read, written, kind, value):
    (constant,) = read(f"constants:\n  k: {written}").constants
    assert (constant.type, repr(constant.default)) == (kind, repr(value))


@pytest.mark.parametrize(
    ("written", "text"),
    [
        ("2", "2"),
        ("010", "10"),
        ("-.inf", "-inf"),
        (".nan", "nan"),
        ("true", "True"),
        ("[h, w]", "(h, w)"),
        ("[h]", "(h,)"),
        ("' a + 1 '", "a + 1"),
    ],
)
def test_values_become_expressions(read, written, text):
    (node,) = read(f"graph: [{{op: f, inputs: x, outputs: y, k: {written}}}]").graph
    assert ast.unparse(node.options["k"].expression) == text


@pytest.mark.parametrize(
    "name",
    ["on", "no", "y", "n", "null", "true", "int", "threadIdx", "max", "out", "shape", "match"],
)
def test_awkward_names_stay_names(read, name):
    spec = read(f"name: {name}\ninputs:\n  {name}: T\noutputs:\n  z: T")
    assert spec.name == spec.tensors[0].name == name


def test_doc_stays_text(read):
    doc = '*/ """ $RANK$ {{ é \\'
    assert read(f"doc: |\n  {doc}").doc == doc
    assert read("doc: 1.10").doc == "1.10"


def test_type_variables(read):
    assert read("doc: a").dtypes == {"T": GROUPS["floats"]}
    assert read("dtypes: {U: f32}").dtypes == {"T": GROUPS["floats"], "U": ("f32",)}
    assert read("dtypes: {T: [bool, floats, f32]}").dtypes == {"T": ("bool", *GROUPS["floats"])}
    assert read("inputs: {T: float32}\noutputs: {y: f32}").dtypes == {}
    assert "T" in read("inputs: {}\noutputs: {y: f32}\nscalars: {value: T}").dtypes


def test_name_comes_from_the_stem(read):
    assert read("doc: a", file="my-op.yml").name == "my_op"
    with pytest.raises(SpecError, match="name: my_op"):
        read("doc: a", file="2d.yaml")


def test_empty_sections_and_documents_are_skipped(tmp_path):
    path = tmp_path / "op.yaml"
    path.write_text("---\n# none\n---\ninputs:\nscalars:\noutputs: {y: T}\ncompute: y = 1\n---\n")
    (spec,) = read_file(path)
    assert (spec.arity, spec.scalars) == (0, ())


def test_a_merge_never_overrides_what_is_written(read):
    spec = read("scalars:\n  a: 1\n  <<: [{a: 2, b: 3}, {b: 4, c: 5}]\n  c: 6")
    assert {scalar.name: scalar.default for scalar in spec.scalars} == {"a": 1, "b": 3, "c": 6}


def test_case_values(read):
    spec = read("""
        inputs: {parts: "list[T[n]]", z: c64, bias: "T?"}
        scalars: {alpha: 1.0}
        test:
          cases:
            - args: {parts: [[1, 2], []], z: [1+2j], bias: null, alpha: 2, shape: [2, 0]}
              expect: {y: 1}
    """)
    expected = {"parts": [[1, 2], []], "z": ["1+2j"], "alpha": 2.0, "shape": [2, 0]}
    assert repr(spec.test.cases[0].args) == repr(expected)


def test_the_authors_code_is_not_run_and_does_not_warn(read, recwarn):
    spec = read("""
        compute: y = 1if x else '\\d'
        reference: raise SystemExit(1 is 1)
    """)
    assert spec.reference.text == "raise SystemExit(1 is 1)"
    assert not recwarn


def test_reading_imports_no_numpy():
    code = "import sys, kgen.spec.library; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
