"""Times warm builds of a file's rows, with their recall curves, from host and from GPU memory."""

import argparse
import importlib
import statistics
from pathlib import Path

import dataset
from harness import markdown, positive, run_script, seconds_of

import halfnn


def build_seconds(rows: object, args: argparse.Namespace, metric: str) -> float:
    """The median time of a warm build.

    Each index outlives the next build, so that the device stays open and no free is timed.
    """
    built: list[halfnn.Index] = []

    def build() -> None:
        built.append(
            halfnn.Index.build(rows, metric=metric, device=args.device, storage=args.storage)
        )

    times = []
    for _ in range(args.repeats + 1):
        del built[:-1]
        times.append(seconds_of(build))
    return statistics.median(times[1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="in the ann-benchmarks layout")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda", help="cuda uses torch")
    parser.add_argument(
        "--storage", choices=["auto", "u8", "i8", "f16", "bf16", "f32"], default="auto"
    )
    parser.add_argument("--repeats", type=positive, default=9)
    args = parser.parse_args()

    data = dataset.load(args.file)
    sources: dict[str, object] = {"pageable host memory": data.rows}
    if args.device == "cuda":
        sources["GPU memory"] = importlib.import_module("torch").from_numpy(data.rows).cuda()
    lines = [
        (name, f"{build_seconds(rows, args, data.metric):.3g}") for name, rows in sources.items()
    ]
    print(markdown((f"{len(data.rows):,} rows from", "seconds"), lines))


if __name__ == "__main__":
    run_script(main)
