"""What chart.py draws for a report of peers.py."""

from xml.etree import ElementTree

import pytest
from chart import cut_at, draw, frontier
from harness import InputError

SVG = "{http://www.w3.org/2000/svg}"
FACTS = {"data": "a.h5", "rows": 1000, "dim": 8, "type": "uint8", "metric": "ip", "queries": 20}


def engine(name, device, *pairs):
    points = [
        {
            "kind": "exact" if recall == 1 else "ivf-flat",
            "recall": recall,
            "queries_per_second": rate,
        }
        for recall, rate in pairs
    ]
    return {"name": name, "device": device, "points": points}


def report(*engines):
    return FACTS | {"k": 10, "engines": engines}


def texts(svg):
    return [element.text for element in ElementTree.fromstring(svg).iter(SVG + "text")]


def test_a_curve_keeps_the_unbeaten_points_and_starts_at_the_edge():
    pairs = [(0.9, 100), (0.7, 400), (0.85, 90), (1, 10), (1, 5)]
    curve = frontier([{"recall": r, "queries_per_second": rate} for r, rate in pairs])
    drawn = [(point["recall"], round(point["queries_per_second"])) for point in cut_at(curve, 0.8)]
    assert drawn == [(0.8, 200), (0.9, 100), (1, 10)]


def test_each_measured_engine_has_a_curve_through_its_points():
    ours = engine("halfnn", "H100", (0.9, 1e6), (0.95, 1e5), (1, 1e4))
    svg = draw(report(ours, engine("Faiss", "CPU", (0.9, 5e3)), engine("FlashLib", "H100")))
    assert {"halfnn", "Faiss (CPU)", "exact", "Recall", "Queries/s", "20k", "1M"} <= {*texts(svg)}
    assert "a.h5 on H100" in texts(svg)
    assert "1,000 rows x 8 uint8, ip, 20 queries, k = 10, host to host" in texts(svg)
    assert "FlashLib" not in svg

    # The points lie on a straight line only if recall is linear and the rate logarithmic.
    path = ElementTree.fromstring(svg).find(f".//*[@id='curve-halfnn']/{SVG}path").get("d")
    x0, y0, x1, y1, x2, y2 = (float(word) for word in path.split() if not word.isalpha())
    assert x0 < x1 == pytest.approx((x0 + x2) / 2)
    assert y0 < y1 == pytest.approx((y0 + y2) / 2)


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    ("title", "shown"),
    [
        *[(title, title) for title in ("$5 or $x_1^$", r"a\$b\alpha$", "<a> & -- 写真")],
        ("a\nb\0", "a\ufffdb\ufffd"),
        ("x" * 71, "x" * 69 + "\u2026"),
    ],
)
def test_a_title_stays_text(title, shown):
    assert shown in texts(draw(report(engine("halfnn", "cpu", (1, 100))), title))


def test_a_report_without_points_is_refused():
    with pytest.raises(InputError, match="no measurement"):
        draw(report(engine("halfnn", "cpu")))
