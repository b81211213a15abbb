"""A run's saved results, as Markdown tables."""

from collections.abc import Callable, Mapping, Sequence
from statistics import geometric_mean
from typing import Any

Record = Mapping[str, Any]

# Each figure's title, its wording, and its target.
_HOST: dict[str, tuple[str, Callable[[Record], str], str]] = {
    "small_call": (
        "One small call on torch tensors",
        lambda f: (
            f"{f['kgen_us']:.1f} µs, {f['kgen_us'] / f['torch_add_us']:.2f}× "
            f"`torch.add` ({f['torch_add_us']:.1f} µs)"
        ),
        "≤ 1.25×",
    ),
    "first_result": (
        "Spec to first result, empty cache",
        lambda f: f"{f['seconds']:.2f} s",
        "≤ 0.2 s",
    ),
    "new_shapes": (
        "New shapes in one layout class",
        lambda f: f"{f['compiles']} compiles in {f['shapes']} shapes",
        "none",
    ),
    "build": (
        "`kgen build` of one spec, whole process",
        lambda f: (
            f"{f['seconds']:.2f} s; {f['seconds_200_lines']:.2f} s for 200 lines, "
            f"{f['seconds_2000_lines']:.2f} s for 2,000"
        ),
        "≤ 0.5 s; linear",
    ),
}


def markdown(results: Record) -> str:
    versions = ", ".join(f"{name} {version}" for name, version in results["versions"].items())
    parts = [f"{results['card']}; {versions}; commit {results['commit']}, {results['date']}."]
    if rows := results["workloads"]:
        copy = results["copy_gb_per_s"]
        parts.append(f"Speeds are in GB/s. A plain copy ran at {copy:,.0f}.")
        for family in dict.fromkeys(row["family"] for row in rows):
            parts += _family(family, [row for row in rows if row["family"] == family], copy)
    if results["host"]:
        lines = [_host_line(name, figure) for name, figure in results["host"].items()]
        parts.append(_table(["On the host", "kgen", "Target"], lines, text_columns=3))
    return "\n\n".join(parts)


def _family(family: str, rows: Sequence[Record], copy: float) -> list[str]:
    heading = [family.capitalize(), "Size", "Eager", "Compiled", "kgen", "% of copy", "Target"]
    lines = [_workload_line(row, copy) for row in rows]
    parts = [_table([*heading, "× better peer", "Peak / output MB"], lines, text_columns=2)]
    if gains := [gain for row in rows if not row["nearby"] and (gain := _gain(row))]:
        parts.append(
            f"Over {len(gains)} workloads at their main size, the geometric mean is "
            f"{geometric_mean(gains):.2f}× the better peer, and the least is {min(gains):.2f}×."
        )
    return parts


def _workload_line(row: Record, copy: float) -> list[str]:
    name = "(nearby)" if row["nearby"] else f"`{row['name']}`"
    if "error" in row:
        return [name, row["size"], "", "", "failed", "", str(row["target"]), "", ""]
    speeds, gain = row["gb_per_s"], _gain(row)
    return [
        name,
        row["size"],
        *(f"{speeds[who]:,.0f}" if who in speeds else "" for who in ("eager", "compiled", "kgen")),
        f"{100 * speeds['kgen'] / copy:.1f}",
        str(row["target"]),
        f"{gain:.2f}" if gain else "",
        " / ".join(f"{row['bytes'][key] / 1e6:,.1f}" for key in row.get("bytes", ())),
    ]


def _gain(row: Record) -> float | None:
    speeds: Mapping[str, float] = row.get("gb_per_s", {})
    return speeds["kgen"] / max(speeds["eager"], speeds["compiled"]) if "eager" in speeds else None


def _host_line(name: str, figure: Record) -> list[str]:
    title, wording, target = _HOST[name]
    return [title, "failed" if "error" in figure else wording(figure), target]


def _table(heading: Sequence[str], lines: Sequence[Sequence[str]], text_columns: int) -> str:
    rule = ["---"] * text_columns + ["--:"] * (len(heading) - text_columns)
    return "\n".join(f"| {' | '.join(line)} |" for line in (heading, rule, *lines))
