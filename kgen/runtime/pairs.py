"""What autograd gets from the compiler: a forward op and its backward, for one kind of call."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from kgen.manifest import Value

if TYPE_CHECKING:
    from kgen.runtime.op import Op


@dataclass(frozen=True)
class Request:
    given: tuple[str, ...]  # the optional inputs that are passed
    constants: Mapping[str, Value]  # all of them
    dtypes: Mapping[str, str]  # of each type variable
    wanted: tuple[str, ...]  # the inputs and updates whose gradients are needed


@dataclass(frozen=True, eq=False)
class Pair:
    """Both ops lack the optional inputs that are not given, and take the scalars and constants."""

    # The op, with more outputs after its own. None if the op itself will do.
    forward: "Op | None"
    # Takes those of `seeds` that have a gradient. The op that it returns takes every input, every
    # update as it was before the call, `saved`, and those gradients. It returns one gradient for
    # each of `wanted`, in the order of the spec, with `...` as it was broadcast.
    backward: Callable[[Collection[str]], "Op"]
    saved: Mapping[str, str]  # an argument of the backward: the forward's output to pass for it
    seeds: Mapping[str, str]  # an output or update that can have a gradient: the argument for it
    read: frozenset[str]  # of other inputs and updates, the backward needs only shape and dtype


Differentiate = Callable[[Request], Pair]
