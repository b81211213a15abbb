"""Any formula of algorithms, loops and complex numbers is refused, or keeps to the contracts."""

import random

import pytest

from kgen.errors import SpecError
from kgen.ir.primitives import PRIMITIVES

LEAVES = ("x", "w", "z", "ids", "s", "s", "n", "2", "0.5", "1j", "alpha", "(x > 0)")
SHAPES = (
    *(f"({{}} {operator} {{}})" for operator in ("+", "-", "*", "/", "**", "==", "//")),
    *(
        f"{name}({{}})"
        for name in ("abs", "sqrt", "tanh", "conj", "real", "imag", "relu", "sigmoid")
    ),
    *(f"{name}({{}} + x, over=n)" for name in ("sum", "prod", "var", "max", "cumsum", "cumprod")),
    "complex({}, {})",
    "cast({}, c64)",
    "where({}, {}, {})",
    "({} + x).at(n=n + 1, outside={})",
    "dot({} * x, {}, over=n)",
    "attend({} + x, {}, over=n, mask={})",
    "ifft(fft({} + x, over=n, into=f), over=f, into=n)",
    "irfft(rfft({} + x, over=n, into=g), over=g, into=n)",
)
LOOPS = ("", "for t in steps(t):\n  ", "for _ in range(9):\n  ")
COMPLEX = {"load", "at", "where", "complex", "transform", "reduce", "scan"}
COMPLEX |= {"carried", "loop", "final", "history"}


def formula(rng, depth):
    if depth == 0:
        return rng.choice(LEAVES)
    return rng.choice(SHAPES).format(*(formula(rng, rng.randrange(depth)) for _ in range(3)))


def check(program):
    nodes, options = program.nodes, program.domain.options
    for index in program.needed_by(program.stores.values()):
        node = nodes[index]
        args = [nodes[arg] for arg in node.args]
        if "complex" in program.domain.kinds(node.type):
            assert node.op in COMPLEX
        if node.op in PRIMITIVES.keys() - {"where"} or node.op in ("convert", "dot", "attend"):
            assert not any(options(arg.type) & {"c64", "c128"} for arg in args)
        if node.op in ("reduce", "scan", "dot", "transform"):
            assert all(arg.axes >= set(node.detail.axes) for arg in args)
        for carried, following in program.states_of(index) if node.op == "loop" else ():
            assert (
                nodes[following].type == nodes[carried].type == nodes[nodes[carried].args[0]].type
            )
            assert nodes[following].axes <= nodes[carried].axes


@pytest.mark.parametrize("seed", range(2))
def test_random_formulas(lower, seed):
    rng, lowered = random.Random(seed), 0
    for _ in range(60):
        compute = (
            f"s = {rng.choice(['0', 'w', '1j'])}\n{rng.choice(LOOPS)}s = {formula(rng, 3)}\ny = s"
        )
        try:
            forms = lower(
                dtypes={"T": ["f16", "f64"], "C": ["c64", "c128"]},
                inputs={"x": "T[t, n]", "w": "f16[n]", "z": "C[t]", "ids": "i8[n]"},
                scalars={"alpha": 1.0},
                outputs={"y": "C[t, n]"},
                compute=compute,
            )
        except SpecError:
            continue
        lowered += 1
        for form in forms:
            check(form.program)
    assert lowered > 20
