import json

import pytest

QUICK = ["--device", "cpu", "--threads", 1, "--lists", 40, "--repeats", 1, "-o", "a.json"]


def test_the_table_has_the_fastest_index_that_reaches_the_recall(vectors, script, tmp_path):
    (tmp_path / "faiss.py").write_text("raise ModuleNotFoundError(name='faiss')")
    (tmp_path / "hnswlib.py").write_text("import os\nos.kill(os.getpid(), 9)")
    options = ["--kinds", "auto", "ivf-flat", "exact", "--batches", 1, 7, 101]
    printed = script("batches.py", vectors.path, *QUICK, *options).stdout
    report = json.loads((tmp_path / "a.json").read_text())
    assert report["batches"] == [1, 7]
    exact, lists, default = report["indexes"]
    assert 0.95 <= lists["recall"] < exact["recall"] == 1
    best = (f"{min(times):,.1f}" for times in zip(lists["us"], default["us"], strict=True))
    assert f"| halfnn | {' | '.join(best)} |" in printed
    for note in ("on cpu (1 thread", "Faiss: not installed", "hnswlib: failed: its process ended"):
        assert note in printed


def test_hnswlib_reaches_the_recall(vectors, script, tmp_path):
    pytest.importorskip("hnswlib")
    script("batches.py", vectors.path, *QUICK, "--engines", "hnswlib", "--recall", 0.99)
    (graph,) = json.loads((tmp_path / "a.json").read_text())["indexes"]
    assert graph["recall"] >= 0.99


def test_batches_larger_than_the_queries_are_refused(vectors, script):
    done = script("batches.py", vectors.path, "--batches", 101, code=1)
    assert done.stderr == "error: every batch is larger than the 100 queries\n"
