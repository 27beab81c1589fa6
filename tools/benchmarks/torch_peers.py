"""The peers that take arrays on the GPU. torch carries their queries and results."""

import importlib
from argparse import Namespace
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from dataset import Dataset, Matrix
from interface import Built, Calls, Unsupported, for_euclidean_engine


class TorchPeer:
    def __init__(self, data: Dataset, args: Namespace) -> None:
        self._torch = torch = importlib.import_module("torch")
        if args.device == "cpu" or not torch.cuda.is_available():
            raise Unsupported("it needs a GPU")
        self.device = torch.cuda.get_device_name()
        self._rows, queries = (
            torch.from_numpy(for_euclidean_engine(v, data.metric))
            for v in (data.rows, data.queries)
        )
        self._queries = queries.pin_memory()
        self._k = args.k

    def _host_to_host(self, search: Callable[[Any, int], Any], dtype: Any) -> Callable[..., Matrix]:
        """`search` takes queries on the GPU and an effort, and gives distances and ids there."""
        pinned: list[Any] = []

        def run(effort: int, calls: Calls) -> Matrix:
            for call in calls:
                results = search(self._queries[call].cuda(non_blocking=True).to(dtype), effort)
                if not pinned:  # Buffers of the results' own types need no conversion.
                    shape = (len(self._queries), self._k)
                    pinned.extend(r.cpu().new_empty(shape).pin_memory() for r in results)
                pinned[0][call].copy_(results[0], non_blocking=True)
                pinned[1][call].copy_(results[1], non_blocking=True)
                self._torch.cuda.synchronize()
            return np.asarray(pinned[1].numpy())

        return run


class FlashLib(TorchPeer):
    kinds: tuple[str, ...] = ("exact", "ivf-flat", "graph")
    _MOST_WINDOW = 512

    def __init__(self, data: Dataset, args: Namespace) -> None:
        self._flashlib = importlib.import_module("flashlib")
        if data.metric == "ip":
            raise Unsupported("it has no inner-product search")
        super().__init__(data, args)
        self.version = self._flashlib.__version__
        self._storage = args.flashlib_storage

    def build(self, kind: str, size: int) -> Built:
        flashlib, k = self._flashlib, self._k
        storage = "f32" if kind == "graph" else self._storage  # A graph makes its own bf16 copy.
        dtype = self._torch.float16 if storage == "f16" else self._torch.float32
        rows = self._rows.cuda().to(dtype)
        index: Any = None

        def scan_all(queries: Any, _: int) -> Any:
            return flashlib.flash_knn(queries, rows, k)

        def scan_lists(queries: Any, probes: int) -> Any:
            return flashlib.flash_ivf_flat_search(index, queries, k, nprobe=probes)

        def walk_graph(queries: Any, window: int) -> Any:
            width = 4 if window >= 128 else 2
            return flashlib.flash_cagra_search(
                index, queries, k, itopk_size=window, search_width=width
            )

        if kind == "exact":
            built = Built(storage, self._host_to_host(scan_all, dtype))
        elif kind == "ivf-flat":
            index = flashlib.flash_ivf_flat_build(rows, size)
            built = Built(
                storage, self._host_to_host(scan_lists, dtype), "probes", range(1, size + 1)
            )
        else:
            index = flashlib.flash_cagra_build(rows, graph_degree=size)
            windows = range(max(k, 16), max(k, self._MOST_WINDOW) + 1)
            built = Built("bf16", self._host_to_host(walk_graph, dtype), "window", windows)
        self._torch.cuda.synchronize()
        return built


class Cuvs(TorchPeer):
    """cuVS works on its thread's default stream, which CUDA orders with torch's default stream."""

    kinds: tuple[str, ...] = ("exact", "ivf-flat", "graph")
    _MOST_WINDOW = 1024

    def __init__(self, data: Dataset, args: Namespace) -> None:
        self.version = importlib.import_module("cuvs").__version__
        super().__init__(data, args)
        # Without a pool, each search would allocate its scratch from the driver.
        importlib.import_module("rmm").reinitialize(pool_allocator=True, initial_pool_size=2**32)
        self._resources = importlib.import_module("cuvs.common").Resources()
        self._metric = "inner_product" if data.metric == "ip" else "sqeuclidean"

    def build(self, kind: str, size: int) -> Built:
        torch, k = self._torch, self._k
        name = {"exact": "brute_force", "ivf-flat": "ivf_flat", "graph": "cagra"}[kind]
        module = importlib.import_module(f"cuvs.neighbors.{name}")
        keeps_bytes = self._rows.dtype == torch.uint8 and kind != "exact"
        label, dtype = ("u8", torch.uint8) if keeps_bytes else ("f16", torch.float16)
        rows = self._indexed = self._rows.cuda().to(dtype)  # An index may only refer to its rows.
        build = partial(module.build, resources=self._resources)
        if kind == "exact":
            index = build(rows, metric=self._metric)
        elif kind == "ivf-flat":
            index = build(module.IndexParams(metric=self._metric, n_lists=size), rows)
        else:
            degrees = {"graph_degree": size, "intermediate_graph_degree": 2 * size}
            index = build(module.IndexParams(metric=self._metric, **degrees), rows)
        torch.cuda.synchronize()

        @cache
        def settings(effort: int) -> list[Any]:
            effort_name = "itopk_size" if kind == "graph" else "n_probes"
            return [] if kind == "exact" else [module.SearchParams(**{effort_name: effort})]

        @cache
        def buffers(count: int) -> tuple[Any, Any, Any]:
            """A graph writes its ids as uint32, which CuPy gives as a view of the tensor."""
            distances = torch.empty((count, k), device="cuda")
            ids = distances.to(torch.int32 if kind == "graph" else torch.int64)
            if kind != "graph":
                return distances, ids, ids
            return distances, ids, importlib.import_module("cupy").asarray(ids).view(np.uint32)

        def search(queries: Any, effort: int) -> Any:
            distances, ids, written = buffers(len(queries))
            arguments = (*settings(effort), index, queries, k, written, distances)
            module.search(*arguments, resources=self._resources)
            return distances, ids

        run = self._host_to_host(search, dtype)
        if kind == "graph":
            return Built(label, run, "window", range(k, max(k, self._MOST_WINDOW) + 1))
        return Built(label, run, efforts=range(1, size + 1))
