"""Draws the JSON of peers.py as an SVG plot, with one curve for each engine."""

import argparse
import importlib.util
import io
import json
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

from efforts import LOWEST_RECALL
from harness import InputError, check_output, rate_text, replace_file, run_script

# matplotlib is imported only to draw, so that peers.py runs without it unless a plot is asked for.
if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Record = dict[str, Any]

COLOURS = {
    "halfnn": "#2f81f7",
    "FlashLib": "#d9730d",
    "Faiss": "#1f9e77",
    "hnswlib": "#a259c4",
    "cuVS": "#cf222e",
}
GREY = "#59636e"
LONGEST_TITLE = 70
STYLE = {
    "figure.figsize": (7.5, 4.375),
    "figure.constrained_layout.use": True,
    "figure.constrained_layout.h_pad": 0.1,
    "figure.constrained_layout.w_pad": 0.15,
    "font.size": 9,
    "axes.edgecolor": "#d1d9e0",
    "axes.grid": True,
    "grid.color": "#e6eaef",
    "svg.fonttype": "none",  # Text stays text, and is not turned into outlines.
    "svg.hashsalt": "halfnn",  # The ids of elements would otherwise be random.
}


def require_matplotlib() -> None:
    if importlib.util.find_spec("matplotlib") is None:
        raise InputError("a plot needs matplotlib; install it, as with 'pip install matplotlib'")


def workload_text(report: Record) -> str:
    batch = report.get("batch", report["queries"])
    calls = f" in batches of {batch:,}" if batch < report["queries"] else ""
    return (
        f"{report['rows']:,} rows x {report['dim']} {report['type']}, {report['metric']}, "
        f"{report['queries']:,} queries{calls}, k = {report['k']}"
    )


def frontier(points: list[Record]) -> list[Record]:
    """The points that no other beats in both recall and speed, by rising recall."""
    kept: list[Record] = []
    for point in sorted(points, key=lambda p: (-p["recall"], -p["queries_per_second"])):
        if not kept or point["queries_per_second"] > kept[-1]["queries_per_second"]:
            kept.append(point)
    return kept[::-1]


def cut_at(curve: list[Record], recall: float) -> list[Record]:
    """The part of the curve from `recall` up.

    A curve that crosses `recall` starts there, at an interpolated point of the kind "edge".
    """
    inside = [point for point in curve if point["recall"] >= recall]
    if len(inside) in (0, len(curve)):
        return inside or curve[-1:]
    out, first = curve[-len(inside) - 1], inside[0]
    share = (recall - out["recall"]) / (first["recall"] - out["recall"])
    rate = out["queries_per_second"] ** (1 - share) * first["queries_per_second"] ** share
    return [{"kind": "edge", "recall": recall, "queries_per_second": rate}, *inside]


def _curve_of(engine: Record, least_recall: float) -> list[Record]:
    """The engine's frontier, followed by its exact search even if another point beats that."""
    best = cut_at(frontier(engine["points"]), least_recall)
    return best + [p for p in engine["points"] if p["kind"] == "exact" and p not in best]


def _literal(text: str) -> str:
    """Escapes dollars, which would start a formula, and replaces what XML cannot hold."""
    return "".join(letter if letter.isprintable() else "\ufffd" for letter in text).replace(
        "$", r"\$"
    )


def _plot(axes: "Axes", points: list[Record], **style: Any) -> None:
    rates = [point["queries_per_second"] for point in points]
    axes.plot([point["recall"] for point in points], rates, **style)


def _plot_engines(axes: "Axes", engines: list[Record], least_recall: float) -> None:
    on_cpu = [engine["device"].lower().startswith("cpu") for engine in engines]
    for place, engine in enumerate(engines):
        name, curve = engine["name"], _curve_of(engine, least_recall)
        label = f"{name} (CPU)" if on_cpu[place] and not all(on_cpu) else name
        style = {"color": COLOURS[name], "zorder": 3 + len(engines) - place}  # The first on top.
        _plot(axes, curve, label=label, gid=f"curve-{name}", linewidth=2, **style)
        approximate = [point for point in curve if point["kind"] not in ("exact", "edge")]
        _plot(axes, approximate, linestyle="", marker="o", markersize=4, **style)
        exact = [point for point in curve if point["kind"] == "exact"]
        _plot(axes, exact, linestyle="", marker="D", **style)
    if any(point["kind"] == "exact" for engine in engines for point in engine["points"]):
        _plot(axes, [], label="exact", linestyle="", marker="D", color=GREY)


def _label_axes(axes: "Axes") -> None:
    """Rates get a log scale, with ticks at 1, 2 and 5 times the powers of ten where those fit."""
    from matplotlib.ticker import LogLocator

    axes.set_yscale("log")
    low, high = axes.get_ylim()
    axes.set_ylim(low / 1.6, high * 1.6)  # Even equal rates then have a tick in sight.
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high / low < 2000 else (1,)))
    axes.yaxis.set_major_formatter(lambda rate, _: rate_text(rate))
    axes.minorticks_off()
    least = min(axes.dataLim.x0, 0.98)
    margin = (1 - least) / 50
    axes.set(xlim=(least - margin, 1 + margin), xlabel="Recall", ylabel="Queries/s")


def _figure(report: Record, title: str | None, least_recall: float) -> "Figure":
    from matplotlib.figure import Figure

    def in_first_batch(engine: Record) -> Record:
        points = [p for p in engine["points"] if p.get("batch") in (None, report.get("batch"))]
        return engine | {"points": points}

    engines = [engine for engine in map(in_first_batch, report["engines"]) if engine["points"]]
    if not engines:
        raise InputError("there is no measurement to draw")
    title = title or f"{report['data']} on {engines[0]['device']}"
    if len(title) > LONGEST_TITLE:
        title = title[: LONGEST_TITLE - 1] + "\u2026"

    figure = Figure()
    axes = figure.add_subplot()
    _plot_engines(axes, engines, least_recall)
    _label_axes(axes)
    figure.suptitle(_literal(title), gid="title", fontsize=12, fontweight="bold")
    axes.set_title(_literal(f"{workload_text(report)}, host to host"), fontsize=9, color=GREY)
    axes.legend()
    return figure


def draw(report: Record, title: str | None = None, least_recall: float = LOWEST_RECALL) -> str:
    """Returns the SVG. Its text depends on the arguments and the version of matplotlib alone."""
    require_matplotlib()
    import matplotlib.style

    svg = io.StringIO()
    with matplotlib.style.context(STYLE, after_reset=True), warnings.catch_warnings():
        # The viewer's fonts draw the text, so matplotlib's need not have every letter.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        _figure(report, title, least_recall).savefig(svg, format="svg", metadata={"Date": None})
    return svg.getvalue()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", type=Path, metavar="FILE.json")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FILE.svg")
    parser.add_argument("--title", help="default: the data file and the device")
    parser.add_argument("--least-recall", type=float, default=LOWEST_RECALL, help="the left edge")
    args = parser.parse_args()
    check_output(args.output, ".svg")
    try:
        svg = draw(json.loads(args.report.read_bytes()), args.title, args.least_recall)
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{args.report} is not a report of peers.py: {error!r}") from None
    replace_file(args.output, svg)


if __name__ == "__main__":
    run_script(main)
