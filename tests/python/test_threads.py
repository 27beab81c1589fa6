"""The batcher, the GIL, and calls from many threads."""

import contextlib
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sample import MORE, QUERIES, ROWS, assert_same, oracle, oracle_within

import halfnn


def stacked(results):
    return [np.stack(part) for part in zip(*results, strict=True)]


@pytest.mark.parametrize("options", [{}, {"max_batch": 3, "max_wait": 0}, {"max_wait": 0.01}])
def test_the_batcher_answers_each_caller(index, options):
    queries = [query.astype(dtype) for dtype in ("u1", "f2", ">f8") for query in QUERIES]
    with halfnn.Batcher(index, 7, recall=1, **options) as batcher, ThreadPoolExecutor(8) as pool:
        assert_same(stacked(pool.map(batcher.search, queries)), oracle(queries, 7))


def test_the_batcher_keeps_its_index_and_filter_and_follows_updates(device):
    index = halfnn.Index.build(ROWS, metric="sqeuclidean", device=device)
    with index, index.prepare(allow_ids=range(30)) as allowed:
        batcher = halfnn.Batcher(index, filter=allowed)
        index.remove(range(25))
    out = np.empty(10, np.int64), np.empty(10, np.float32)
    batcher.search(QUERIES[0].tolist(), out=out)
    assert_same(out, oracle_within(slice(25, 30), QUERIES[0]))


def test_a_bad_query_fails_alone(exact):
    batcher = halfnn.Batcher(exact)
    with ThreadPoolExecutor(8) as pool:
        calls = [pool.submit(batcher.search, q * bad) for q in QUERIES for bad in (1, np.nan)]
    assert_same(stacked(call.result() for call in calls[::2]), oracle())
    assert {type(call.exception()) for call in calls[1::2]} == {halfnn.BadValueError}
    with pytest.raises(halfnn.InvalidArgumentError, match="40"):
        batcher.search(QUERIES)


def test_a_full_batcher_is_busy(exact):
    """Two calls must be in the library at once, so this also shows that the GIL is released."""
    batcher = halfnn.Batcher(exact, len(ROWS), max_pending=1)
    refused = threading.Event()

    def search_until_refused():
        for _ in range(20_000):
            if refused.is_set():
                return
            try:
                batcher.search(QUERIES[0])
            except halfnn.BusyError:
                refused.set()

    with ThreadPoolExecutor(4) as pool:
        for call in [pool.submit(search_until_refused) for _ in range(4)]:
            call.result()
    assert refused.is_set()
    assert_same(batcher.search(QUERIES[0]), oracle(QUERIES[0], len(ROWS)))


@contextlib.contextmanager
def bystander():
    """Counts the turns of a thread that can run only while this one has released the GIL."""
    turns = [0]
    done = False

    def count():
        while not done:
            turns[0] += 1
            time.sleep(1e-5)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    thread = threading.Thread(target=count)
    thread.start()
    try:
        yield turns
    finally:
        done = True
        thread.join()
        sys.setswitchinterval(interval)


CALLS = {
    "build": lambda index, path: halfnn.Index.build(ROWS, lists=8),
    "open": lambda index, path: halfnn.Index.open(path),
    "save": lambda index, path: index.save(path),
    "search": lambda index, path: index.search(QUERIES, 2),
    "range_search": lambda index, path: index.range_search(QUERIES, 100),
    "add": lambda index, path: index.add(MORE),
    "compact": lambda index, path: index.compact(retrain=True),
}


@pytest.mark.parametrize("name", CALLS)
def test_the_gil_is_released(device, tmp_path, name):
    index, path = halfnn.Index.build(ROWS, device=device), tmp_path / "rows.hnn"
    index.save(path)

    def lets_others_run():
        before = turns[0]
        CALLS[name](index, path)
        return turns[0] > before

    with bystander() as turns:
        assert any(lets_others_run() for _ in range(2000))


def test_searches_see_whole_updates(device):
    index = halfnn.Index.build(ROWS, metric="sqeuclidean", lists=16, device=device)
    ids = np.arange(len(QUERIES)) + len(ROWS)
    states = [oracle()[0].tolist(), oracle(rows=np.vstack([ROWS, QUERIES]))[0].tolist()]
    with ThreadPoolExecutor(4) as pool:
        searches = [pool.submit(index.search, QUERIES, recall=1) for _ in range(200)]
        while not searches[-1].done():
            index.add(QUERIES, ids)
            index.remove(ids)
    assert all(search.result()[0].tolist() in states for search in searches)


def test_closing_spares_the_calls_in_progress(device):
    index = halfnn.Index.build(ROWS, metric="sqeuclidean", device=device)
    expected, started = oracle(), threading.Barrier(5)

    def search_until_closed():
        started.wait()
        while True:
            assert_same(index.search(QUERIES), expected)

    with ThreadPoolExecutor(4) as pool:
        calls = [pool.submit(search_until_closed) for _ in range(4)]
        started.wait()
        index.search(ROWS)
        index.close()
    assert {str(call.exception()) for call in calls} == {"this Index is closed"}


def test_the_interpreter_exits_while_a_daemon_thread_searches(python, device):
    script = f"""
import threading, numpy, halfnn
rows = numpy.random.default_rng(1).random((2000, 16), numpy.float32)
index = halfnn.Index.build(rows, lists=16, device="{device}")
started = threading.Event()
def search():
    while True:
        index.search(rows)
        started.set()
threading.Thread(target=search, daemon=True).start()
started.wait()
"""
    done = subprocess.run([python, "-c", script], capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stderr) == (0, "")


def test_a_forked_child_leaves_its_parents_rows_alone(python):
    program = """
import os, numpy as np, halfnn
rows = np.random.default_rng(0).normal(size=(20000, 8))
index = halfnn.Index.build(rows, device="cpu", originals="file")
index.add(rows[0])  # The list now has room to spare.
wait, go = os.pipe()
child = os.fork() == 0
if child:
    os.read(wait, 1)
index.add(np.full(8, 50 + child), ids=[50_000 + child])
if not child:
    os.write(go, b"x")
    assert os.wait()[1] == 0
assert index.search(np.full(8, 50), 1)[0] == [50_000 + child]
"""
    subprocess.run([python, "-c", program], check=True, timeout=60)
