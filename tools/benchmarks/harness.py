"""What the benchmark scripts share: the clock, options, tables and output files."""

import argparse
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path


class InputError(Exception):
    """A file or option that cannot be used. The message says why."""


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def median_seconds(work: Callable[[], object], repeats: int, budget: float = 0) -> float:
    """The median time of `work`, called at least `repeats` times and for `budget` seconds."""
    times: list[float] = []
    while len(times) < repeats or budget > 0:
        times.append(seconds_of(work))
        budget -= times[-1]
    return statistics.median(times)


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def rate_text(rate: float) -> str:
    """Formats a rate with three significant digits, such as 14.2M."""
    rate = float(f"{rate:.3g}")
    unit, suffix = (1e6, "M") if rate >= 1e6 else (1e3, "k") if rate >= 1e3 else (1, "")
    return f"{rate / unit:g}{suffix}"


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(cells) + " |" for cells in (header, *rows)]
    lines.insert(1, "|---" * len(header) + "|")
    return "\n".join(lines)


def check_output(path: Path | None, suffix: str) -> None:
    """Refuses a file that could not be written, before the work is done."""
    if path is None:
        return
    if path.suffix != suffix:
        raise InputError(f"the name of {path} must end in {suffix}")
    if path.is_dir():
        raise InputError(f"cannot write {path}: it is a folder")
    try:
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def replace_file(path: Path, text: str) -> None:
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        partial.write_text(text, encoding="utf-8")
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def run_script(main: Callable[[], None]) -> None:
    try:
        main()
    except (InputError, OSError) as error:
        raise SystemExit(f"error: {error}") from None
