"""Vectors that every type holds exactly, and their neighbours in float64."""

from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
DIM = 25

_values = np.random.default_rng(1).integers(0, 128, (2140, DIM), dtype=np.uint8)
_values.flags.writeable = False
ROWS, QUERIES, MORE = np.split(_values, [2000, 2040])


def distances(rows, queries, metric="sqeuclidean"):
    rows, queries = np.asarray(rows, np.float64), np.atleast_2d(queries).astype(np.float64)
    if metric == "ip":
        return -(queries @ rows.T)
    if metric == "cosine":
        norms = np.outer(np.linalg.norm(queries, axis=1), np.linalg.norm(rows, axis=1))
        return 1 - queries @ rows.T / norms
    squared = ((queries[:, None] - rows) ** 2).sum(2)
    return squared if metric == "sqeuclidean" else np.sqrt(squared)


def oracle(queries=QUERIES, k=10, rows=ROWS, ids=None, metric="sqeuclidean"):
    """Ties go to the lower id, and missing hits are -1 at +inf."""
    table = distances(rows, queries, metric)
    ids = np.broadcast_to(np.arange(len(rows)) if ids is None else ids, table.shape)
    order = np.lexsort((ids, table))[:, :k]
    missing = ((0, 0), (0, k - order.shape[1]))
    found = np.pad(np.take_along_axis(ids, order, 1), missing, constant_values=-1)
    apart = np.pad(np.take_along_axis(table, order, 1), missing, constant_values=np.inf)
    if np.ndim(queries) == 1:
        found, apart = found[0], apart[0]
    return found.astype(np.int64), apart.astype(np.float32)


def oracle_within(allowed, queries=QUERIES, k=10):
    return oracle(queries, k, ROWS[allowed], np.arange(len(ROWS))[allowed])


def range_oracle(radius, limit=None, allowed=...):
    ids, apart = oracle_within(allowed, k=limit or len(ROWS))
    inside = apart <= radius
    offsets = np.concatenate([[0], inside.sum(1).cumsum()]).astype(np.int64)
    return offsets, ids[inside], apart[inside]


def assert_same(found, expected):
    for one, other in zip(found, expected, strict=True):
        assert (type(one), one.dtype, one.shape) == (np.ndarray, other.dtype, other.shape)
        np.testing.assert_array_equal(one, other)
