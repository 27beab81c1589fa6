"""Times searches under conditions, beside cuVS's graph on a GPU and Faiss on the CPU.

Each row gets a random `day`, and its `tenant` is the file's /groups if it has them. A peer has one
filter for all its queries, which is made beforehand, and the least effort that reaches the recall
that was asked for. It need reach only the recall that halfnn got if that is lower, and with
--equal-recall it must reach that even if it is higher.
"""

import argparse
import importlib.util
import statistics
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import dataset
import filtered_peers
import h5py
import numpy as np
from dataset import Dataset, Matrix
from harness import markdown, positive, run_script, seconds_of

import halfnn

K = 10
DAYS = 1_000_000
SINGLE_QUERIES = 1000
SHARES = (0.0001, 0.001, 0.01, 0.03, 0.1, 0.5, 0.99)

# Gives the options of a search of some of the queries.
Options = Callable[[slice], dict[str, Any]]


class Bench:
    def __init__(self, data: Dataset, tenants: Matrix | None, args: argparse.Namespace) -> None:
        self.data, self.tenants, self.recall = data, tenants, args.recall
        self.random = np.random.default_rng(1)
        self.days = self.random.integers(DAYS, size=len(data.rows))
        attributes = {"day": self.days} | ({} if tenants is None else {"tenant": tenants})
        self.index = halfnn.Index.build(
            data.rows,
            metric=data.metric,
            attributes=attributes,
            device=args.device,
            threads=args.threads,
        )
        self.queries: Any = data.queries
        self.out: tuple[Any, Any] = (
            np.empty((len(data.queries), K), np.int64),
            np.empty((len(data.queries), K), np.float32),
        )
        if args.device != "cpu":
            torch = importlib.import_module("torch")
            self.queries = torch.from_numpy(data.queries).cuda()
            self.out = (torch.from_numpy(self.out[0]).cuda(), torch.from_numpy(self.out[1]).cuda())

    def found(self, count: int) -> Matrix:
        ids = self.out[0][:count]
        return np.array(ids if isinstance(ids, np.ndarray) else ids.cpu().numpy())

    def measure(self, batch: int, options: Options) -> tuple[float, float, Matrix]:
        """Returns the median microseconds of a call, the recall and the true ids."""
        count = min(len(self.queries), SINGLE_QUERIES if batch == 1 else batch)
        parts = [slice(first, first + batch) for first in range(0, count, batch)]
        calls = [
            partial(
                self.index.search,
                self.queries[part],
                K,
                out=(self.out[0][part], self.out[1][part]),
                **options(part),
            )
            for part in parts
        ]
        for call in calls:
            call(recall=1)
        truth = self.found(count)
        calls = [partial(call, recall=self.recall) for call in calls]
        times = [seconds_of(call) for _ in range(3 if batch == 1 else 16) for call in calls]
        micros = 1e6 * statistics.median(times[len(calls) :])
        return micros, filtered_peers.recall_of(self.found(count), truth), truth

    def own_range(self, share: float) -> Options:
        starts = self.random.integers(int(DAYS * (1 - share)), size=len(self.queries))
        ends = starts + int(DAYS * share)
        return lambda part: {
            "where": [("day", ">=", own(starts, part)), ("day", "<", own(ends, part))]
        }

    def workloads(self) -> Iterator[tuple[str, int, Options]]:
        whole = len(self.queries)
        nearest = self.index.search(self.data.queries, K, recall=1)[0]
        random_ids = self.random.integers(len(self.days), size=(whole, K))
        for batch in (whole, 1):
            yield "No condition", batch, lambda _part: {}
            if self.tenants is not None:
                tenant = partial(own_tenant, self.random.choice(self.tenants, whole))
                yield "The tenant of a random row", batch, tenant
                yield "That and a range of 50%", batch, partial(both, tenant, self.own_range(0.5))
            yield "Excluding 10 random ids", batch, partial(excluding, random_ids)
            yield "Excluding its 10 nearest rows", batch, partial(excluding, nearest)
            for share in SHARES:
                yield f"Its own range of {share:.2%}", batch, self.own_range(share)


def own(values: Matrix, part: slice) -> object:
    return (
        int(values[part.start]) if part.stop - part.start == 1 else halfnn.per_query(values[part])
    )


def own_tenant(tenants: Matrix, part: slice) -> dict[str, Any]:
    return {"where": [("tenant", "==", own(tenants, part))]}


def both(one: Options, other: Options, part: slice) -> dict[str, Any]:
    return {"where": one(part)["where"] + other(part)["where"]}


def excluding(ids: Matrix, part: slice) -> dict[str, Any]:
    return {"exclude_ids": ids[part.start] if part.stop - part.start == 1 else ids[part]}


def before_day(day: int, _part: slice) -> dict[str, Any]:
    return {"where": [("day", "<", day)]}


def beside_peer(
    bench: Bench, peer: filtered_peers.Peer, batches: tuple[int, ...], equal_recall: bool
) -> Iterator[list[str]]:
    for batch in batches:
        for share in SHARES if batch == 1 else (0.01, 0.1, 0.5):
            day = int(DAYS * share)
            micros, recall, truth = bench.measure(batch, partial(before_day, day))
            goal = recall if equal_recall else min(recall, bench.recall)
            theirs = filtered_peers.time_peer(peer, bench.days < day, batch, truth, goal)
            yield [
                f"{share:.2%}",
                f"{batch:,}",
                f"{micros:,.0f}",
                f"{recall:.3f}",
                f"{theirs[0]:,.0f}",
                f"{theirs[1]:.3f}",
            ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda")
    parser.add_argument("--recall", type=float, default=0.95)
    parser.add_argument("--queries", type=positive, default=10_000)
    parser.add_argument("--threads", type=int, default=0)
    parser.add_argument("--only", choices=("halfnn", "peer"), help="leave out the other table")
    parser.add_argument("--equal-recall", action="store_true", help="hold a peer to halfnn's")
    args = parser.parse_args()

    data = dataset.load(args.file, most_queries=args.queries)
    with h5py.File(args.file, "r") as file:
        tenants = np.asarray(file["groups"], np.int64) if "groups" in file else None
    bench = Bench(data, tenants, args)
    if args.only != "peer":
        lines = []
        for name, batch, options in bench.workloads():
            micros, recall, _ = bench.measure(batch, options)
            lines.append([name, f"{batch:,}", f"{micros:,.0f}", f"{recall:.3f}"])
        print(markdown(["Each query", "Batch", "Microseconds", "Recall"], lines), flush=True)
    name = "faiss" if args.device == "cpu" else "cuvs"
    if args.only != "halfnn" and importlib.util.find_spec(name) is not None:
        peer = filtered_peers.Faiss(data, K) if name == "faiss" else filtered_peers.Cagra(data, K)
        batches = (1,) if name == "faiss" else (len(data.queries), 1)
        header = ["Share", "Batch", "halfnn", "Recall", name, "Recall"]
        print("\n" + markdown(header, beside_peer(bench, peer, batches, args.equal_recall)))


if __name__ == "__main__":
    run_script(main)
