"""What a call of an op becomes while torch.compile or torch.export traces it."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch

from kgen.runtime.arguments import returned
from kgen.runtime.op import LIVE, Op
from kgen.runtime.pytorch.calls import Call, pieces_of
from kgen.runtime.pytorch.registered import registered


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def call_by_key(key: str, args: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
    """Dynamo records this call without looking inside, and the next stage traces through it."""
    return call_traced(LIVE[key], args, keywords)


def call_traced(op: Op, args: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
    given = op.signature.match(args, keywords)
    chosen = op.signature.chosen(given)
    call = Call(op, op.signature.with_defaults(given), op.signature.read_options(chosen))
    outs = op.signature.read_out(chosen["out"]) if chosen.get("out") is not None else {}
    if not (call.passed or outs):
        raise TypeError(f"{op.__name__} takes no tensor, so in a trace it needs out=")
    written = {tensor.name: outs.get(tensor.name) for tensor in call.declared("output")}
    device = next((pieces_of(out)[0].device for out in outs.values()), None)
    if outs:
        call = call.with_results(outs)
    results = registered(op).run(call, device)
    for place, (name, out) in enumerate(written.items()):
        if out is None:
            continue
        for target, result in zip(pieces_of(out), pieces_of(results[place]), strict=True):
            if (target.shape, target.dtype) != (result.shape, result.dtype):
                wanted = f"{result.dtype} of shape {tuple(result.shape)}"
                raise ValueError(f"the output '{name}' must be {wanted}")
            target.copy_(result)
        results[place] = out
    return returned(results)
