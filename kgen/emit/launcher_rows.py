"""Lists the kernels that a C launcher holds for a row stage: a few of the table's, each with one
plan in place of the many that a Python call chooses among.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from kgen.emit.launcher_dispatch import Dispatch, Listing, Subject, dispatch_of
from kgen.manifest import Variant
from kgen.schedule.pointwise import VEC

_MOST_FOR_ALL_PLANS = 16  # combinations of a stage and its dtypes, for each of which nvcc works
_MOST_FOR_COMMON_PLANS = 64
_ITEMS = "minimum(4, most_items)"


@dataclass(frozen=True)
class _Plan:
    variant: str
    mode: str  # the access of every tensor
    let: dict[str, str]
    guard: str = ""  # in place of the variant's


_COLUMNS = _Plan("columns_streamed", "gathered", {"lanes": "1", "warps": "4", "items": _ITEMS})
_HELD = _Plan(
    "held",
    "aligned",
    {"vec": VEC, "lanes": "32", "warps": "16", "items": _ITEMS},
    "length > 0 and grain >= vec and used_warps <= 16",
)
_STREAMED = _Plan(
    "streamed_peeled",
    "flat",
    {"warps": "16", "items": _ITEMS},
    "length > 512 and lead.step == 1",
)
_FALLBACK = _Plan("streamed", "gathered", {"vec": "1", "warps": "4", "items": "1"})


def list_row_kernels(subject: Subject, table: Sequence[Variant], combinations: int) -> Dispatch:
    plans = [_HELD] * (combinations <= _MOST_FOR_COMMON_PLANS)
    if combinations <= _MOST_FOR_ALL_PLANS:
        plans = [_COLUMNS, _HELD, _STREAMED]
    variants = {variant.name: variant for variant in table}
    listings = [_RowListing(subject, variants[p.variant], p) for p in (*plans, _FALLBACK)]
    return dispatch_of(subject, listings)


class _RowListing(Listing):
    def __init__(self, subject: Subject, variant: Variant, plan: _Plan) -> None:
        guard = plan.guard or variant.guard
        if plan.mode != "gathered":
            guard += f" and all(not t.moves or {variant.access[plan.mode]} for t in tensors)"
        is_fallback = plan is _FALLBACK
        self._outer_rank = subject.most_rank if is_fallback else 2
        pinned = replace(
            variant,
            guard=guard,
            let={**variant.let, **plan.let},
            arguments=variant.arguments.replace("{outer_rank}", str(self._outer_rank)),
            access={plan.mode: "True"},
        )
        super().__init__(subject, pinned, 64 if is_fallback else 32, is_fallback)
        self.rank = subject.most_rank if is_fallback else 1

    def limits(self) -> Iterator[str]:
        if not self.is_fallback:
            yield "index_bits == 32"
            yield f"outer_rank <= {self._outer_rank}"
            yield f"rank <= {self.rank}"

    def tail(self) -> tuple[str, ...]:
        places = range(len(self.stage.tensors + self.stage.positions))
        strides = (f"work.strides({place})" for place in places)
        shapes = ("work.outer.shape()", "work.row.shape()", "host::Unsplit()")
        return (*shapes, *strides, *self.parameter("indexed"))
