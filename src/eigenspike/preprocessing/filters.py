"""Sums of rows or of delayed copies, in float32: the arithmetic that touches every sample."""

from math import prod

import numpy as np

from eigenspike.compute import inner_kernel
from eigenspike.vectors import LANES, load, store, zeros

TERMS = 8  # filters have a multiple of this many taps
SWEEP = 64  # values: enough separate sums to keep the processor's multipliers busy


def padded(count: int, multiple: int = TERMS) -> int:
    return -(-count // multiple) * multiple


def aligned(*shape: int) -> np.ndarray:
    """An empty float32 array that starts on a cache line, so that no vector straddles two.

    Made by NumPy and not in a kernel, a large one gets huge pages, which are quicker to map.
    """
    size = prod(shape)
    roomy = np.empty(size + 16, np.float32)
    skip = -roomy.__array_interface__["data"][0] % 64 // 4
    return roomy[skip : skip + size].reshape(shape)


@inner_kernel
def weighted_sum(
    source: np.ndarray, starts: np.ndarray, stride: int, weights: np.ndarray, out: np.ndarray
) -> None:
    """out[t] = Σ weights[k] × source[starts[k] × stride + t]: a mix of rows, or a FIR filter.

    The last vector overlaps the one before it, so `out` must lie apart from what is read.
    """
    if len(out) >= SWEEP:
        for step in range(0, len(out), SWEEP):
            t, sums = min(step, len(out) - SWEEP), zeros(SWEEP)
            for k in range(len(weights)):
                sums += weights[k] * load(source, starts[k] * stride + t, SWEEP)
            store(out, t, sums)
    elif len(out) >= LANES:
        for step in range(0, len(out), LANES):
            t, few = min(step, len(out) - LANES), zeros(LANES)
            for k in range(len(weights)):
                few += weights[k] * load(source, starts[k] * stride + t, LANES)
            store(out, t, few)
    else:
        for t in range(len(out)):
            one = zeros(1)
            for k in range(len(weights)):
                one += weights[k] * load(source, starts[k] * stride + t, 1)
            store(out, t, one)
