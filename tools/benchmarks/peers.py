"""Compares halfnn with the installed Faiss and FlashLib on an ann-benchmarks HDF5 file.

Queries go from pinned memory to pinned memory, by default in one call, and times are warm medians.
A hit is a result whose true distance is within the k-th true distance.
"""

import argparse
import json
import math
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import chart
from dataset import METRICS, Dataset, Matrix, load
from efforts import explore
from engines import ENGINES, TITLES, Engine, Unsupported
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
from isolation import Failure, isolated
from recall import Recall, check_truth

import halfnn

Record = dict[str, Any]

KINDS = ("exact", "ivf-flat", "ivf-sq8", "graph", "auto")
KINDS_HELP = "default: the first two; auto is halfnn's index with default options"
TIMING_BUDGET = 0.03  # Quick searches are repeated for this many seconds.


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("data", type=Path, metavar="FILE.h5", help="with train, test and perhaps neighbors")
    add("-o", "--output", type=Path, metavar="FILE.json", help="every measurement")
    add("--plot", type=Path, metavar="FILE.svg", help="chart.py also draws it from the JSON")
    add("--engines", nargs="+", choices=ENGINES, default=list(ENGINES))
    add("--kinds", nargs="+", choices=KINDS, default=KINDS[:2], help=KINDS_HELP)
    add("-k", type=positive, default=10)
    add("--metric", choices=METRICS, help="default: the file's")
    add("--recalls", nargs="+", type=float, default=[0.95, 0.99], metavar="R")
    add("--lists", nargs="+", type=positive, metavar="N", help="default: about 1 and 4 sqrt(rows)")
    for name in ENGINES:
        add(f"--{name}-lists", nargs="+", type=positive, metavar="N", help="in place of --lists")
    add("--degrees", nargs="+", type=positive, default=[32], metavar="N", help="of graphs")
    add("--storage", choices=("auto", "u8", "i8", "f16", "f32"), default="auto", help="halfnn's")
    add("--quantize", choices=("i8",), help="halfnn's IVF index")
    add("--flashlib-storage", choices=("f16", "f32"), default="f16")
    add("--device", choices=("auto", "cpu"), default="auto")
    add("--queries", type=positive, metavar="N", help="use only the first N")
    add("--batch", type=positive, metavar="N", help="the queries in each call; default: all")
    add("--find-truth", action="store_true", help="even if the file has it")
    add("--repeats", type=positive, default=3, help="the fewest timed searches of a setting")
    add("--timeout", type=positive, default=3600, metavar="SECONDS", help="for each engine")
    args = parser.parse_args()
    if not all(0 < recall <= 1 for recall in args.recalls):
        parser.error("--recalls must be above 0 and at most 1")
    return args


def find_truth(data: Dataset, args: argparse.Namespace) -> tuple[Matrix, str]:
    """The true neighbours, and where they came from."""
    if args.k > len(data.rows):
        raise InputError(f"-k is {args.k}, but {data.name} has only {len(data.rows)} rows")
    if data.neighbors is not None and data.neighbors.shape[1] >= args.k and not args.find_truth:
        check_truth(data, data.neighbors)
        return data.neighbors[:, : args.k], "the file"

    def search() -> Iterator[Matrix]:
        index = halfnn.Index.build(data.rows, kind="exact", metric=data.metric, device=args.device)
        yield index.search(data.queries, args.k)[0]

    try:
        (neighbors,) = isolated(search, args.timeout)
    except Failure as failure:
        raise InputError(f"cannot find the true neighbours: {failure}") from None
    return neighbors, "halfnn's exact search"


def sizes_of(name: str, kind: str, rows: int, args: argparse.Namespace) -> list[int]:
    if kind in ("exact", "auto"):
        return [1]
    if kind == "graph":
        return list(args.degrees)
    root = 2 ** round(math.log2(rows) / 2)
    return getattr(args, f"{name}_lists") or args.lists or [root, min(4 * root, rows)]


def measure_index(
    engine: Engine,
    kind: str,
    size: int,
    recall: Recall,
    args: argparse.Namespace,
    points: list[Record],
) -> None:
    """Adds to `points` as it goes, so that an effort that fails spares those before it."""
    start = time.perf_counter()
    built = engine.build(kind, size)
    build_seconds = time.perf_counter() - start
    shape = {"exact": "", "auto": "", "graph": f", degree {size}"}.get(kind, f", {size} lists")
    index = f"{kind} {built.label}{shape}"

    def measure(effort: int) -> float:
        ids = built.search(effort)  # Also the warm-up.
        reached = recall(ids)
        seconds = median_seconds(partial(built.search, effort), args.repeats, TIMING_BUDGET)
        points.append(
            {
                "kind": kind,
                "index": index,
                "first_build_seconds": build_seconds,
                "effort": effort,
                "setting": index if kind == "exact" else f"{index}, {built.effort_name} {effort}",
                "recall": reached,
                "seconds": seconds,
                "queries_per_second": len(ids) / seconds,
            }
        )
        return reached

    explore(measure, built.efforts, args.recalls)


def measure_engine(
    name: str, data: Dataset, recall: Recall, args: argparse.Namespace
) -> Iterator[Record]:
    """Yields pieces of the engine's record, so that what is done outlives a crash."""
    try:
        engine = ENGINES[name](data, args)
    except ModuleNotFoundError as error:
        yield {"problems": ["not installed" if error.name == name else f"cannot start: {error}"]}
        return
    except Unsupported as error:
        yield {"problems": [f"not run: {error}"]}
        return
    yield {"version": engine.version, "device": engine.device}
    kinds = [kind for kind in engine.kinds if kind in args.kinds]
    if not kinds:
        yield {"problems": [f"not run: its kinds are {', '.join(engine.kinds)}"]}
    for kind in kinds:
        for size in sizes_of(name, kind, len(data.rows), args):
            points: list[Record] = []
            try:
                measure_index(engine, kind, size, recall, args, points)
            except Exception as error:
                which = kind if kind == "exact" else f"{kind} of size {size}"
                yield {"problems": [f"{which} failed: {type(error).__name__}: {error}"]}
            yield {"points": sorted(points, key=lambda point: point["effort"])}


def fastest(points: list[Record], targets: list[float]) -> dict[str, Record | None]:
    groups = {f"Recall {r:g}": [p for p in points if p["recall"] >= r] for r in targets}
    groups["Exact"] = [point for point in points if point["kind"] == "exact"]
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
    return record | {"best": fastest(record["points"], args.recalls)}


def summary(report: Record) -> str:
    rows = []
    measured = [engine for engine in report["engines"] if engine["points"]]
    for goal in report["engines"][0]["best"]:
        for engine in measured:
            if point := engine["best"][goal]:
                rate, recall = rate_text(point["queries_per_second"]), f"{point['recall']:.4f}"
                rows.append([goal, engine["name"], rate, recall, point["setting"]])
            elif goal != "Exact":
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
    report["batch"] = min(args.batch or len(data.queries), len(data.queries))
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
