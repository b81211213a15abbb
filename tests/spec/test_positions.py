import ast

import pytest

pytestmark = pytest.mark.usefixtures("each_parser")


@pytest.mark.parametrize(
    "text",
    [
        "compute: y = x + here",
        "compute:   'y = x + here'",
        'compute: "  y = x + here"',
        'compute: "t = x\\ny = t + here"',
        "compute: &y !!str y = x + here",
        "compute:\n  y = x + here",
        "compute: | # y\n  y = x + here",
        "compute: |-\n\n      t = x\n\n      # t = x\n      t = x\n      y = (t +\n         here)",
        "compute: |2\n  for _ in range(2):\n      y = here",
        "compute: >\n  t = x\n\n  y = here",
        "compute: y = f('é😀', here)",
        "doc: 😀é\ncompute: y = here",
        "doc: 'a\u2028 b\x85 c'\ncompute: y = here",
    ],
)
def test_a_name_in_a_formula_is_placed_exactly(read, text):
    formula = read(text).compute
    nodes = (node for statement in formula.statements for node in ast.walk(statement))
    where = formula.place(next(node for node in nodes if getattr(node, "id", "") == "here"))
    before = text[: text.index("here")].split("\n")
    assert (where.line, where.column) == (len(before), len(before[-1]) + 1)
    assert where.source_line == text.split("\n")[where.line - 1]


def test_declarations_are_placed_at_their_names(read, tmp_path):
    spec = read("doc: é\nname: op\ninputs: {x: T,  w: T}\nscalars:\n    k: 1")
    places = [spec.where, spec.tensors[1].where, spec.scalars[0].where]
    assert [(where.line, where.column) for where in places] == [(2, 7), (3, 17), (5, 5)]
    assert spec.where.file == str(tmp_path / "op.yaml")


def test_python_counts_lines_as_the_file_does(refused):
    refused("doc: a\ncompute: |\n  y = (x +\n    1§]", "'(' on line 3")
