"""A call on torch tensors that may be traced, so that its sizes may be symbols."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import torch

from kgen.manifest import GROUP, Tensor
from kgen.runtime.arguments import Options
from kgen.runtime.arrays import Abstract
from kgen.runtime.arrays.adapter import element_type
from kgen.runtime.outputs import lay_out, results_of
from kgen.runtime.shapes import group_slice
from kgen.runtime.variables import solve_dtypes
from kgen.signature import piece_names

if TYPE_CHECKING:
    from kgen.runtime.op import Op


@dataclass(frozen=True)
class Call:
    op: "Op"
    values: Mapping[str, Any]  # every argument by name; None for an optional input left out
    options: Options

    def declared(self, *roles: str) -> list[Tensor]:
        return [tensor for tensor in self.op.manifest.tensors if tensor.role in roles]

    @property
    def passed(self) -> list[Tensor]:
        return [t for t in self.declared("input", "update") if self.values[t.name] is not None]

    def arrays(self) -> Iterator[tuple[str, Any]]:
        """With each piece of a list by itself."""
        for tensor in self.passed:
            own = pieces_of(self.values[tensor.name])
            names = piece_names(tensor.name, len(own)) if tensor.is_list else [tensor.name]
            yield from zip(names, own, strict=True)

    def with_values(self, values: Mapping[str, Any]) -> "Call":
        return replace(self, values={**self.values, **values})

    def with_results(self, outs: Mapping[str, Any]) -> "Call":
        """With the `dtype=` and `shape=` that these outputs imply."""
        views = self._samples(outs)
        dtypes = solve_dtypes(self.op.manifest, views, self.options)
        options = self.options._replace(dtype=tuple(dtypes.items()))
        for tensor in (t for t in self.declared("output") if t.name in outs and (GROUP,) in t.dims):
            options = options._replace(
                shape=views[tensor.name].shape[group_slice(tensor, views[tensor.name])]
            )
        return replace(self, options=options)

    def dtypes(self) -> dict[str, str]:
        return solve_dtypes(self.op.manifest, self._samples({}), self.options)

    def _samples(self, outs: Mapping[str, Any]) -> dict[str, Abstract]:
        """Each tensor, or the first piece of each list."""
        tensors = {**{t.name: self.values[t.name] for t in self.passed}, **outs}
        return {name: _view(name, pieces_of(value)[0]) for name, value in tensors.items()}

    def outputs(self) -> list[Any]:
        """An `Abstract` for each output, or a list of them, or None."""
        try:
            return self._outputs()
        except TypeError:  # as when a list's widths are symbols; a call that is wrong raises again
            return self._outputs(specialise=True)

    def _outputs(self, specialise: bool = False) -> list[Any]:
        def fixed(value: Any) -> Any:
            if isinstance(value, tuple | list):
                return tuple(map(fixed, value))
            return int(value) if specialise and isinstance(value, torch.SymInt) else value

        manifest = self.op.manifest
        views = {name: _view(name, array) for name, array in self.arrays()}
        views = {
            n: Abstract(fixed(v.shape), v.dtype_name, fixed(v.strides)) for n, v in views.items()
        }
        scalars = {p.name: fixed(self.values[p.name]) for p in manifest.scalars}
        constants = {p.name: self.values[p.name] for p in manifest.constants}
        laid = lay_out(self.op.unit_for(constants), views, scalars, constants, self.options)
        return results_of(manifest, laid.lists.names, laid.outputs)

    def keywords(self) -> dict[str, Any]:
        """For the op itself."""
        dtype = self.options.dtype
        chosen = self.options._asdict() | {
            "dtype": dict(dtype) if isinstance(dtype, tuple) else dtype
        }
        options = self.op.signature.options
        return {**self.values, **{options[o]: chosen[o] for o in options if o in chosen}}

    def as_list(self, returned: Any) -> list[Any]:
        """One item for each output, from what the op returned."""
        count = len(self.declared("output"))
        return [returned] if count == 1 else list(returned or ())


def pieces_of(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def each(value: Any, change: Any) -> Any:
    """Applies to a tensor, or to every piece of a list."""
    return list(map(change, value)) if isinstance(value, list | tuple) else change(value)


def _view(name: str, tensor: Any) -> Abstract:
    if not isinstance(tensor, torch.Tensor):
        raise TypeError(f"'{name}' must be a torch tensor here, not {type(tensor).__name__}")
    return Abstract(tensor.shape, element_type(name, tensor.dtype), tensor.stride())
