"""Puts a user's words into C++ safely: as identifiers, as comments, and within the line width."""

import itertools
import re
import textwrap
from collections.abc import Iterable, Sequence

WIDTH = 100
_MOST_ALIGNMENT = 48

_KEYWORDS = """
alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t
char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr
constinit continue decltype default delete do double dynamic_cast else enum explicit export extern
false float for friend goto if inline int long mutable namespace new noexcept not not_eq nullptr
operator or or_eq private protected public register reinterpret_cast requires restrict return short
signed sizeof static static_assert static_cast struct switch template this thread_local throw true
try typedef typeid typename typeof union unsigned using virtual void volatile wchar_t while xor
xor_eq
"""
_BUILT_IN = "kg threadIdx blockIdx blockDim gridDim warpSize size_t"
# Macros that a compiler, or a header that nvcc includes unasked, may define.
_MACROS = """
errno linux unix i386 stdin stdout stderr complex imaginary math_errhandling L_tmpnam L_ctermid
L_cuserid P_tmpdir
"""
KEYWORDS = frozenset(_KEYWORDS.split())
UNUSABLE = frozenset(f"{_KEYWORDS} {_BUILT_IN} {_MACROS}".split())
_MAY_BE_MACRO = re.compile(r"[A-Z][A-Z0-9_]{2,}|M_[A-Z0-9]\w*|(cuda|cu|CU)[A-Z_]\w*")


class Names:
    """The identifiers that are taken in one C++ scope."""

    def __init__(self, reserved: Iterable[str] = ()) -> None:
        self._taken = set(reserved)
        self._last_number: dict[str, int] = {}

    def copy(self) -> "Names":
        return Names(self._taken)

    def __contains__(self, name: str) -> bool:
        return name in self._taken

    def claim(self, preferred: str) -> str:
        """`preferred` itself where C++ allows it and it is free; else the nearest that is."""
        # Leading and doubled underscores are the compiler's.
        stem = re.sub(r"[\W_]+", "_", preferred, flags=re.ASCII).strip("_")
        if not stem or stem[0].isdigit():
            stem = f"v{stem}"
        name = stem
        if name in UNUSABLE or _MAY_BE_MACRO.fullmatch(name):
            name += "_"
        while name in self._taken:
            number = self._last_number[stem] = self._last_number.get(stem, 1) + 1
            name = f"{stem}_{number}" + "_" * bool(_MAY_BE_MACRO.fullmatch(stem))
        self._taken.add(name)
        return name

    def claim_prefix(self, preferred: str, endings: Sequence[str]) -> str:
        """One that is free with an underscore and each ending. Alone, it may be a keyword."""
        stem = self.copy().claim(f"{preferred}_kernels").rpartition("_kernels")[0]
        prefixes = (stem if number == 1 else f"{stem}_{number}" for number in itertools.count(1))
        prefix = next(p for p in prefixes if all(f"{p}_{end}" not in self for end in endings))
        self._taken.update(f"{prefix}_{ending}" for ending in endings)
        return prefix


def size_name(axis: str) -> str:
    return "t_size" if axis == "t" else f"size_{axis}"  # size_t is a type


def comment(text: str, indent: str = "") -> str:
    """`text` as `//` lines, none of which can run on into the next. `indent` follows the `//`."""
    lines = []
    for line in text.strip("\n").splitlines():
        plain = "".join(c if c.isprintable() else " " for c in line.expandtabs(4)).rstrip()
        own_indent = plain[: len(plain) - len(plain.lstrip())][:40]
        parts = textwrap.wrap(
            plain,
            WIDTH - len(indent) - 3,
            subsequent_indent=own_indent + "    " * bool(indent),
            break_on_hyphens=False,
        )
        for part in parts or [""]:
            # A final backslash, or its trigraph, would make the next line part of the comment.
            ending = " //" if part.endswith(("\\", "??/")) else ""
            lines.append(f"// {indent}{part}{ending}".rstrip())
    return "\n".join(lines)


def wrap(statement: str, indent: int = 0) -> str:
    """Breaks a line of C++ without string literals at spaces, outermost first, to fit the width.

    `indent` is how far the line will be indented, if it is not already.
    """
    own = len(statement) - len(statement.lstrip(" "))
    lines = []
    margin = start = anchor = own
    opened: list[int] = []  # the column that follows each bracket still open
    while indent + margin + len(statement) - start > WIDTH:
        end = _break_point(statement, start, max(WIDTH - indent - margin, 20), len(opened))
        if end is None:
            break
        lines.append(" " * margin + statement[start:end].rstrip())
        for position in range(start, end):
            if (change := _depth_change(statement, position)) > 0:
                opened.append(margin + position - start + 1)
            elif change < 0 and opened:
                opened.pop()
        if opened and indent + opened[-1] <= _MOST_ALIGNMENT:
            margin = anchor = opened[-1]
        else:  # never to the left of an earlier line of the same brackets
            margin = (anchor if anchor in opened else own) + 4
        start = end + 1
    lines.append(" " * margin + statement[start:])
    return ("\n" + " " * indent).join(lines)


def _depth_change(text: str, position: int) -> int:
    character = text[position]
    if character in "<>":
        # A template's brackets touch what they follow; comparisons and shifts stand apart.
        before = text[max(position - 3, 0) : position].rstrip("<>")
        if before.endswith((" ", "-")) and not text.endswith("template ", 0, position):
            return 0
    return (character in "([{<") - (character in ")]}>")


def _break_point(text: str, start: int, room: int, depth: int) -> int | None:
    best: tuple[int, int] | None = None
    for position in range(start + 1, len(text)):
        if position > start + room and best is not None:
            break
        depth += _depth_change(text, position - 1)
        if text[position] == " ":
            # After a comma or an operator; a line that is mostly empty is the last resort.
            before = text[position - 1]
            after_operator = not before.isalnum() and " " in text[max(position - 3, 0) : position]
            binds = 2 if before in "*/" else 1  # a sum is broken before a product
            cost = 3 * depth + (0 if before == "," else binds if after_operator else 75)
            cost += 30 * (position - start < room // 3)
            if best is None or cost <= best[0]:
                best = cost, position
    return None if best is None else best[1]


def braces(items: Iterable[object]) -> str:
    return "{" + ", ".join(map(str, items)) + "}"
