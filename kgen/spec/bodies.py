"""The bodies other than a formula (graph, template), and functions in C."""

import os
import re
from pathlib import Path

from kgen.errors import Location, SpecError, suggest
from kgen.spec.code import read_expression, read_option, read_python_expression, read_text
from kgen.spec.model import Function, GraphNode, Text
from kgen.spec.names import read_identifier
from kgen.spec.nodes import Fields, Node, quote
from kgen.spec.source import read_source

_NODE_EXAMPLE = "{op: add, inputs: [a, b], output: y}"
_NODE_KEYS = ("op", "inputs", "output", "outputs")
_PLACEHOLDER = re.compile(r"\{([A-Za-z_]\w*)\}")


def check_one_body(fields: Fields) -> None:
    bodies = [key for key in fields.node.pairs if key in ("compute", "graph", "cuda")]
    if len(bodies) > 1:
        cause = f"a spec has one body, and this has both '{bodies[0]}' and '{bodies[1]}'"
        raise fields.key(bodies[1]).error(cause, "remove one of them")
    if not bodies and "template" not in fields:
        fix = "add a formula, such as 'compute: y = x + 1', or one of graph, cuda, template"
        raise fields.node.error("this spec has no body", fix)


def read_graph(section: Node) -> tuple[GraphNode, ...]:
    fix = f"write each like '- {_NODE_EXAMPLE}'"
    nodes = section.items("a list of nodes", fix)
    if not nodes:
        raise section.error("the graph has no nodes", fix)
    return tuple(map(_read_node, nodes))


def _read_node(node: Node) -> GraphNode:
    entries = node.entries(_NODE_EXAMPLE)
    fields = Fields(node, "a graph node")
    if "input" in fields and "inputs" not in fields:
        raise fields.key("input").error("a graph node has no key 'input'", "did you mean 'inputs'?")
    if "output" in fields and "outputs" in fields:
        cause = "this node has both 'output' and 'outputs'"
        raise fields.key("outputs").error(cause, "keep one; either may be a list")
    op = _read_name(fields.required("op", "add"), "an op")
    results = fields["outputs"] if "outputs" in fields else fields.required("output", "y")
    outputs = tuple(_read_name(item, "a value") for item in results.one_or_more())
    if not outputs:
        raise results.error("this node has no output", "name its result, as in 'output: y'")
    options = {
        read_identifier(key, "an option"): read_option(value)
        for key, value in entries
        if key.text not in _NODE_KEYS
    }
    inputs = tuple(map(read_expression, fields["inputs"].one_or_more()))
    return GraphNode(op, inputs, outputs, options, node.where)


def _read_name(node: Node, kind: str) -> Text:
    read_identifier(node, kind)
    return read_text(node, "a name", "write a single word")


def read_functions(section: Node) -> dict[str, Function]:
    entries = section.entries('twice: {args: [a], c: "2 * {a}"}')
    return {key.text: _read_function(key, value) for key, value in entries}


def _read_function(key: Node, value: Node) -> Function:
    name = read_identifier(key, "a function")
    fields = value.fields(f"the function '{name}'", ("args", "c", "reference"), "args: [a]")
    args: dict[str, None] = {}
    for item in fields.required("args", "[a]").one_or_more():
        if read_identifier(item, "an argument") in args:
            raise item.error(f"'{name}' has two arguments named '{item.text}'", "rename one")
        args[item.text] = None
    example = '"2 * {a}"'
    c = read_text(fields.required("c", example), "C code", f"put it in quotes, like {example}")
    for number, line in enumerate(c.text.split("\n"), 1):
        for found in _PLACEHOLDER.finditer(line):
            if found[1] not in args:
                raise SpecError(
                    c.locate(number, found.start(1)),
                    f"'{name}' has no argument {quote(found[1])}",
                    suggest(found[1], args, "add it to 'args'; for C's own braces, write '{ x }'"),
                )
    reference = read_python_expression(fields["reference"]) if "reference" in fields else None
    return Function(name, tuple(args), c, reference, key.where)


def read_template(node: Node, folder: Path) -> Text:
    name = read_text(node, "a file name", "name a template beside the spec, like mine.cu.j2").text
    if "\n" in name:
        raise node.mismatch("a file name", "put the template in a file beside the spec")
    path = folder / name
    if not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder)):
        cause = f"the template {quote(name)} is outside the spec's folder"
        raise node.error(cause, "move it into that folder, or one below it")
    source = read_source(path, named_at=node.where)
    if not source.text.strip():
        raise node.error(f"the template {quote(name)} is empty", "write its kernel")
    if (nul := source.text.find("\0")) >= 0:
        raise SpecError(source.locate(nul), "this is not a text file", "save it as UTF-8")
    starts = (Location(source.file, number, 1, line) for number, line in enumerate(source.lines, 1))
    return Text(source.text, tuple(starts))
