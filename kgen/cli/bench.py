"""`kgen bench`: how near an op comes to the card's ceiling."""

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import click

from kgen.cli import options
from kgen.cli import shapes as call_shapes
from kgen.errors import BackendError
from kgen.runtime.backends import choose, driver
from kgen.runtime.backends.base import H100, GpuBackend
from kgen.spec.library import Library

if TYPE_CHECKING:
    from kgen.bench.measure import Measurement

# Even with one-byte elements, a call moves several times what a card's cache holds.
DEFAULT_SHAPE = (32768, 4096)


@click.command("bench")
@click.argument("target", metavar="SPEC")
@click.option("--name", metavar="NAME", help="Which op, of a file that holds several.")
@options.grad("Its backward instead.")
@call_shapes.call_options
@click.option("--backend", type=click.Choice(["cuda", "pycuda"]), help="By default cuda.")
@click.option("--device", type=click.IntRange(min=0), default=0, metavar="N", help="Which GPU.")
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
    as_json: bool,
) -> None:
    """Time an op on the GPU, beside a plain copy.

    The time is the median over replays of a CUDA graph of ten calls, on random values of shape
    32768,4096 unless --shape gives another; products, attention, transforms and loops start
    smaller. Bytes are what is read and written, each once.
    """
    from kgen.api import op_for
    from kgen.bench.measure import measure
    from kgen.bench.traffic import arrays_of
    from kgen.runtime.tuning import posing

    library = Library()
    spec = options.select_one(library, target, name, grad)
    op = op_for(spec, library)
    described = shapes, dtypes, settings, strides
    call = call_shapes.abstract_call(spec, *described, DEFAULT_SHAPE, bool(op.manifest.methods))
    try:
        posing(op, H100).plan(**call)  # so that a bad call is told before a missing GPU
    except (TypeError, ValueError, IndexError) as error:
        raise click.UsageError(f"{spec.name}: {error}") from None
    gpu = _gpu(backend, device)
    op = posing(op, gpu.target)
    plan, measured = op.plan(**call), measure(gpu, spec, op, call)
    result = {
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
    click.echo(json.dumps(result, indent=2) if as_json else _as_text(result))


def _gpu(name: str | None, device: int) -> GpuBackend:
    if problem := driver.problem():
        raise BackendError(f"kgen bench needs an NVIDIA GPU, but {problem}")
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
