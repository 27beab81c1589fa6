"""halfnn as an algorithm of ann-benchmarks."""

from typing import Any

import numpy as np
from ann_benchmarks.algorithms.base.module import BaseANN
from numpy.typing import NDArray

import halfnn

Array = NDArray[Any]


class Halfnn(BaseANN):  # type: ignore[misc]
    def __init__(self, metric: str, options: dict[str, Any]) -> None:
        """`options` are those of `halfnn.Index.build`."""
        self._metric, self._options = metric, options
        self._probes: int | None = None

    def fit(self, rows: Array) -> None:
        self._index = halfnn.Index.build(rows, metric=self._metric, **self._options)

    def set_query_arguments(self, probes: int) -> None:
        self._probes = probes

    def query(self, query: Array, count: int) -> Array:
        ids: Array = self._index.search(query, count, probes=self._probes)[0]
        return ids[: len(self._index)]

    def prepare_batch_query(self, queries: Array, count: int) -> None:
        """The runner does not time this. The queries stay on the host, so their upload is timed."""
        self._queries = halfnn.pinned_empty(queries.shape, queries.dtype)
        self._queries[...] = queries
        self._ids = halfnn.pinned_empty((len(queries), count), np.int64)
        self._distances = halfnn.pinned_empty((len(queries), count), np.float32)

    def run_batch_query(self) -> None:
        out = self._ids, self._distances
        self._index.search(self._queries, self._ids.shape[1], probes=self._probes, out=out)

    def batch_query(self, queries: Array, count: int) -> None:
        self._ids = self._index.search(queries, count, probes=self._probes)[0]

    def get_batch_results(self) -> Array:
        """Leaves out the -1 that pads short results, which the runner would read as a row."""
        return self._ids[:, : len(self._index)]

    def get_additional(self) -> dict[str, Any]:
        info = self._index.info()
        return {"device": info.device_name, "device_bytes": info.memory_bytes}

    def __str__(self) -> str:
        settings = self._options | ({"probes": self._probes} if self._probes else {})
        return f"halfnn({', '.join(f'{name}={value}' for name, value in settings.items())})"
