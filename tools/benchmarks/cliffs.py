"""Finds the points of a sweep that are much slower than their neighbours."""

import math
from collections.abc import Sequence


def excess(sizes: Sequence[int], seconds: Sequence[float]) -> list[float]:
    """The ratio of each time to the most that its neighbours explain. `sizes` must rise.

    A time should be no more than that of the next size, grow no faster than the size, and lie on or
    below the line between its neighbours on log axes.
    """
    ratios = []
    for i, size in enumerate(sizes):
        limits = list(seconds[i + 1 : i + 2])
        if i > 0:
            limits.append(seconds[i - 1] * size / sizes[i - 1])
        if 0 < i < len(sizes) - 1:
            share = math.log(size / sizes[i - 1]) / math.log(sizes[i + 1] / sizes[i - 1])
            limits.append(seconds[i - 1] * (seconds[i + 1] / seconds[i - 1]) ** share)
        ratios.append(seconds[i] / min(limits, default=seconds[i]))
    return ratios
