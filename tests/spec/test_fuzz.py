import ast
import random
import re

import pytest

from kgen.errors import SpecError
from kgen.spec.reader import read_file

PIECES = [
    *"[]{}(),:?*&!|>#'\"\\-%@\t\n\0\u2028\ufeffé",
    *("", "null", "true", "-1", "0", "1e999", "9" * 30, "[]", "{}", "[[1], 2]", "{a: b}", "..."),
    *("T", "x", "list", "f32", "---", "<<", "*first", "&first ", '"\\r"', '"\\ud800"', '" "'),
]


def mutate(text, rng):
    if rng.random() < 0.3:
        lines = text.split("\n")
        index = rng.randrange(len(lines))
        head = lines[index].partition(":")[0]
        lines[index] = rng.choice(["", rng.choice(lines), f"{head}: {rng.choice(PIECES)}"])
        return "\n".join(lines)
    pattern = rng.choice([r"[\w.]+", r"[\w.]+", r"\[[^][]*\]|\{[^{}]*\}|\S+$", r"(?s:.)"])
    found = rng.choice(list(re.finditer(pattern, text)))
    return text[: found.start()] + rng.choice(PIECES) + text[found.end() :]


def check(path, text):
    """Whether the text is a spec; if not, the error must point into it."""
    path.write_text(text, encoding="utf-8")
    try:
        specs = read_file(path)
    except SpecError as error:
        lines = text.removeprefix("\ufeff").split("\n")
        assert error.where.source_line == lines[error.where.line - 1]
        assert 1 <= error.where.column <= len(error.where.source_line) + 1
        assert error.cause and error.fix and error.fix in str(error)
        return False
    for formula in (spec.compute for spec in specs if spec.compute):
        for node in ast.walk(ast.Module(list(formula.statements), [])):
            if isinstance(node, ast.expr):
                assert formula.place(node).file == str(path)
    return True


@pytest.mark.parametrize("seed", range(3))
def test_a_mutated_spec_is_read_or_refused(tmp_path, rich_spec, each_parser, seed):
    rng = random.Random(seed)
    documents = rich_spec.split("---\n")
    outcomes = set()
    for _ in range(150):
        text = rng.choice(documents)
        for _ in range(rng.choice([1, 1, 2])):
            text = mutate(text, rng)
        outcomes.add(check(tmp_path / "op.yaml", text))
    assert outcomes == {True, False}
