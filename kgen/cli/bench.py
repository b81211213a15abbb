"""`kgen bench`: how near an op comes to the card's ceiling."""

import json
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kgen.cli import options
from kgen.cli import shapes as call_shapes
from kgen.errors import BackendError
from kgen.runtime.backends import choose, driver
from kgen.runtime.backends.base import H100, GpuBackend
from kgen.spec.library import Library
from kgen.spec.model import Spec

if TYPE_CHECKING:
    from kgen.bench.measure import Measurement
    from kgen.runtime.op import Op

# Even with one-byte elements, a call moves several times what a card's cache holds.
DEFAULT_SHAPE = (32768, 4096)


@click.command("bench")
@click.argument("target", metavar="SPEC")
@click.option("--name", metavar="NAME", help="Which op, of a file that holds several.")
@options.grad("Its backward instead.")
@call_shapes.call_options
@click.option("--backend", type=click.Choice(["cuda", "pycuda"]), help="By default cuda.")
@click.option("--device", type=click.IntRange(min=0), default=0, metavar="N", help="Which GPU.")
@click.option(
    "--sweep",
    metavar="NAME=V,V,...",
    help="Time the call with each of these values of anything that --set takes.",
)
@click.option(
    "--plot",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Also draw the results, as .svg, .png or .pdf.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
def command(
    target: str,
    name: str | None,
    grad: bool,
    shapes: Sequence[str],
    strides: Sequence[str],
    dtypes: Sequence[str],
    settings: Sequence[str],
    backend: str | None,
    device: int,
    sweep: str | None,
    plot: Path | None,
    as_json: bool,
) -> None:
    """Time an op on the GPU, beside a plain copy.

    The time is the median over replays of a CUDA graph of ten calls, on random values of shape
    32768,4096 unless --shape gives another; products, attention, transforms and loops start
    smaller. Bytes are what is read and written, each once.
    """
    from kgen.api import op_for
    from kgen.runtime.tuning import posing

    swept, equals, listed = (sweep or "").partition("=")
    values = options.split_commas([listed])
    if sweep is not None and not (equals and values):
        raise click.UsageError("--sweep takes a name and its values, as in n=1024,4096")
    _check_plot(plot)
    library = Library()
    spec = options.select_one(library, target, name, grad)
    op, calls = op_for(spec, library), []
    for own in [(*settings, f"{swept}={value}") for value in values] or [tuple(settings)]:
        described = shapes, dtypes, own, strides
        call = call_shapes.abstract_call(spec, *described, DEFAULT_SHAPE, bool(op.manifest.methods))
        try:
            posing(op, H100).plan(**call)  # so that a bad call is told before a missing GPU
        except (TypeError, ValueError, IndexError) as error:
            raise click.UsageError(f"{spec.name}: {error}") from None
        calls.append(call)
    gpu = gpu_named("bench", backend, device)
    op, results = posing(op, gpu.target), []
    for call in calls:
        results.append(_result(gpu, spec, op, call))
        if not as_json:
            click.echo(_as_text(results[-1]))
    if as_json:
        click.echo(json.dumps(results if sweep else results[0], indent=2))
    if plot:
        from kgen.bench.plot import draw

        draw(results, swept, values or [spec.name], plot)


def _check_plot(path: Path | None) -> None:
    """Before any time is spent on measuring."""
    if path and path.suffix.lower() not in (".svg", ".png", ".pdf"):
        raise click.UsageError(f"--plot: {path} must end in .svg, .png or .pdf")
    if path and not path.parent.is_dir():
        raise click.UsageError(f"--plot: there is no folder {path.parent}")
    if path and find_spec("matplotlib") is None:
        raise click.UsageError("--plot needs Matplotlib; run: pip install matplotlib")


def _result(gpu: GpuBackend, spec: Spec, op: "Op", call: Mapping[str, Any]) -> dict[str, Any]:
    from kgen.bench.measure import measure
    from kgen.bench.traffic import arrays_of

    plan, measured = op.plan(**call), measure(gpu, spec, op, call)
    return {
        "op": spec.name,
        "backend": gpu.name,
        "device": gpu.describe(),
        "tensors": {
            name: {"dtype": array.dtype_name, "shape": array.shape, "strides": array.strides}
            for name, array in arrays_of(call, plan).items()
        },
        "kernels": [s.launch.instantiation for s in plan.steps if not any(s.counters)],
        **_figures(measured),
    }


def gpu_named(command: str, name: str | None, device: int) -> GpuBackend:
    if problem := driver.problem():
        raise BackendError(f"kgen {command} needs an NVIDIA GPU, but {problem}")
    if name:
        return choose.get("cuda" if name == "cuda" else "pycuda", device)
    return choose.for_device_arrays(device)


def _figures(measured: "Measurement") -> dict[str, Any]:
    return {
        "microseconds": round(measured.seconds * 1e6, 2),
        "bytes": measured.bytes_moved,
        "gb_per_s": round(measured.speed / 1e9, 1),
        "copy_gb_per_s": round(measured.copy_speed / 1e9, 1),
        "percent_of_copy": round(100 * measured.speed / measured.copy_speed, 1),
        "flops": measured.flops,
        "tflop_per_s": round(measured.flops / measured.seconds / 1e12, 2),
        "fits_in_cache": measured.fits_in_cache,
        "in_graph": measured.in_graph,
    }


def _as_text(result: Mapping[str, Any]) -> str:
    tensors = result["tensors"].items()
    lines = [
        f"{result['op']} on the {result['backend']} back end: {result['device']}",
        *(f"  {name}: {tensor['dtype']}{list(tensor['shape'])}" for name, tensor in tensors),
        *(f"  kernel {kernel}" for kernel in result["kernels"]),
        f"{result['microseconds']:,.1f} µs for {result['bytes']:,} bytes: "
        f"{result['gb_per_s']:,.0f} GB/s, {result['percent_of_copy']:.0f}% of a copy "
        f"({result['copy_gb_per_s']:,.0f} GB/s)",
    ]
    if result["flops"]:
        lines.append(f"{result['flops']:,} operations: {result['tflop_per_s']:,.1f} TFLOP/s")
    if result["fits_in_cache"]:
        lines.append("The arrays are small enough to stay in the cache; try a larger --shape.")
    if not result["in_graph"]:
        lines.append("PyCUDA's launches cannot be captured, so the gaps between them count too.")
    return "\n".join(lines)
