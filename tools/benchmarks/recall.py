"""One rule for every engine: a hit is a result within the k-th true distance, in float64."""

import numpy as np
from dataset import Dataset, Matrix
from harness import InputError

_BLOCK_VALUES = 2**17  # A block of this many values keeps its temporary arrays in the cache.


def true_distances(data: Dataset, queries: Matrix, rows: Matrix) -> Matrix:
    """The distance from query `queries[i]` to row `rows[i]`. Euclidean distances are squared."""
    result = np.empty(len(rows))
    step = max(1, _BLOCK_VALUES // data.rows.shape[1])
    for first in range(0, len(rows), step):
        block = slice(first, first + step)
        a = data.queries[queries[block]].astype(np.float64)
        b = data.rows[rows[block]].astype(np.float64)
        if data.metric == "euclidean":
            a -= b
            result[block] = _dots(a, a)
        elif data.metric == "ip":
            result[block] = -_dots(a, b)
        else:
            norms = np.sqrt(_dots(a, a) * _dots(b, b))
            result[block] = 1 - _dots(a, b) / np.where(norms > 0, norms, 1)
    return result


def _dots(a: Matrix, b: Matrix) -> Matrix:
    return np.asarray(np.einsum("ij,ij->i", a, b))


def _distance_table(data: Dataset, ids: Matrix) -> Matrix:
    queries = np.repeat(np.arange(len(ids)), ids.shape[1])
    return true_distances(data, queries, ids.ravel()).reshape(ids.shape)


def check_truth(data: Dataset, neighbors: Matrix) -> None:
    """Refuses truth of other rows or another metric, which would make any result a hit."""
    remedy = "use --find-truth"
    if len(neighbors) != len(data.queries):
        counts = f"{len(neighbors)} rows for {len(data.queries)} queries"
        raise InputError(f"{data.name}:/neighbors has {counts}; {remedy}")
    if neighbors.min() < 0 or neighbors.max() >= len(data.rows):
        raise InputError(f"{data.name}:/neighbors holds ids that are no row's number; {remedy}")
    sample = _distance_table(data, neighbors[:100, :100].astype(np.int64))
    if (np.diff(sample) < -1e-2 * np.abs(sample).max()).any():
        raise InputError(f"{data.name}:/neighbors is not in {data.metric} order; {remedy}")


class Recall:
    def __init__(self, data: Dataset, neighbors: Matrix) -> None:
        """`neighbors` holds the ids of each query's k nearest rows."""
        self._data = data
        neighbors = neighbors.astype(np.int64)
        self._offsets = np.arange(len(neighbors))[:, None] * len(data.rows)
        self._true_pairs = (np.sort(neighbors) + self._offsets).ravel()
        kth = _distance_table(data, neighbors).max(axis=1)
        self._limits = kth + 1e-12 * np.abs(kth)

    def __call__(self, found: Matrix) -> float:
        """An id that is repeated counts once, and one that is no row's does not count."""
        ids = np.sort(found.astype(np.int64))
        valid = (ids >= 0) & (ids < len(self._data.rows))
        valid[:, 1:] &= ids[:, 1:] != ids[:, :-1]
        # Only a result that the truth does not list needs its distance.
        pairs = ids + self._offsets
        places = np.searchsorted(self._true_pairs, pairs).clip(max=self._true_pairs.size - 1)
        listed = valid & (self._true_pairs[places] == pairs)
        queries, ranks = np.nonzero(valid & ~listed)
        tied = true_distances(self._data, queries, ids[queries, ranks]) <= self._limits[queries]
        return float((listed.sum() + tied.sum()) / self._true_pairs.size)
