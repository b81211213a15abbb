"""Gradients of the Fourier transforms: each is a multiple of the inverse."""

from typing import Any

from kgen.ir import movement
from kgen.ir.gradients import windows
from kgen.ir.gradients.backward import Backward, Rule
from kgen.ir.program import Transform
from kgen.spec.model import GROUP

_INVERSES: dict[str, Any] = {"fft": "ifft", "ifft": "fft", "rfft": "irfft", "irfft": "rfft"}
# Any other bin of a real transform stands for its mirror image too.
_IS_ALONE = "f == 0 or 2 * f == n"


def _transform(back: Backward, index: int, grad: int) -> None:
    build, node = back.build, back.node(index)
    (x,), kind, axes, into = node.args, node.detail.kind, node.detail.axes, node.detail.into
    if GROUP in axes:
        raise back.refusal(index, f"{kind}() over '...'", "give those axes a name")
    length = back.size(into) if kind == "irfft" else back.count(axes)
    flat = axes[0]
    if kind == "irfft":
        flat = back.new_axis(f"{into}_bins", f"size({into}) // 2 + 1")
    elif axes[1:]:
        flat = back.new_axis("_".join(axes), " * ".join(f"size({axis})" for axis in axes))

    if kind == "rfft":
        grad = back.formula(
            f"g * where({_IS_ALONE}, 1, 0.5)", g=grad, f=back.position(into), n=length
        )
    terms = build.convert(back.spread(grad, [into], index), node.type)
    result_axes = back.axes(terms) - {into} | {flat}
    detail = Transform(_INVERSES[kind], (into,), flat)
    share = build.varying("transform", detail, build.type(x), result_axes, [terms])
    text = {"ifft": "g / n", "irfft": f"g * where({_IS_ALONE}, 1.0, 2.0) / n"}.get(kind, "g * n")
    share = back.formula(text, g=share, f=back.position(flat), n=length)
    if kind == "irfft":
        share = windows.read(back, share, {flat: back.position(*axes)})
    elif axes[1:]:
        share = movement.at(build, share, {flat: back.position(*axes)}, "error")
    back.give(x, share)


RULES: dict[str, Rule] = {"transform": _transform}
