"""halfnn and its peers as engines. A peer is imported when its engine is made."""

import importlib
import importlib.metadata
import os
from argparse import Namespace
from collections.abc import Callable
from typing import Any

import numpy as np
from dataset import Dataset, Matrix
from interface import Built, Calls, Engine, for_euclidean_engine
from pinned import pinned_copy, pinned_results
from torch_peers import Cuvs, FlashLib

import halfnn


class Halfnn:
    kinds: tuple[str, ...] = ("exact", "ivf-flat", "auto")

    def __init__(self, data: Dataset, args: Namespace) -> None:
        self._data, self._args = data, args
        self._place: dict[str, Any] = {"device": args.device, "threads": args.threads or 0}
        self.version = halfnn.__version__
        self.device = halfnn.Index.build(data.rows[:1], **self._place).info().device_name
        self._queries = pinned_copy(data.queries)
        self._ids, self._distances = pinned_results(len(data.queries), args.k)

    def _search(self, index: halfnn.Index, calls: Calls, **effort: Any) -> Matrix:
        for call in calls:
            out = self._ids[call], self._distances[call]
            index.search(self._queries[call], self._args.k, out=out, **effort)
        return self._ids

    def _build_default(self) -> Built:
        """This index is asked for a recall. Audits are off, so that an effort is repeatable."""
        data, args = self._data, self._args
        index = halfnn.Index.build(
            data.rows, metric=data.metric, storage=args.storage, audit=False, **self._place
        )
        info = index.info()
        label = info.storage + (f" with {info.code_bits}-bit codes" if info.code_bits else "")

        def search(effort: int, calls: Calls) -> Matrix:
            return self._search(index, calls, recall=1 - 4 / effort)

        return Built(label, search, "recall 1 - 4 /", range(8, 40_001))

    def build(self, kind: str, size: int) -> Built:
        if kind == "auto":
            return self._build_default()
        args, exact = self._args, kind == "exact"
        index = halfnn.Index.build(
            self._data.rows,
            kind=kind,
            metric=self._data.metric,
            lists=None if exact else size,
            storage=args.storage,
            quantize=None if exact else args.quantize,
            **self._place,
        )
        info = index.info()

        def search(probes: int, calls: Calls) -> Matrix:
            return self._search(index, calls, probes=probes)

        label = info.storage + (f" quantized to {info.quantize}" if info.quantize else "")
        return Built(label, search, efforts=range(1, info.lists + 1))


class Faiss:
    kinds: tuple[str, ...] = ("exact", "ivf-flat", "ivf-sq8")
    _MOST_GPU_PROBES = 2048

    def __init__(self, data: Dataset, args: Namespace) -> None:
        self._faiss = faiss = importlib.import_module("faiss")
        self.version = faiss.__version__
        if args.threads:
            faiss.omp_set_num_threads(args.threads)
        on_gpu = args.device != "cpu" and faiss.get_num_gpus() > 0
        self._gpu = faiss.StandardGpuResources() if on_gpu else None
        self.device = "GPU" if on_gpu else f"CPU, {faiss.omp_get_max_threads()} threads"
        self._metric = faiss.METRIC_INNER_PRODUCT if data.metric == "ip" else faiss.METRIC_L2
        rows, queries = (for_euclidean_engine(v, data.metric) for v in (data.rows, data.queries))
        self._holds_bytes = rows.dtype == np.uint8
        self._rows = rows.astype(np.float32, copy=False)
        self._queries = pinned_copy(queries.astype(np.float32))
        self._ids, self._distances = pinned_results(len(queries), args.k)
        self._k = args.k

    def _empty_index(self, kind: str, lists: int) -> tuple[Any, str]:
        faiss, dim = self._faiss, self._rows.shape[1]
        if kind == "exact":
            return faiss.IndexFlat(dim, self._metric), "f32"
        centroids = faiss.IndexFlat(dim, self._metric)
        if kind == "ivf-flat":
            return faiss.IndexIVFFlat(centroids, dim, lists, self._metric), "f32"
        codes = faiss.ScalarQuantizer
        code = codes.QT_8bit_direct if self._holds_bytes else codes.QT_8bit
        index = faiss.IndexIVFScalarQuantizer(centroids, dim, lists, code, self._metric, False)
        return index, "u8" if self._holds_bytes else "8-bit codes"

    def build(self, kind: str, size: int) -> Built:
        index, label = self._empty_index(kind, size)
        most_probes = size
        if self._gpu is not None:
            options = self._faiss.GpuClonerOptions()
            options.indicesOptions = self._faiss.INDICES_32_BIT
            index = self._faiss.index_cpu_to_gpu(self._gpu, 0, index, options)
            most_probes = min(size, self._MOST_GPU_PROBES)
        index.train(self._rows)
        index.add(self._rows)

        def search(probes: int, calls: Calls) -> Matrix:
            if kind != "exact":
                index.nprobe = probes
            for call in calls:
                out = {"D": self._distances[call], "I": self._ids[call]}
                index.search(self._queries[call], self._k, **out)
                if self._gpu is not None:  # A copy to pinned memory may still be on its way.
                    self._gpu.syncDefaultStreamCurrentDevice()
            return self._ids

        return Built(label, search, efforts=range(1, most_probes + 1))


class Hnswlib:
    kinds: tuple[str, ...] = ("graph",)
    _MOST_WINDOW = 2048

    def __init__(self, data: Dataset, args: Namespace) -> None:
        self._hnswlib = importlib.import_module("hnswlib")
        self.version = importlib.metadata.version("hnswlib")
        self._threads = args.threads or len(os.sched_getaffinity(0))
        self.device = f"CPU, {self._threads} threads"
        self._space = "ip" if data.metric == "ip" else "l2"
        self._rows, self._queries = (
            for_euclidean_engine(v, data.metric).astype(np.float32, copy=False)
            for v in (data.rows, data.queries)
        )
        self._k = args.k

    def build(self, kind: str, size: int) -> Built:
        """The graph's lowest layer has twice as many links for each row as hnswlib's M."""
        index = self._hnswlib.Index(self._space, self._rows.shape[1])
        index.init_index(len(self._rows), M=max(2, size // 2))
        index.add_items(self._rows)
        ids = np.empty((len(self._queries), self._k), np.int64)

        def search(window: int, calls: Calls) -> Matrix:
            index.set_ef(window)
            for call in calls:
                ids[call] = index.knn_query(self._queries[call], self._k, self._threads)[0]
            return ids

        return Built("f32", search, "window", range(self._k, max(self._k, self._MOST_WINDOW) + 1))


ENGINES: dict[str, Callable[[Dataset, Namespace], Engine]] = {
    "halfnn": Halfnn,
    "cuvs": Cuvs,
    "faiss": Faiss,
    "flashlib": FlashLib,
    "hnswlib": Hnswlib,
}
TITLES = {
    "halfnn": "halfnn",
    "cuvs": "cuVS",
    "faiss": "Faiss",
    "flashlib": "FlashLib",
    "hnswlib": "hnswlib",
}
