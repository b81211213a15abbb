"""The keyword options that an op takes besides the arguments in its spec."""

from functools import lru_cache
from typing import Any

from kgen.manifest import GROUP, Manifest, Tensor

BACKWARD = "_backward"  # after an op's name


def declaration(tensor: Tensor) -> str:
    dims = (dim[0] if len(dim) == 1 else f"({', '.join(dim)})" for dim in tensor.dims)
    return f"{tensor.dtype}[{', '.join(dims)}]"


@lru_cache(maxsize=256)
def piece_names(name: str, count: int) -> tuple[str, ...]:
    return tuple(f"{name}[{number}]" for number in range(count))


def owner(array: str) -> str:
    """The tensor that an array is, or the list that it is a piece of."""
    return array.partition("[")[0]


def takes_axis(tensor: Tensor) -> bool:
    """Whether it is declared `[..., a]`, so that `axis=` can move its last dimension."""
    return len(tensor.dims) == 2 and tensor.dims[0] == (GROUP,)


def may_keep_dims(tensor: Tensor, manifest: Manifest) -> bool:
    """Whether it is an output with `...` that lacks the axis which `axis=` chooses."""
    chosen = {t.dims[1] for t in manifest.tensors if t.role != "output" and takes_axis(t)}
    is_plain = tensor.role == "output" and not (tensor.is_list or takes_axis(tensor))
    return is_plain and (GROUP,) in tensor.dims and chosen.isdisjoint(tensor.dims)


def keyword_for(option: str, manifest: Manifest) -> str:
    """The option's name, with underscores after it if one of the op's arguments has that name."""
    taken = {tensor.name for tensor in manifest.tensors if tensor.role != "output"}
    taken |= {parameter.name for parameter in manifest.scalars + manifest.constants}
    return free_keyword(option, taken)


def free_keyword(option: str, taken: set[str]) -> str:
    while option in taken:
        option += "_"
    return option


def gradient_names(op: Any) -> tuple[dict[str, str], dict[str, str]]:
    """What a backward op calls the gradients that it takes, and those that it returns.

    `op` is the forward's manifest or spec.
    """
    names: tuple[dict[str, str], dict[str, str]] = {}, {}
    taken = {own.name for own in (*op.tensors, *op.scalars, *op.constants)} | set(op.dtypes)
    taken.update(axis for tensor in op.tensors for dim in tensor.dims for axis in dim)
    for name, role in ((tensor.name, tensor.role) for tensor in op.tensors):
        stems = f"grad_{name}", f"grad_old_{name}" if role == "update" else f"grad_{name}"
        for found, stem, lacks in zip(names, stems, ("input", "output"), strict=True):
            if role != lacks:
                found[name] = free_keyword(stem, taken)
                taken.add(found[name])
    return names


def options_of(manifest: Manifest) -> dict[str, str]:
    """The options that mean something to this op, each with its keyword."""
    outputs = [tensor for tensor in manifest.tensors if tensor.role == "output"]
    required = [t for t in manifest.tensors if t.role != "output" and not t.optional]
    fixed = {tensor.dtype for tensor in required}
    stacks = any(tensor.is_list and tensor.dims == ((GROUP,),) for tensor in required)
    useful = {
        "out": bool(outputs),
        "dtype": any(variable not in fixed for variable in manifest.dtypes),
        "shape": any((GROUP,) in tensor.dims for tensor in outputs)
        and not any((GROUP,) in tensor.dims for tensor in required),
        "axis": any(map(takes_axis, required)) or (stacks and any(map(takes_axis, outputs))),
        "keepdims": any(map(takes_axis, required))
        and any(may_keep_dims(tensor, manifest) for tensor in outputs),
    }
    return {option: keyword_for(option, manifest) for option in useful if useful[option]}
