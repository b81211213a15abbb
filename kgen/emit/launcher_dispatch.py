"""Lists the kernels that a C launcher holds for a stage, with the test that picks each one."""

import ast
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from string import Formatter

from kgen import hostexpr
from kgen.emit import host_c
from kgen.manifest import Stage, Variant

_LISTED_RANK = 4  # nearly every layout merges to no more
# nvcc compiles each listed kernel for every combination of a stage and its dtypes. So the more
# of those an op has, the fewer variants it lists besides the fallback.
_MOST_FOR_ALL_VARIANTS = 16
_MOST_FOR_COMMON_VARIANTS = 64
_COMMON_VARIANTS = ("dense", "rows", "scalar")
_RUN_TIME_FACTS = ("rank", "count", "inner", "cross", "reach", "tensors", "lead")


@dataclass(frozen=True)
class Let:
    name: str
    value: str
    fixed: bool  # by the dtypes, so it can be a template argument


@dataclass(frozen=True)
class Choice:
    """One instantiation for each dtype combination."""

    name: str
    lets: tuple[Let, ...]
    needs: tuple[str, ...]  # of the dtypes; unless all hold, the kernel need not even compile
    tests: tuple[str, ...]  # of the layout
    instantiation: str
    tail: tuple[str, ...]


@dataclass(frozen=True)
class Dispatch:
    constants: tuple[Let, ...]
    choices: tuple[Choice, ...]


def list_kernels(
    stage: Stage,
    table: Sequence[Variant],
    types: Mapping[str, str],
    elements: Mapping[str, str],
    most_rank: int,
    combinations: int,
) -> Dispatch:
    """`types` and `elements` give the C++ for each type variable and each tensor's element.

    `combinations` counts the stages of the whole op, once for each choice of dtypes.
    """
    sizes = {name: f"sizeof({elements[name]})" for name in stage.tensors}
    constants = {name: str(value) for name, value in stage.settings.items()}
    constants["widest"] = f"host::largest({{{', '.join(dict.fromkeys(sizes.values()))}}})"
    constants["loaded_bytes"] = " + ".join(sizes[name] for name in stage.loaded) or "0"

    used: set[str] = set()

    def choice(variant: Variant, rank: int, bits: int, fallback: bool = False) -> Choice:
        listing = _Listing(stage, variant, constants, rank, bits)
        made = listing.choice(types, rank < most_rank, fallback)
        used.update(listing.used)
        return made

    choices = []
    rank = min(_LISTED_RANK, most_rank)
    few = combinations > _MOST_FOR_ALL_VARIANTS
    common = _COMMON_VARIANTS if combinations <= _MOST_FOR_COMMON_VARIANTS else ()
    for variant in (variant for variant in table if variant.is_listed):
        strideless = variant.parameters == ("count",) and not variant.access
        if few and not strideless and variant.name not in common:
            continue
        widths = (32, 64) if strideless and not few else (32,)
        if not hostexpr.free_names(variant.let["index_bits"]):
            widths = (hostexpr.evaluate(variant.let["index_bits"], {}),)
        for bits in widths:
            is_fallback = bits == 64 and (strideless or rank == most_rank)
            if variant is not table[-1] or not is_fallback:
                choices.append(choice(variant, rank, bits))
    last = table[-1]
    if few and "{items}" in last.arguments:
        last = replace(last, let={**last.let, "items": "1"})  # each item costs nvcc as much again
    choices.append(choice(last, most_rank, 64, fallback=True))
    lets = (Let(name, value, True) for name, value in constants.items() if name in used)
    return Dispatch(tuple(lets), tuple(choices))


class _Listing:
    """A variant at one rank and index width. It prints only the `let`s that it uses."""

    def __init__(
        self, stage: Stage, variant: Variant, constants: Iterable[str], rank: int, bits: int
    ) -> None:
        self.stage, self.variant, self.rank, self.bits = stage, variant, rank, bits
        self.used = {"blocks", "threads"}
        self.fixed = set(constants)
        self.names = {name: name for name in (*self.fixed, *variant.let)}
        self.names |= {fact: f"work.{fact}" for fact in _RUN_TIME_FACTS}
        for name, text in variant.let.items():
            if self.is_fixed(text):
                self.fixed.add(name)

    def is_fixed(self, text: str) -> bool:
        return self.fixed.issuperset(hostexpr.free_names(text))

    def print(self, text: str) -> str:
        self.used.update(hostexpr.free_names(text))
        return host_c.integer(text, self.names)

    def choice(self, types: Mapping[str, str], limits_rank: bool, fallback: bool) -> Choice:
        variant = self.variant
        tests = _conjuncts(variant.guard)
        if "shape" in variant.parameters or "strides" in variant.parameters:
            tests[:0] = [f"rank <= {self.rank}"] * limits_rank
        if self.bits < 64:
            tests.insert(0, f"index_bits == {self.bits}")
        needs = tuple(self.test(text) for text in tests if self.is_fixed(text))
        checks = tuple(self.test(text) for text in tests if not self.is_fixed(text))
        instantiation, tail = self.instantiation(types), self.tail()
        name = f"{variant.name}, {self.bits}-bit" + ": all other layouts" * fallback
        return Choice(name, self.lets(), needs, checks, instantiation, tail)

    def test(self, text: str) -> str:
        self.used.update(hostexpr.free_names(text))
        return host_c.test(text, self.names)

    def instantiation(self, types: Mapping[str, str]) -> str:
        variant = self.variant
        fields: dict[str, object] = {"rank": self.rank, "index_bits": self.bits}
        for _, name, _, _ in Formatter().parse(variant.arguments):
            if name in self.fixed and name not in fields:
                fields[name] = self.print(name)
            elif name and name not in fields:
                fields[name] = hostexpr.evaluate(variant.let[name], {"rank": self.rank})
        mode = next(iter(variant.access)) if len(variant.access) == 1 else "any"
        arguments = [
            self.stage.arguments.format_map(types),
            variant.arguments.format_map(fields),
            *(f"kg::Access::{mode}" for _ in self.stage.tensors if variant.access),
        ]
        listed = ", ".join(filter(None, arguments))
        return f"{self.stage.prefix}_{variant.kernel}" + (f"<{listed}>" if listed else "")

    def tail(self) -> tuple[str, ...]:
        radices = ", ".join(map(self.print, self.variant.radices))
        operands = range(len(self.stage.tensors) + len(self.stage.positions))
        parts = {
            "count": ["work.count"],
            "dense": ["work.dense()"],
            "shape": [f"work.shape({{{radices}}})" if radices else "work.shape()"],
            "strides": [f"work.strides({operand})" for operand in operands],
        }
        return tuple(part for name in self.variant.parameters for part in parts[name])

    def lets(self) -> tuple[Let, ...]:
        """Last of all, since printing anything else may use one."""
        lets = [
            Let(name, self.print(text), name in self.fixed)
            for name, text in reversed(list(self.variant.let.items()))
            if name in self.used
        ]
        return tuple(reversed(lets))


def _conjuncts(text: str) -> list[str]:
    match hostexpr.parse(text):
        case ast.BoolOp(op=ast.And(), values=values):
            return [ast.unparse(value) for value in values]
        case ast.Constant(value=True):
            return []
    return [text]
