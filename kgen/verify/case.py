"""A case, and the one word that names it on a command line."""

import re
from dataclasses import dataclass
from math import prod

from kgen import limits
from kgen.errors import KgenError, suggest
from kgen.verify.call import Shape
from kgen.verify.layouts import LAYOUTS

LITERAL = "literal"
MOST_ELEMENTS = 1 << 22

_VALUES = (
    "ordinary",
    "defaults",
    "special",
    "constant",
    "other",
    "outside",
    "foreseen",
    "whole",
    "faint",
)
_DRAWN = re.compile(r"(\w+):(0d|[0-9]{1,9}(?:x[0-9]{1,9})*):([a-z]+)([0-9]{0,9})(?::(.+))?")


@dataclass(frozen=True)
class Case:
    """With the spec and a seed, this decides every argument of a call."""

    layout: str  # in `LAYOUTS`, or `LITERAL`
    shape: Shape = ()  # wanted for the output with the most axes; the spec may not allow it
    # "defaults" leaves out the scalars that it can; "constant" changes the one that `draw` numbers.
    # "other" draws the constants again. "outside" sends an index out of range. "foreseen" is the
    # first draw that the op refuses for an index or an empty reduction, before any kernel runs.
    # "whole" numbers add up exactly, and "faint" ones spread attention over all its keys.
    values: str = "ordinary"
    draw: int = 0  # tells apart cases that are otherwise alike; for a literal case, its number
    # Each type variable, each constant that picks a form, and `name=given` for optional inputs.
    # An axis here has that size, whatever the spec's `test` says; a list has that many pieces.
    choices: tuple[tuple[str, str], ...] = ()

    def __str__(self) -> str:
        if self.layout == LITERAL:
            return f"{LITERAL}:{self.draw}"
        shape = "x".join(map(str, self.shape)) or "0d"
        choices = ",".join(f"{name}={value}" for name, value in self.choices)
        parts = (self.layout, shape, f"{self.values}{self.draw or ''}", choices)
        return ":".join(filter(None, parts))


def parse_case(text: str) -> Case:
    if found := re.fullmatch(rf"{LITERAL}:([0-9]{{1,9}})", text):
        return Case(LITERAL, draw=int(found[1]))
    found = _DRAWN.fullmatch(text)
    if not found or found[3] not in _VALUES:
        example = "dense:37x61:ordinary:T=f32"
        raise KgenError(f"'{text}' is not a case; copy one from a failure, or write {example}")
    if found[1] not in LAYOUTS:
        fix = suggest(found[1], LAYOUTS, f"choose from {', '.join(LAYOUTS)}")
        raise KgenError(f"there is no layout '{found[1]}'; {fix}")
    shape = () if found[2] == "0d" else tuple(map(int, found[2].split("x")))
    if len(shape) > limits.RANK or prod(size or 1 for size in shape) > MOST_ELEMENTS:
        most = f"{limits.RANK} axes and {MOST_ELEMENTS:,} elements"
        raise KgenError(f"the case '{text}' is too large; a case has at most {most}")
    pairs = (choice.partition("=") for choice in (found[5] or "").split(",") if choice)
    choices = tuple((name, value) for name, _, value in pairs)
    return Case(found[1], shape, found[3], int(found[4] or 0), choices)
