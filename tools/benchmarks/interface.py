"""The interface behind which halfnn and its peers are measured."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from dataset import Matrix

Calls = list[slice]  # The queries of each call.


class Unsupported(Exception):
    """The engine has no way to do what was asked."""


@dataclass(frozen=True)
class Built:
    """An index. Its search takes an effort, and returns once all ids are in host memory."""

    label: str
    search: Callable[[int, Calls], Matrix]
    effort_name: str = "probes"
    efforts: range = range(1, 2)


class Engine(Protocol):
    version: str
    device: str
    kinds: tuple[str, ...]

    def build(self, kind: str, size: int) -> Built:
        """`size` is the number of lists, or a graph's degree."""


def for_euclidean_engine(vectors: Matrix, metric: str) -> Matrix:
    """The peers have no cosine distance, but rank unit vectors in the same order."""
    if metric != "cosine":
        return vectors
    vectors = vectors.astype(np.float32)
    norms = np.linalg.norm(vectors, axis=1, keepdims=True)
    vectors /= np.where(norms > 0, norms, 1)
    return vectors


def calls_of(queries: int, batch: int | None) -> Calls:
    """Cuts the first `queries` into calls of `batch` queries, or by default into one."""
    size = batch or queries
    return [slice(first, min(first + size, queries)) for first in range(0, queries, size)]
