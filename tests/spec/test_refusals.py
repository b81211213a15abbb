"""Each bad spec has § where the error must point, then words that its message must hold."""

import pytest

from kgen import limits

CASE = "test:\n  cases:\n    - "
LAYOUT = "layout:\n  shape: [null, 3]\n  strides:\n    "

YAML = [
    ("§input: {x: T}", "did you mean 'inputs'?"),
    ("doc: a\n§doc: b", "first on line 1"),
    ("inputs: {x: T§[..., n]}", "put it in quotes: 'T[..., n]'"),
    ("inputs:\n§\tx: T", "tabs"),
    ("inputs:\n    x: T\n  §w: T", "line this up"),
    ("name:§\xa0op\ndoc: a", "U+00A0"),
    ("§```yaml\nname: op", "Markdown"),
    ("doc: Note§: this", "quotes"),
    ("cuda: §*y = *x;", "quotes"),
    ("inputs:\n  x: T\n  §w T\n  v: T", "key: value"),
    ("doc: §'open", "close the quote"),
    ("doc: §!!python/object/apply:print [1]", "tags"),
    ("doc: a§\x07", "U+0007"),
    ('doc: §"a\\0"', "U+0000"),
    ("inputs: {§<<: 1}", "mappings only"),
    ("inputs: §[x]", "found a list"),
    ("doc: &a [§*a]", "its own anchor"),
]
DECLARATIONS = [
    ("name: §my op", "ASCII letters"),
    ("name: §lambda", "Python keyword"),
    ("family: §../up", "one word"),
    ("inputs: {§é: T}", "ASCII"),
    ("inputs: {§pi: T}", "is a number"),
    ("inputs: {§_: T}", "discards"),
    ("inputs: {§" + "a" * (limits.NAME_LENGTH + 1) + ": T}", "longer than"),
    ("inputs: {x: T}\noutputs: {§x: T}", "updates"),
    ("inputs:\n  n: T[§n]", "names an input"),
    ("inputs:\n  x: T[n]\nscalars: {§n: 1}", "names an axis"),
    ("inputs: {§T: T}", "type variable"),
    ("inputs:\n  x: §float", "did you mean 'f32'?"),
    ("inputs:\n  x: §floats[n]", "under 'dtypes'"),
    ("inputs:\n  x: §U", "under 'dtypes'"),
    ("inputs:\n  x: T[§3]", "'n: 3' under 'axes'"),
    ("inputs:\n  x: T[n, §n]", "twice"),
    ("inputs:\n  x: 'T[..., n, §...]'", "twice"),
    ("inputs:\n  x: T[(§..., n)]", "parentheses"),
    ("inputs:\n  x: T[(§)]", "an axis's name"),
    ("inputs:\n  x: T[n§", "the end"),
    ("inputs:\n  x: T[n §+ 1]", "under 'axes'"),
    ("inputs:\n  x: T[" + "".join(f"a{i}, " for i in range(limits.RANK)) + "§z]", "at most"),
    ("inputs:\n" + "".join(f"  a{i}: T\n" for i in range(limits.TENSORS)) + "  §z: T", "at most"),
    ("inputs:\n  x: T[n]\n    §w T", "the end of the declaration"),
    ("outputs:\n  y: T§?", "cannot be optional"),
    ("§outputs: {}", "writes nothing"),
    ("dtypes: {§f32: floats}", "is a type"),
    ("dtypes: {T: [f16, §fp32]}", "did you mean 'f32'?"),
    ("dtypes: {T: §[]}", "no type"),
    ("dtypes:\n  T: §f16, f32", "brackets"),
    ("scalars: {k: §9223372036854775808}", "fits i64"),
    ("scalars: {k: §" + "9" * 5000 + "}", "too many digits"),
    ("scalars: {k: §1e999}", "too large"),
    ("scalars: {k: §'1.0'}", "remove the quotes"),
    ("scalars: {k: §yes}", "true or false"),
    ("scalars: {k: §flaot}", "did you mean 'float'?"),
    ("scalars: {k: §gelu}", "under 'constants'"),
    ("constants:\n  k: §0,5", "a default"),
    ("constants: {k: §null}", "a default"),
    ("constants: {act: gelu}\nbuild: {§akt: [silu]}", "did you mean 'act'?"),
    ("constants: {act: gelu}\nbuild: {act: [silu, §2]}", "a word"),
    ("constants: {k: 1}\nbuild: {k: [§true]}", "an integer"),
]
CODE = [
    ("compute: y = x §$ 1", "invalid syntax"),
    ("compute: |\n  t = x\n  y = §(t", "never closed"),
    ("compute: y = x §− 1", "plain ASCII"),
    ("compute: §'# nothing'", "no statements"),
    ("compute: §[y = x]", "found a list"),
    ("compute: §>\n  y = x # first\n  y = y + 1", "joins these lines"),
    ("compute:\n  t = x§\n  y = t", "joins these lines"),
    ("compute: y = §" + "9" * 30, "64 bits"),
    ("compute: y = §0x" + "f" * 5000, "64 bits"),
    ("compute: §y = " + "x + " * 300 + "x", "nests"),
    ("compute: §y = " + "x + " * 100_000 + "x", "nests"),
    ("compute: §y = " + "-" * 100_000 + "x", "nests"),
    ("reference: §y = " + "x + " * 100_000 + "x", "nests"),
    ("reference: §return x", "outside function"),
    ("require: §k = 1", "'==' compares"),
    ("require: |\n  a > 1\n  §b > 1", "use a list"),
    ("compute: y = x\n§cuda: a", "one body"),
    ("graph: §[]", "no nodes"),
    ("graph: [§{op: add, inputs: [x]}]", "needs 'output'"),
    ("graph: [{op: add, §input: x, output: y}]", "did you mean 'inputs'?"),
    ("graph: [{op: add, inputs: [f§(x, x)], output: y}]", "holds a comma"),
    ("functions: {f: {args: [alpha], c: '1 + {§alpah}'}}", "did you mean 'alpha'?"),
    ("functions: {f: {args: [a, §a], c: '1'}}", "two arguments"),
    ("functions: {f: {args: [a], c: '1', reference: y §= a}}", "one Python expression"),
]
LAYOUTS = [
    ("layout: {shape: [2, §null]}", "only the first"),
    ("layout: {shape: [§-1, 2]}", "write null"),
    ("layout: {shape: §[4294967296, 4294967296]}", "more elements"),
    ("inputs: {x: 'T[n]'}\n§layout: {shape: [2]}", "different axes"),
    ("inputs: {x: 'T[n]'}\noutputs: {y: 'T[n]'}\nlayout: {shape: §[2, 2]}", "rank 1"),
    (LAYOUT + "§z: [3, 1]", "no tensor 'z'"),
    (LAYOUT + "x: §[1]", "rank 1"),
    (LAYOUT + "y: [3, §-1]", "negative"),
    (LAYOUT + "y: §[3, 0]", "overlap"),
    (LAYOUT + "y: §[2, 1]", "overlap"),
    (LAYOUT + "y: §[1, 100]", "overlap"),
    ("schedule: {threads_per_block: §48}", "power of two from 32 to 1024"),
    ("schedule: {items_per_thread: §true}", "power of two from 1 to 64"),
    ("schedule: {§threads: 64}", "threads_per_block"),
]
TESTS = [
    ("test: {sizes: {§n: [1]}}", "no axis 'n'"),
    ("axes: {n: 1}\ntest: {sizes: {n: [§-1]}}", "from 0"),
    ("test: {ranges: {§y: [0, 1]}}", "no argument 'y'"),
    ("test: {ranges: {x: §[0]}}", "2 bounds"),
    (CASE + "{args: §{}, expect: {y: 1}}", "gives no 'x'"),
    (CASE + "{args: {x: 1}, expect: {§x: 1}}", "no output or update 'x'"),
    (CASE + "{args: {x: 1}, expect: §{}}", "expects nothing"),
    (CASE + "{args: {x: [[1, 2], §[3]]}, expect: {y: 1}}", "same length"),
    (CASE + "{args: {x: [§1 2]}, expect: {y: 1}}", "commas"),
    (CASE + "{args: {x: 1, dtype: §half}, expect: {y: 1}}", "did you mean 'f16'?"),
]


@pytest.mark.parametrize(("marked", "words"), YAML, ids=lambda text: text[:40])
def test_bad_yaml(refused, each_parser, marked, words):
    refused(marked, words)


@pytest.mark.parametrize(
    ("marked", "words"), DECLARATIONS + CODE + LAYOUTS + TESTS, ids=lambda text: text[:40]
)
def test_bad_spec(refused, marked, words):
    refused(marked, words)
