"""Times halfnn against batch size, k and dimension, and marks the points that are cliffs.

Times are warm medians of whole calls through the Python package, from host memory to host memory.
The first two sweeps search the file's rows; the third generates its own.
"""

import argparse
import importlib.util
import itertools
import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from cliffs import excess
from dataset import METRICS, Dataset, Matrix, load
from generated import GpuRows, HostRows
from harness import (
    InputError,
    check_output,
    markdown,
    median_seconds,
    positive,
    replace_file,
    run_script,
)
from pinned import pinned_copy, pinned_results

import halfnn

Record = dict[str, Any]
Series = dict[str, list[float]]

SWEEPS = ("batch", "k", "dim")
FULL = {
    "batches": [1, 2, 4, 8, 16, 32, 64, 128, 129, 200, 256, 512, 1000, 2000, 4000, 10_000]
    + [20_000, 50_000, 100_000],
    "ks": [1, 2, 5, 10, 16, 17, 32, 33, 64, 65, 100, 128, 129, 256, 257, 512, 1024, 2048],
    "dims": [16, 32, 64, 96, 100, 128, 200, 256, 300, 384, 512, 768, 784, 1024, 1536],
    "rows": 200_000,
    "queries": 10_000,
    "budget": 0.03,
}
TINY = {
    "batches": [1, 8, 129],
    "ks": [1, 32, 33],
    "dims": [16, 100],
    "rows": 2000,
    "queries": 50,
    "budget": 0.001,
}
REPEATS = 3
DISTINCT_BATCHES = 64
GENERATED_LISTS, GENERATED_PROBES = 512, 16


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("data", type=Path, nargs="?", metavar="FILE.h5", help="with train and test")
    add("-o", "--output", type=Path, metavar="FILE.json")
    add("--sweeps", nargs="+", choices=SWEEPS, default=SWEEPS)
    for name in ("batches", "ks", "dims"):
        add(f"--{name}", nargs="+", type=positive, metavar="N", help="the points of that sweep")
    add("-k", type=positive, default=10, help="of the batch and dim sweeps")
    add("--queries", type=positive, metavar="N", help="the batch of the k and dim sweeps")
    add("--rows", type=positive, metavar="N", help="generated for each dimension")
    add("--lists", type=positive, metavar="N", help="of the file's index; default: halfnn's choice")
    add("--probes", type=positive, metavar="N", help="default: those for recall 0.95 at k = 10")
    add("--metric", choices=METRICS, help="default: the file's")
    add("--storage", choices=("auto", "u8", "i8", "f16", "bf16", "f32"), default="auto")
    add("--quantize", choices=("i8",))
    add("--device", default="auto")
    add("--budget", type=float, metavar="SECONDS", help="of repeats for each point")
    add("--cliff", type=float, default=1.25, metavar="RATIO", help="the excess that is marked")
    add("--tiny", action="store_true", help="a few small points, to try the script")
    args = parser.parse_args()
    if args.data is None and set(args.sweeps) != {"dim"}:
        parser.error("the batch and k sweeps need FILE.h5")
    for name, default in (TINY if args.tiny else FULL).items():
        value = default if getattr(args, name) is None else getattr(args, name)
        setattr(args, name, sorted(set(value)) if isinstance(value, list) else value)
    return args


def time_search(
    index: halfnn.Index,
    batches: list[Matrix],
    k: int,
    probes: int | None,
    room: tuple[Matrix, Matrix],
    budget: float,
) -> float:
    """The batches take turns, so that a small one does not find its lists in the cache."""
    count = len(batches[0])
    ids, distances = (flat[: count * k].reshape(count, k) for flat in room)
    turns = itertools.cycle(batches)

    def search() -> None:
        index.search(next(turns), k, probes=probes, out=(ids, distances))

    search()
    return median_seconds(search, REPEATS, budget)


def repeated(queries: Matrix, count: int) -> Matrix:
    return np.resize(queries, (count, queries.shape[1]))


def sweep_batch(
    index: halfnn.Index, data: Dataset, probes: int, args: argparse.Namespace
) -> Series:
    most = args.batches[-1]
    queries = repeated(data.queries, max(most, len(data.queries)))
    pageable = np.empty(most * args.k, np.int64), np.empty(most * args.k, np.float32)
    memories = {
        "pinned": (pinned_copy(queries), pinned_results(most * args.k)),
        "pageable": (queries, pageable),
    }
    series = defaultdict(list)
    for size, (name, (source, room)) in itertools.product(args.batches, memories.items()):
        count = max(1, min(len(data.queries) // size, DISTINCT_BATCHES))
        batches = np.split(source[: count * size], count)
        series[name].append(time_search(index, batches, args.k, probes, room, args.budget))
    return series


def sweep_k(index: halfnn.Index, data: Dataset, probes: int, args: argparse.Namespace) -> Series:
    batches = [pinned_copy(repeated(data.queries, args.queries))]
    room = pinned_results(args.queries * args.ks[-1])
    return {
        name: [time_search(index, batches, k, effort, room, args.budget) for k in args.ks]
        for name, effort in ((f"{probes} probes", probes), ("default recall", None))
    }


def sweep_dim(args: argparse.Namespace) -> Record:
    info = halfnn.Index.build(np.zeros((1, 1), np.uint8), device=args.device).info()
    source = GpuRows if info.device != "cpu" and importlib.util.find_spec("torch") else HostRows
    lists = min(GENERATED_LISTS, max(1, args.rows // 64))
    room = pinned_results(args.queries * args.k)
    series = defaultdict(list)
    for dim, storage in itertools.product(args.dims, ("u8", "f16")):
        generator = source(dim)
        batches = [pinned_copy(generator.host_rows(args.queries, storage))]
        rows = generator.rows(args.rows, storage)
        for kind, count in (("ivf-flat", lists), ("exact", None)):
            index = halfnn.Index.build(
                rows, kind=kind, lists=count, storage=storage, device=args.device
            )
            seconds = time_search(index, batches, args.k, GENERATED_PROBES, room, args.budget)
            series[f"{storage} {kind}"].append(seconds)
    title = (
        f"{args.rows:,} generated rows, euclidean, {lists} lists, {GENERATED_PROBES} probes, "
        f"{args.queries:,} pinned queries, k = {args.k}, on {info.device_name}"
    )
    return record_of("dim", title, args.dims, series)


def sweep_file(args: argparse.Namespace) -> Iterator[Record]:
    data = load(args.data, args.metric)
    index = halfnn.Index.build(
        data.rows,
        kind="ivf-flat",
        metric=data.metric,
        lists=args.lists,
        storage=args.storage,
        quantize=args.quantize,
        device=args.device,
    )
    info = index.info()
    usual = [effort.probes for effort in info.efforts if (effort.k, effort.recall) == (10, 0.95)]
    probes = args.probes or min(usual, default=info.lists)
    storage = info.storage + (f" quantized to {info.quantize}" if info.quantize else "")
    subject = (
        f"{data.name}: {info.rows:,} rows x {info.dim} {storage}, {info.metric}, "
        f"{info.lists:,} lists, {len(data.queries):,} distinct queries"
    )
    if "batch" in args.sweeps:
        title = f"{subject}, {probes} probes, k = {args.k}, on {info.device_name}"
        yield record_of("batch", title, args.batches, sweep_batch(index, data, probes, args))
    if "k" in args.sweeps:
        title = f"{subject}, a pinned batch of {args.queries:,}, on {info.device_name}"
        yield record_of("k", title, args.ks, sweep_k(index, data, probes, args))


def record_of(sweep: str, title: str, sizes: list[int], series: Series) -> Record:
    ratios = {name: excess(sizes, seconds) for name, seconds in series.items()}
    return {"sweep": sweep, "title": title, "sizes": sizes, "seconds": series, "excess": ratios}


def table_of(record: Record, cliff: float) -> str:
    def cell(name: str, i: int) -> str:
        ms, ratio = record["seconds"][name][i] * 1e3, record["excess"][name][i]
        text = f"{ms:.3g}" if ms < 100 else f"{ms:,.0f}"
        return f"**{text}** (cliff: {ratio:.1f}x)" if ratio > cliff else text

    names = list(record["seconds"])
    rows = [[f"{n:,}", *(cell(name, i) for name in names)] for i, n in enumerate(record["sizes"])]
    return markdown([record["sweep"], *(f"{name}, ms" for name in names)], rows)


def run_sweeps(args: argparse.Namespace) -> Iterator[Record]:
    try:
        if set(args.sweeps) != {"dim"}:
            yield from sweep_file(args)
        if "dim" in args.sweeps:
            yield sweep_dim(args)
    except halfnn.Error as error:
        raise InputError(str(error)) from None


def main() -> None:
    args = parse_arguments()
    check_output(args.output, ".json")
    records = []
    for record in run_sweeps(args):
        records.append(record)
        print(f"{record['title']}\n\n{table_of(record, args.cliff)}\n", flush=True)
        if args.output:
            replace_file(args.output, json.dumps(records, indent=1) + "\n")


if __name__ == "__main__":
    run_script(main)
