"""What the scripts that compare engines share: their options, the truth and the indexes to try."""

import argparse
import math
from collections.abc import Iterator
from pathlib import Path

from dataset import METRICS, Dataset, Matrix
from engines import ENGINES
from harness import InputError, positive
from interface import Built, Engine, Unsupported
from isolation import Failure, isolated
from recall import check_truth

import halfnn

KINDS = ("exact", "ivf-flat", "ivf-sq8", "graph", "auto")


def comparison_parser(about: str, engines: list[str], kinds: list[str]) -> argparse.ArgumentParser:
    """`engines` and `kinds` are the defaults."""
    parser = argparse.ArgumentParser(description=about)
    add = parser.add_argument
    add("data", type=Path, metavar="FILE.h5", help="with train, test and perhaps neighbors")
    add("-o", "--output", type=Path, metavar="FILE.json", help="every measurement")
    add("--engines", nargs="+", choices=ENGINES, default=engines, help="default: %(default)s")
    kinds_help = "auto is halfnn's index with default options; default: %(default)s"
    add("--kinds", nargs="+", choices=KINDS, default=kinds, help=kinds_help)
    add("-k", type=positive, default=10)
    add("--metric", choices=METRICS, help="default: the file's")
    add("--lists", nargs="+", type=positive, metavar="N", help="default: about 1 and 4 sqrt(rows)")
    for name in ("halfnn", "cuvs", "faiss", "flashlib"):
        add(f"--{name}-lists", nargs="+", type=positive, metavar="N", help="in place of --lists")
    add("--degrees", nargs="+", type=positive, default=[32], metavar="N", help="of graphs")
    add(
        "--storage",
        choices=("auto", "u8", "i8", "f16", "bf16", "f32"),
        default="auto",
        help="halfnn's",
    )
    add("--quantize", choices=("i8",), help="halfnn's IVF index")
    add("--flashlib-storage", choices=("f16", "f32"), default="f16")
    add("--device", choices=("auto", "cpu"), default="auto")
    add("--threads", type=positive, metavar="N", help="on the CPU; default: every core")
    add("--queries", type=positive, metavar="N", help="use only the first N")
    add("--find-truth", action="store_true", help="even if the file has it")
    add("--repeats", type=positive, default=3, help="the fewest timed searches of a setting")
    add("--timeout", type=positive, default=3600, metavar="SECONDS", help="for each engine")
    return parser


def started(name: str, data: Dataset, args: argparse.Namespace) -> Engine:
    """Raises Unsupported, with the line for the report, if the engine cannot run here."""
    try:
        return ENGINES[name](data, args)
    except ModuleNotFoundError as error:
        cause = "not installed" if error.name == name else f"cannot start: {error}"
        raise Unsupported(cause) from None
    except Unsupported as error:
        raise Unsupported(f"not run: {error}") from None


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


def index_title(kind: str, size: int, built: Built) -> str:
    shape = {"exact": "", "auto": "", "graph": f", degree {size}"}.get(kind, f", {size} lists")
    return f"{kind} {built.label}{shape}"
