from textwrap import dedent

import pytest
import yaml

from kgen.errors import SpecError
from kgen.spec import documents
from kgen.spec.reader import read_file

RICH_SPEC = """\
name: rich
doc: Uses nearly every key.
family: fused
dtypes:
  T: &narrow [f16, bf16, float32]
  I: ints
inputs:
  x: T[..., (g, c)]
  bias: "T[c]?"
  parts: list[c64[n]]?
updates:
  count: I[]
outputs:
  y: T[..., (g, c)]
scalars: {alpha: 1e-5, step: int, sizes: "list[int]"}
constants:
  activation: gelu
  exact: true
axes:
  c: 128
require:
  - step >= 1
functions:
  smooth: {args: [a], c: "{a} * 0.5f", reference: a / 2}
compute: |
  # Scale first.
  t = smooth(x) * alpha
  y = activation(t)
reference: |
  y = x
build:
  activation: [silu, relu]
schedule: {threads_per_block: 128, items_per_thread: 4}
test:
  sizes: {g: [1, 3]}
  ranges:
    x: [-.5, size(g)]
  prepare: x[...] = 0
  cases:
    - args: {x: [[1, -inf], [.nan, 2.5]], count: 0, step: 1, sizes: [1, 2], dtype: float16}
      expect: {y: [[1, 2], [3, 4]]}
---
name: nodes
inputs: &both {a: T, b: T}
outputs: {y: T}
graph:
  - &first {op: add, inputs: [a, b], output: t}
  - {<<: *first, op: scale, inputs: [t], output: [y], alpha: 2}
layout:
  shape: [null, 3, 4]
  strides: {a: [12, 1, 3], y: [12, 1, 3]}
---
name: raw
inputs: {a: f32}
outputs: {y: f32}
cuda: "*y = *a;"
"""


@pytest.fixture
def rich_spec():
    return RICH_SPEC


@pytest.fixture(params=["default", "python"])
def each_parser(request, monkeypatch):
    """PyYAML may be installed with or without its C parser."""
    if request.param == "python":
        monkeypatch.setattr(documents, "_LOADER", yaml.BaseLoader)


@pytest.fixture
def read(tmp_path):
    """Reads text as a spec, supplying whichever of its inputs, outputs and body it leaves out."""

    def read(text, file="op.yaml"):
        text = dedent(text).strip("\n") + "\n"
        keys = {line.partition(":")[0] for line in text.split("\n")}
        if "inputs" not in keys:
            text += "inputs: {x: T}\n"
        if "outputs" not in keys:
            text += "outputs: {y: T}\n"
        if not keys & {"compute", "graph", "cuda", "template"}:
            text += "compute: y = x\n"
        (tmp_path / file).write_text(text, encoding="utf-8")
        (spec,) = read_file(tmp_path / file)
        return spec

    return read


@pytest.fixture
def refused(read):
    """Checks that text is refused at the place marked with §, with `words` in the message."""

    def refused(marked, words):
        before = marked[: marked.index("§")].split("\n")
        with pytest.raises(SpecError) as caught:
            read(marked.replace("§", ""))
        error = caught.value
        assert words in f"{error.cause}; {error.fix}"
        assert (error.where.line, error.where.column) == (len(before), len(before[-1]) + 1)

    return refused
