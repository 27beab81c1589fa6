"""Chooses the efforts to measure: the numbers of probes, or the windows of a graph search.

Each new effort may cost an engine a compilation, so they are few.
"""

import math
from collections.abc import Callable, Sequence

FIRST_EFFORT = 16
LOWEST_RECALL = 0.85  # The curve goes on down to its first point below this.
RESOLUTION = 1 / 32  # An effort within this share of the least one is close enough.


def _between(low: int, high: int, recalls: dict[int, float], target: float) -> int:
    """Guesses the effort between `low` and `high` that reaches the recall `target`.

    Misses fall about as a power of the effort, so this comes closer than bisection does.
    """
    above, wanted, below = (math.log(1.00001 - r) for r in (recalls[low], target, recalls[high]))
    share = (above - wanted) / (above - below) if recalls[high] < 1 else 0.5
    return math.ceil(low * math.pow(high / low, share))


def explore(recall_at: Callable[[int], float], efforts: range, targets: Sequence[float]) -> None:
    """Calls `recall_at` once for each point of a curve, and the least effort for each target."""
    recalls: dict[int, float] = {}

    def visit(effort: int) -> int:
        effort = min(max(effort, efforts[0]), efforts[-1])
        if effort not in recalls:
            recalls[effort] = recall_at(effort)
        return effort

    low = high = visit(FIRST_EFFORT)
    while recalls[high] < max(targets) and high < efforts[-1]:
        high = visit(2 * high)
        # An engine may round a low effort up, so only two doublings in vain show its limit.
        before = recalls.get(high // 4, 0)
        if before > 0 and recalls[high] < before + 1e-4:
            break
    while recalls[low] >= min(LOWEST_RECALL, *targets) and low > efforts[0]:
        low = visit(low // 2)

    for target in targets:
        while enough := [effort for effort, recall in recalls.items() if recall >= target]:
            high = min(enough)
            low = max((effort for effort in recalls if effort < high), default=high)
            step = max(1, int(high * RESOLUTION))
            if high - low <= step:
                break
            visit(max(low + 1, min(_between(low, high, recalls, target), high - step)))
