"""Draws what `kgen bench` measured."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure


def draw(
    results: Sequence[Mapping[str, Any]], swept: str, values: Sequence[str], path: Path
) -> None:
    """A bar for each result, under the speed of a copy; and the operations, if there are any."""
    first, has_flops = results[0], any(result["flops"] for result in results)
    units = {"gb_per_s": "GB/s", **({"tflop_per_s": "TFLOP/s"} if has_flops else {})}
    figure = Figure(figsize=(6.4, 1 + 2.6 * len(units)), layout="constrained")
    panels = figure.subplots(len(units), sharex=True, squeeze=False)[:, 0]
    for panel, (key, unit) in zip(panels, units.items(), strict=True):
        bars = panel.bar(range(len(results)), [result[key] for result in results], color="#0b6bcb")
        panel.bar_label(bars, fmt="{:,.0f}")
        panel.set_ylabel(unit)
    panels[0].axhline(first["copy_gb_per_s"], color="#6b7280", linestyle="--", label="a plain copy")
    panels[0].legend(loc="lower right")
    panels[0].set_title(f"{first['op']} on {first['device']}", parse_math=False)
    panels[-1].set_xticks(range(len(results)), values, parse_math=False)
    panels[-1].set_xlabel(swept, parse_math=False)
    figure.savefig(path)
