"""Compares halfnn with the installed cuVS, Faiss, FlashLib and hnswlib on an ann-benchmarks file.

Queries go from pinned memory to pinned memory, by default in one call, and times are warm medians.
A hit is a result whose true distance is within the k-th true distance.
"""

import argparse
import json
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import chart
from comparison import comparison_parser, find_truth, index_title, sizes_of, started
from dataset import Dataset, load
from efforts import explore
from engines import TITLES
from harness import (
    InputError,
    check_output,
    markdown,
    median_seconds,
    positive,
    rate_text,
    replace_file,
    run_script,
)
from interface import Engine, Unsupported, calls_of
from isolation import Failure, isolated
from recall import Recall

Record = dict[str, Any]

TIMING_BUDGET = 0.03  # Quick searches are repeated for this many seconds.


def parse_arguments() -> argparse.Namespace:
    parser = comparison_parser(
        __doc__, ["halfnn", "cuvs", "faiss", "flashlib"], ["exact", "ivf-flat"]
    )
    add = parser.add_argument
    add("--plot", type=Path, metavar="FILE.svg", help="chart.py also draws it from the JSON")
    add("--recalls", nargs="+", type=float, default=[0.95, 0.99], metavar="R")
    batch_help = "the queries in each call; default: all. The plot shows the first size"
    add("--batch", nargs="+", type=positive, metavar="N", help=batch_help)
    args = parser.parse_args()
    if not all(0 < recall <= 1 for recall in args.recalls):
        parser.error("--recalls must be above 0 and at most 1")
    return args


def measure_index(
    engine: Engine,
    kind: str,
    size: int,
    queries: int,
    recall: Recall,
    args: argparse.Namespace,
    points: list[Record],
) -> None:
    """Adds to `points` as it goes, so that an effort that fails spares those before it."""
    start = time.perf_counter()
    built = engine.build(kind, size)
    build_seconds = time.perf_counter() - start
    index = index_title(kind, size, built)

    def measure(batch: int, effort: int) -> float:
        calls = calls_of(queries, batch)
        ids = built.search(effort, calls)  # Also the warm-up.
        reached = recall(ids)
        seconds = median_seconds(partial(built.search, effort, calls), args.repeats, TIMING_BUDGET)
        points.append(
            {
                "kind": kind,
                "index": index,
                "first_build_seconds": build_seconds,
                "batch": batch,
                "effort": effort,
                "setting": index if kind == "exact" else f"{index}, {built.effort_name} {effort}",
                "recall": reached,
                "seconds": seconds,
                "queries_per_second": len(ids) / seconds,
            }
        )
        return reached

    for batch in args.batch:
        explore(partial(measure, batch), built.efforts, args.recalls)


def measure_engine(
    name: str, data: Dataset, recall: Recall, args: argparse.Namespace
) -> Iterator[Record]:
    """Yields pieces of the engine's record, so that what is done outlives a crash."""
    try:
        engine = started(name, data, args)
    except Unsupported as error:
        yield {"problems": [str(error)]}
        return
    yield {"version": engine.version, "device": engine.device}
    kinds = [kind for kind in engine.kinds if kind in args.kinds]
    if not kinds:
        yield {"problems": [f"not run: its kinds are {', '.join(engine.kinds)}"]}
    for kind in kinds:
        for size in sizes_of(name, kind, len(data.rows), args):
            points: list[Record] = []
            try:
                measure_index(engine, kind, size, len(data.queries), recall, args, points)
            except Exception as error:
                which = kind if kind == "exact" else f"{kind} of size {size}"
                yield {"problems": [f"{which} failed: {type(error).__name__}: {error}"]}
            yield {"points": sorted(points, key=lambda point: point["effort"])}


def fastest(points: list[Record], args: argparse.Namespace) -> dict[str, Record | None]:
    groups = {}
    for batch in args.batch:
        own = [point for point in points if point["batch"] == batch]
        which = f", batch {batch:,}" if len(args.batch) > 1 else ""
        for target in args.recalls:
            groups[f"Recall {target:g}{which}"] = [p for p in own if p["recall"] >= target]
        groups[f"Exact{which}"] = [point for point in own if point["kind"] == "exact"]
    return {
        goal: min(group, key=lambda point: point["seconds"], default=None)
        for goal, group in groups.items()
    }


def run_engine(name: str, data: Dataset, recall: Recall, args: argparse.Namespace) -> Record:
    record: Record = {"name": TITLES[name], "points": [], "problems": []}
    start = time.perf_counter()
    try:
        for piece in isolated(partial(measure_engine, name, data, recall, args), args.timeout):
            record["points"] += piece.pop("points", [])
            record["problems"] += piece.pop("problems", [])
            record |= piece
    except Failure as failure:
        record["problems"].append(f"failed: {failure}")
    print(f"{record['name']} took {time.perf_counter() - start:.1f} s", file=sys.stderr)
    return record | {"best": fastest(record["points"], args)}


def summary(report: Record) -> str:
    rows = []
    measured = [engine for engine in report["engines"] if engine["points"]]
    for goal in report["engines"][0]["best"]:
        for engine in measured:
            if point := engine["best"][goal]:
                rate, recall = rate_text(point["queries_per_second"]), f"{point['recall']:.4f}"
                rows.append([goal, engine["name"], rate, recall, point["setting"]])
            elif not goal.startswith("Exact"):
                rows.append([goal, engine["name"], "", "", "not reached"])
    notes = [f"- {e['name']} {e['version']} on {e['device']}" for e in measured]
    notes += [f"- {e['name']}: {text}" for e in report["engines"] for text in e["problems"]]
    table = markdown(["Goal", "Engine", "Queries/s", "Recall", "Setting"], rows)
    title = f"{report['data']}: {chart.workload_text(report)}; truth from {report['truth']}"
    return "\n\n".join([title, table, "\n".join(notes)])


def main() -> None:
    args = parse_arguments()
    check_output(args.output, ".json")
    check_output(args.plot, ".svg")
    if args.plot:
        chart.require_matplotlib()
    data = load(args.data, args.metric, args.queries)
    neighbors, source = find_truth(data, args)
    recall = Recall(data, neighbors)
    report = data.facts() | {"k": args.k, "truth": source, "engines": []}
    queries = len(data.queries)
    args.batch = list(dict.fromkeys(min(batch, queries) for batch in args.batch or [queries]))
    report["batch"] = args.batch[0]
    for name in dict.fromkeys(args.engines):
        report["engines"].append(run_engine(name, data, recall, args))
        if args.output:
            replace_file(args.output, json.dumps(report, indent=1) + "\n")
    print(summary(report))
    if not any(engine["points"] for engine in report["engines"]):
        raise InputError("no engine was measured")
    if args.plot:
        replace_file(args.plot, chart.draw(report))


if __name__ == "__main__":
    run_script(main)
