"""An algorithm stage written by hand, so that the host's side of one can be tested alone."""

from dataclasses import replace
from pathlib import Path

from kgen import manifest as m
from kgen.resources import device_headers
from kgen.runtime.backends.base import Source
from kgen.runtime.op import Op

MAPPED = m.Method(
    "mapped",
    guard="arch == 90 and left.is_plain and left.dtype == f32 and left.k.reach == 4"
    " and not left.backwards and m.rank == k.rank == 1 and k.count <= 64",
    suits="m.count > 2",
    let={"blocks": "m.count", "threads": "1"},
    runs=(
        m.Run(
            "mapped",
            "",
            shared="264",
            maps=(m.TensorMap("left", ("k.count", "m.count"), ("left.m.step",), ("64", "1")),),
        ),
    ),
    listed=(m.Listed(ranks={"m": 1, "k": 1}, index_bits=32),),
)


def _split(name, words):
    return m.Method(
        name,
        guard="True",
        let={
            "words": str(words),
            "parts": "clamp(length // 8, 1, multiprocessors)",
            "blocks": "m.count",
            "threads": "1",
        },
        runs=(
            m.Run("part", "{words}", shared="4 * words", integers=("turn", "parts"), times="parts"),
            m.Run("merge", "", integers=("parts",)),
        ),
        scratch="4 * m.count * parts",
        listed=(m.Listed(),),
    )


STAGE = m.Stage(
    prefix="sums",
    arguments="",
    axes=("...", "k"),
    tensors=("x", "y"),
    loaded=("x",),
    written=("y",),
    table="sums",
    settings={"length": "size(k)"},
    values=(("scale", "f64"),),
    groups=(m.Group("m", ("...",)), m.Group("k", ("k",), is_needed=False)),
    ports=(
        m.Port("left", ("m", "k"), ("x",), moved="x", handed=(("stored", "f32"),)),
        m.Port("result", ("m",), ("y",), stored="y", given=(("stored", "f32"),)),
    ),
    bundle="sums_ports",
)
MANIFEST = m.Manifest(
    name="sums",
    dtypes={},
    tensors=(
        m.Tensor("x", "input", "f32", (("...",), ("k",))),
        m.Tensor("y", "output", "f32", (("...",),)),
    ),
    forms=(m.Form({}, (STAGE,), sizes=(("k", "dim(x, -1)"),)),),
    tables={},
    scalars=(m.Parameter("scale", "float", 1.0),),
    methods={"sums": (MAPPED, _split("roomy", 50_000), _split("split", 1))},
)
CUDA = Path(__file__).with_name("method_kernels.cu").read_text()


def sums(backend=None, methods=None):
    manifest = replace(MANIFEST, methods={"sums": methods}) if methods else MANIFEST
    return Op(manifest, Source("sums.cu", CUDA, device_headers(), {}), None, backend=backend)
