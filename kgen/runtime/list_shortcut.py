"""Repeats a call on lists of torch tensors, doing little for each piece.

As in `kgen.runtime.shortcut`, a call like one that the general path has run needs only its guards,
its allocations and its launches.
"""

import operator
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import torch

from kgen.runtime.arguments import Arguments
from kgen.runtime.arrays import Abstract
from kgen.runtime.backends.base import Launcher
from kgen.runtime.planning import CallPlan
from kgen.runtime.shortcut import (
    INTERNALS,
    MOST_KEYS,
    MOST_PER_KEY,
    allocator,
    is_plain,
    tensor_facts,
)
from kgen.runtime.unit import Unit


class _Shortcut(NamedTuple):
    guard: Callable[..., bool]
    plan: CallPlan
    launchers: Sequence[Launcher]
    stream: Callable[[], int]
    allocate: Mapping[str, Callable[[], Any]]  # the outputs that are not passed
    workspace: Callable[[], Any] | None
    spans: Sequence[int]  # of the tensors that are passed
    written: Sequence[int]  # which of those are


class ListShortcuts:
    def __init__(self, unit: Unit) -> None:
        self._shaping = unit.shaping_scalars
        self._known: dict[Hashable, tuple[_Shortcut, ...]] = {}

    def _key(self, call: Arguments, pointers: Sequence[int]) -> Hashable:
        return (
            tuple(call.arrays),
            tuple([tensor.numel() for tensor in call.arrays.values()]),
            tuple([pointer & 15 if pointer else None for pointer in pointers]),
            repr([call.constants, *(call.scalars[name] for name in self._shaping)]),
            call.options,
            torch.is_grad_enabled(),
            torch.is_inference_mode_enabled(),
        )

    def run(self, call: Arguments) -> list[Any] | None:
        """The results; None if the call must take the general path."""
        tensors = list(call.arrays.values())
        try:
            pointers = [tensor.data_ptr() for tensor in tensors]
            known = self._known.get(self._key(call, pointers), ())
            found = next(s for s in known if s.guard(*tensors) and s.plan.serves(call.scalars))
        except Exception:  # not such a call, or not tensors; the general path says what is wrong
            return None
        if found.written and _may_overlap(pointers, found):
            return None
        plan = found.plan
        values = plan.check(call.scalars)
        made = {name: allocate() for name, allocate in found.allocate.items()}
        addresses = dict(zip(call.arrays, pointers, strict=True))
        addresses.update(zip(made, [tensor.data_ptr() for tensor in made.values()], strict=True))
        if found.workspace:
            block = found.workspace()
            addresses |= {n: block.data_ptr() + a.address for n, a in plan.workspaces.items()}
        stream = found.stream()
        for launch, words in zip(
            found.launchers, plan.arguments(values, addresses, 0), strict=True
        ):
            launch(words, stream)
        if found.written:
            torch._C._increment_version([tensors[index] for index in found.written])
        return plan.results(call.arrays | made)

    def remember(
        self,
        call: Arguments,
        views: Mapping[str, Abstract],
        written: Sequence[str],
        plan: CallPlan,
        launchers: Sequence[Launcher],
    ) -> None:
        """Unusual calls are passed over."""
        tensors = list(call.arrays.values())
        if plan.checks or not all(map(is_plain, tensors)):
            return
        key = self._key(call, [tensor.data_ptr() for tensor in tensors])
        others = self._known.get(key, ())
        if not set(plan.unit.shaping_scalars) <= set(self._shaping) or any(
            other.plan is plan and other.guard(*tensors) for other in others
        ):
            return
        device, places = tensors[0].device, {name: n for n, name in enumerate(call.arrays)}
        on_gpu, scratch = device.type == "cuda", Abstract([plan.workspace_bytes], "u8")
        shortcut = _Shortcut(
            guard=_guard(tensors),
            plan=plan,
            launchers=launchers,
            stream=partial(torch._C._cuda_getCurrentRawStream, device.index) if on_gpu else int,
            allocate={n: allocator(a, device) for n, a in plan.outputs.items() if n not in places},
            workspace=allocator(scratch, device) if plan.workspaces else None,
            spans=[views[name].span for name in call.arrays],
            written=[places[name] for name in written],
        )
        if len(self._known) >= MOST_KEYS:
            self._known.clear()
        self._known[key] = (shortcut, *others)[:MOST_PER_KEY]


def _guard(tensors: Sequence[Any]) -> Callable[..., bool]:
    with suppress(AttributeError, TypeError):
        # One each, since a guard of several refuses a tensor that comes twice.
        make = partial(INTERNALS.TensorGuards, dynamic_dims_sizes=None, dynamic_dims_strides=None)
        checks = [make(tensor).check for tensor in tensors]
        return lambda *others: all(map(operator.call, checks, others))

    def describe(others: Sequence[Any]) -> list[Any]:
        return [(tensor_facts(t), t.requires_grad, t.is_inference()) for t in others]

    facts = describe(tensors)
    return lambda *others: describe(others) == facts


def _may_overlap(pointers: Sequence[int], shortcut: _Shortcut) -> bool:
    """Whether a written tensor's bytes, from first to last, meet another's."""
    written, end, written_end = set(shortcut.written), 0, 0
    # torch's strides are never negative, so a tensor starts at its address.
    for index in sorted(range(len(pointers)), key=pointers.__getitem__):
        start, span = pointers[index], shortcut.spans[index]
        if span and start < (end if index in written else written_end):
            return True
        end = max(end, start + span)
        if index in written:
            written_end = max(written_end, start + span)
    return False
