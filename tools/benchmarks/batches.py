"""Times halfnn and its peers at one recall, for each number of queries in a call.

Each index is built once and gets the least effort that reaches the recall. The table gives the
microseconds for each query of each engine's fastest index, and of its exact search.
"""

import argparse
import json
from collections.abc import Iterator
from functools import partial
from typing import Any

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
    replace_file,
    run_script,
    seconds_of,
)
from interface import Built, Unsupported, calls_of
from isolation import Failure, isolated
from recall import Recall

Record = dict[str, Any]

BATCHES = [1, 2, 4, 8, 16, 32, 100, 1000, 10_000]
# A pass takes about this long or one call, so that its lists do not stay cached for the next.
PASS_SECONDS = 0.3


def parse_arguments() -> argparse.Namespace:
    engines, kinds = ["halfnn", "faiss", "hnswlib"], ["auto", "ivf-flat", "graph"]
    parser = comparison_parser(__doc__, engines, kinds)
    parser.add_argument("--recall", type=float, default=0.95, metavar="R")
    parser.add_argument("--batches", nargs="+", type=positive, default=BATCHES, metavar="N")
    args = parser.parse_args()
    if not 0 < args.recall <= 1:
        parser.error("--recall must be above 0 and at most 1")
    return args


def least_effort(built: Built, queries: int, recall: Recall, wanted: float) -> tuple[int, float]:
    """The least effort that reaches the recall, or else the greatest tried, and its recall."""
    recalls: dict[int, float] = {}

    def recall_at(effort: int) -> float:
        recalls[effort] = recall(built.search(effort, calls_of(queries, None)))
        return recalls[effort]

    explore(recall_at, built.efforts, [wanted])
    effort = min((e for e, reached in recalls.items() if reached >= wanted), default=max(recalls))
    return effort, recalls[effort]


def microseconds_each(built: Built, effort: int, queries: int, batch: int, repeats: int) -> float:
    whole = calls_of(queries // batch * batch, batch)
    first_call = seconds_of(partial(built.search, effort, whole[:1]))
    calls = whole[: max(1, int(PASS_SECONDS / first_call))]
    seconds = median_seconds(partial(built.search, effort, calls), repeats)
    return 1e6 * seconds / (len(calls) * batch)


def measure_engine(
    name: str, data: Dataset, recall: Recall, args: argparse.Namespace
) -> Iterator[Record]:
    try:
        engine = started(name, data, args)
    except Unsupported as error:
        yield {"note": f"{TITLES[name]}: {error}"}
        return
    yield {"note": f"{TITLES[name]} {engine.version} on {engine.device}"}
    queries = len(data.queries)
    for kind in (kind for kind in engine.kinds if kind in args.kinds):
        for size in sizes_of(name, kind, len(data.rows), args):
            built = engine.build(kind, size)
            setting = index_title(kind, size, built)
            effort, reached = 1, 1.0
            if kind != "exact":
                effort, reached = least_effort(built, queries, recall, args.recall)
                setting += f", {built.effort_name} {effort}"
            times = [
                microseconds_each(built, effort, queries, batch, args.repeats)
                for batch in args.batches
            ]
            engine_title = TITLES[name] + (", exact" if kind == "exact" else "")
            yield {"engine": engine_title, "setting": setting, "recall": reached, "us": times}


def summary(report: Record) -> str:
    enough = [index for index in report["indexes"] if index["recall"] >= report["recall"]]
    rows = []
    for engine in dict.fromkeys(index["engine"] for index in enough):
        times = zip(*(index["us"] for index in enough if index["engine"] == engine), strict=True)
        rows.append([engine, *(f"{min(column):,.1f}" for column in times)])
    table = markdown(["Queries in a call", *(f"{batch:,}" for batch in report["batches"])], rows)
    notes = report["notes"] + [
        f"{index['engine']}: {index['setting']} has recall {index['recall']:.4f}"
        for index in report["indexes"]
    ]
    title = f"{report['data']}: microseconds for each query at recall {report['recall']:g}"
    return "\n\n".join([title, table, "\n".join(f"- {note}" for note in notes)])


def main() -> None:
    args = parse_arguments()
    check_output(args.output, ".json")
    data = load(args.data, args.metric, args.queries)
    args.batches = [batch for batch in args.batches if batch <= len(data.queries)]
    if not args.batches:
        raise InputError(f"every batch is larger than the {len(data.queries)} queries")
    recall = Recall(data, find_truth(data, args)[0])
    report = data.facts() | {"k": args.k, "recall": args.recall, "batches": args.batches}
    report |= {"indexes": [], "notes": []}
    for name in dict.fromkeys(args.engines):
        try:
            for piece in isolated(partial(measure_engine, name, data, recall, args), args.timeout):
                if "note" in piece:
                    report["notes"].append(piece["note"])
                else:
                    report["indexes"].append(piece)
        except Failure as failure:
            report["notes"].append(f"{TITLES[name]}: failed: {failure}")
    if args.output:
        replace_file(args.output, json.dumps(report, indent=1) + "\n")
    print(summary(report))
    if not report["indexes"]:
        raise InputError("no engine was measured")


if __name__ == "__main__":
    run_script(main)
