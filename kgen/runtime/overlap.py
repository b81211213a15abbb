"""Whether arrays share memory, decided exactly from their addresses and strides."""

from kgen.runtime.arrays import Region

# The exact problem is NP-hard. Past this much work, views are taken to overlap.
_MOST_WORK = 1_000_000


def overlaps(a: Region, b: Region) -> bool:
    (a_low, a_high), (b_low, b_high) = a.bounds(), b.bounds()
    if max(a_low, b_low) >= min(a_high, b_high):
        return False
    if a.address == b.address:
        return True
    import numpy as np

    # NumPy reads no element, so any addresses will do that are as far apart.
    shift = 16 - min(a_low, b_low)
    first, second = (r._replace(address=r.address + shift).as_numpy() for r in (a, b))
    try:
        return bool(np.shares_memory(first, second, max_work=_MOST_WORK))  # type: ignore[arg-type]
    except (np.exceptions.TooHardError, OverflowError):
        return True


def overlaps_itself(region: Region) -> bool:
    if 0 in region.shape:
        return False
    steps = zip(region.strides, region.shape, strict=True)
    inner = Region(0, (), (), region.itemsize)
    for stride, size in sorted((abs(stride), size) for stride, size in steps if size > 1):
        rest = Region(stride, (size - 1, *inner.shape), (stride, *inner.strides), inner.itemsize)
        if overlaps(inner, rest):
            return True
        inner = rest._replace(address=0, shape=(size, *inner.shape))
    return False


def refuse_self_overlap(name: str, region: Region) -> None:
    if overlaps_itself(region):
        raise ValueError(
            f"'{name}' is written, but it is broadcast or overlaps itself: its shape is "
            f"{region.shape} and its strides, in bytes, are {region.strides}; pass a copy"
        )
