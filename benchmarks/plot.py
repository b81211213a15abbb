"""Draws a run's sweep: speed against width, for each op and number of rows."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from benchmarks.report import Record, sweep_lines
from kgen.errors import KgenError

_STYLES = {
    "kgen": ("kgen", "#0b6bcb", "o"),
    "compiled": ("torch.compile", "#d9730d", "s"),
    "eager": ("PyTorch eager", "#6b7280", "^"),
}


def draw(results: Record, path: Path) -> None:
    lines = sweep_lines(results)
    if not lines:
        raise KgenError("these results have no sweep; run the benchmarks with --sweep")
    ops, counts = (list(dict.fromkeys(key[part] for key in lines)) for part in (0, 1))
    figure = Figure(figsize=(3 * len(counts), 2.7 * len(ops) + 0.5), layout="constrained")
    grid = figure.subplots(len(ops), len(counts), sharex=True, sharey="col", squeeze=False)
    for (op, rows), points in lines.items():
        axes = grid[ops.index(op)][counts.index(rows)]
        for who, (label, colour, marker) in _STYLES.items():
            speeds = {width: row.get("gb_per_s", {}).get(who) for width, row in points.items()}
            timed = {width: speed for width, speed in speeds.items() if speed}
            axes.plot([*timed], [*timed.values()], label=label, c=colour, marker=marker, ms=3)
        is_capped = any(row["shape"][0] < rows for row in points.values())
        title = f"{op}, {'up to ' * is_capped}{rows:,} row{'s' * (rows > 1)}"
        axes.set(title=title, yscale="log")
        axes.set_xscale("log", base=2)
        axes.grid(alpha=0.3)
    figure.supxlabel(f"Width of a row ({results['card']}, bf16)")
    figure.supylabel("GB/s")
    grid[0][0].legend()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "kgen"}):
        figure.savefig(path, format="svg", metadata={"Date": None})
