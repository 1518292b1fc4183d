"""Values laid out by group: the heart of a counting sort."""

import numpy as np

from farout.core.arrays import Floats, Ints
from farout.stats.compiled import primitive


def stable_order(codes: Ints) -> Ints:
    """A stable argsort. Sorting each code packed with its place is several times as fast."""
    shift = len(codes).bit_length()
    small = not len(codes) or int(codes.max()).bit_length() + shift <= 32
    packed: np.ndarray = codes.astype(np.uint32 if small else np.int64)
    packed <<= shift
    packed |= np.arange(len(codes), dtype=packed.dtype)
    packed.sort()
    packed &= (1 << shift) - 1
    return packed.astype(np.int64, copy=False)


@primitive(saving=4e-9)
def scatter(values: Floats, codes: Ints, offsets: Ints, out: Floats) -> None:
    """Write each group's values to `out` in order, from that group's offset on."""
    sizes = np.bincount(codes, minlength=len(offsets))
    slots = np.repeat(offsets - (np.cumsum(sizes) - sizes), sizes)
    slots += np.arange(len(codes))
    out[slots] = values.take(stable_order(codes))
