"""The benchmarks' command line."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.util import find_spec
from pathlib import Path

import click

from benchmarks.report import markdown
from kgen.cli import FAILED
from kgen.cli.options import split_commas
from kgen.errors import KgenError

RESULTS = Path(__file__).parent / "results"


@click.command()
@click.option(
    "--only",
    multiple=True,
    metavar="NAME,...",
    help="Only these workloads, families (pointwise, movement, host) or host figures.",
)
@click.option("--nearby", is_flag=True, help="Also time each workload at its nearby sizes.")
@click.option("--no-peers", is_flag=True, help="Time only kgen and the copy; no host figures.")
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Where to save the results. By default a new file in benchmarks/results/.",
)
@click.option("--commit", metavar="ID", help="The commit to record, outside a git checkout.")
@click.option(
    "--table",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Run nothing, and print these saved results.",
)
def main(
    only: Sequence[str],
    nearby: bool,
    no_peers: bool,
    out: Path | None,
    commit: str | None,
    table: Path | None,
) -> None:
    """Time kgen beside PyTorch eager, torch.compile and a plain copy, and print Markdown tables."""
    if table:
        try:
            click.echo(markdown(json.loads(table.read_text("utf-8"))))
        except (ValueError, KeyError, TypeError):
            raise click.UsageError(f"{table} does not hold results saved by --out") from None
        return
    if find_spec("torch") is None:
        raise click.UsageError("the benchmarks need PyTorch; run: pip install torch")
    from benchmarks import run

    out = out or RESULTS / f"{datetime.now(UTC):%Y%m%d-%H%M%S}.json"
    try:
        workloads, figures = run.select(split_commas(only))
        if no_peers and not only:
            figures = []
        results = run.run(workloads, figures, nearby, not no_peers, commit, out)
    except (KgenError, OSError) as error:
        raise click.UsageError(str(error)) from None
    click.echo(markdown(results))
    click.echo(f"saved {out}", err=True)
    if any("error" in row for row in (*results["workloads"], *results["host"].values())):
        raise click.exceptions.Exit(FAILED)


if __name__ == "__main__":
    main(prog_name="python -m benchmarks")
