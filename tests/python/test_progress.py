"""Long calls report their progress, and stop when the report raises."""

import io
import signal

import numpy as np
import pytest
from sample import QUERIES, ROWS, assert_same, oracle

import halfnn


class Sliced:
    """Rows that a build reads in blocks, on a thread of its own."""

    shape, dtype = ROWS.shape, ROWS.dtype

    def __getitem__(self, rows):
        return ROWS[rows]


@pytest.fixture(params=["build", "blocks", "open", "save", "search", "tune", "compact"])
def long_call(request, device, tmp_path):
    index = halfnn.Index.build(ROWS, metric="sqeuclidean", lists=8, device=device)
    index.save(path := tmp_path / "a.hnn")
    calls = {
        "build": lambda **p: halfnn.Index.build(ROWS, lists=8, device=device, **p),
        "blocks": lambda **p: halfnn.Index.build(Sliced(), lists=8, device=device, **p),
        "open": lambda **p: halfnn.Index.open(path, device=device, **p),
        "save": lambda **p: index.save(path, **p),
        "search": lambda **p: index.search(ROWS, **p),
        "tune": lambda **p: index.tune(ROWS[:500], **p),
        "compact": lambda **p: index.compact(retrain=True, **p),
    }
    yield calls[request.param]
    for whole in (index, halfnn.Index.open(path, device=device)):
        assert_same(whole.search(QUERIES, recall=1), oracle())


def test_each_stage_rises_to_one(long_call):
    stages = {}
    long_call(progress=lambda stage, done: stages.setdefault(stage, []).append(done))
    assert stages
    for shares in stages.values():
        assert shares == sorted(shares)
        assert shares[-1] == 1


@pytest.mark.parametrize("error", [ZeroDivisionError, KeyboardInterrupt, halfnn.FileError])
def test_an_exception_stops_the_call_and_reaches_the_caller(long_call, error):
    reports = []

    def fail(stage, done):
        reports.append(stage)
        raise error("enough")

    with pytest.raises(error, match="enough"):
        long_call(progress=fail)
    assert len(reports) == 1


def test_ctrl_c_within_a_report_is_not_lost(index):
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            index.search(ROWS, progress=lambda *_: signal.raise_signal(signal.SIGINT))
    finally:
        signal.signal(signal.SIGINT, earlier)


def test_a_tqdm_bar_shows_each_stage(device):
    tqdm = pytest.importorskip("tqdm").tqdm
    shown = io.StringIO()
    with tqdm(file=shown, mininterval=0) as bar:
        index = halfnn.Index.build(ROWS, lists=8, device=device, progress=bar)
        for _ in range(2):
            index.search(np.tile(ROWS, (2, 1)), progress=bar)
    for text in ("training: 100%", "searching:  25%"):
        assert text in shown.getvalue()
    assert (bar.n, bar.total) == (100, 100)
    for wrong in (True, tqdm):
        with pytest.raises(halfnn.ArgumentTypeError, match="progress must be a function"):
            index.search(QUERIES, progress=wrong)
