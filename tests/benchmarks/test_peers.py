import importlib.util
import json
import math
import time
from xml.etree import ElementTree

import numpy as np
import pytest
from command import nearest, save
from dataset import Dataset, load
from efforts import LOWEST_RECALL, explore
from harness import InputError
from isolation import Failure, isolated
from recall import Recall, check_truth

import halfnn

SVG = "{http://www.w3.org/2000/svg}"
QUICK = ["--device", "cpu", "--lists", 40, "--repeats", 1, "-o", "a.json"]


def engines_of(folder):
    return {e["name"]: e for e in json.loads((folder / "a.json").read_text())["engines"]}


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "ip"])
def test_recall_counts_ties_once_and_no_missing_result(metric):
    random = np.random.default_rng(1)
    rows, queries = np.split(random.integers(0, 3, (90, 3), dtype=np.uint8), [60])
    a, b = queries.astype(float), rows.astype(float)
    norms = np.outer(np.linalg.norm(a, axis=1), np.linalg.norm(b, axis=1))
    table = {
        "euclidean": ((a[:, None] - b) ** 2).sum(2),
        "cosine": 1 - a @ b.T / np.maximum(norms, 1),
        "ip": -a @ b.T,
    }[metric].round(9)
    truth = np.argsort(table)[:, :8]
    found = random.integers(-1, 61, truth.shape)
    hits = sum(
        len({id for id in ids if 0 <= id < 60 and apart[id] <= apart[true[-1]]})
        for ids, true, apart in zip(found, truth, table, strict=True)
    )
    recall = Recall(Dataset("a", metric, rows, queries, None), truth)
    assert recall(found) == hits / truth.size
    assert recall(truth) == 1


@pytest.mark.parametrize("scale", [0.1, 3, 11, 200])
def test_few_efforts_find_the_least_for_each_recall(scale):
    def recall_at(effort):
        return 1 - math.exp(-((effort / scale) ** 0.7))

    asked = []
    explore(lambda effort: asked.append(effort) or recall_at(effort), range(1, 4097), [0.95, 0.99])
    assert len(set(asked)) == len(asked) <= 14
    assert min(asked) == 1 or recall_at(min(asked)) < LOWEST_RECALL
    for target in (0.95, 0.99):
        least = next(effort for effort in range(1, 4097) if recall_at(effort) >= target)
        assert min(effort for effort in asked if recall_at(effort) >= target) <= least * 1.04


def test_halfnn_is_measured_and_a_peer_that_dies_is_reported(vectors, script, tmp_path):
    (tmp_path / "faiss.py").write_text("import os\nos.kill(os.getpid(), 9)")
    (tmp_path / "flashlib.py").write_text("raise ModuleNotFoundError(name='flashlib')")
    engines = ["--engines", "faiss", "halfnn", "flashlib"]
    printed = script("peers.py", vectors.path, *QUICK, *engines, "--plot", "a.svg").stdout
    assert "- Faiss: failed: its process ended: Killed" in printed
    assert "- FlashLib: not installed" in printed

    ours = engines_of(tmp_path)["halfnn"]
    index = halfnn.Index.build(vectors.rows, kind="ivf-flat", lists=40, device="cpu")
    kth = np.sqrt(nearest(vectors.rows, vectors.queries, 10)[1][:, -1:]).astype(np.float32)
    recalls = {p["effort"]: p["recall"] for p in ours["points"] if p["kind"] == "ivf-flat"}
    for probes, recall in recalls.items():
        assert recall == (index.search(vectors.queries, probes=probes)[1] <= kth).mean()
    for target in (0.95, 0.99):
        assert recalls[min(p for p in recalls if recalls[p] >= target) - 1] < target
        times = [p["seconds"] for p in ours["points"] if p["recall"] >= target]
        assert ours["best"][f"Recall {target}"]["seconds"] == min(times)
    assert ours["best"]["Exact"]["recall"] == 1

    script("chart.py", "a.json", "-o", "b.svg")
    assert (tmp_path / "a.svg").read_text() == (tmp_path / "b.svg").read_text()
    plot = ElementTree.parse(tmp_path / "a.svg")
    groups = {group.get("id", ""): group for group in plot.iter(SVG + "g")}
    assert groups["title"].findtext(SVG + "text").startswith("a<&>.h5 on cpu")
    assert [name for name in groups if name.startswith("curve-")] == ["curve-halfnn"]


@pytest.mark.parametrize("metric", ["cosine", "ip"])
@pytest.mark.parametrize("engine", ["halfnn", "faiss"])
def test_another_metric_gets_its_own_truth(engine, metric, vectors, script, tmp_path):
    if not importlib.util.find_spec(engine):
        pytest.skip(f"{engine} is not installed")
    done = script("peers.py", vectors.path, *QUICK, "--engines", engine, "--metric", metric)
    assert "truth from halfnn's exact search" in done.stdout
    (record,) = engines_of(tmp_path).values()
    assert not record["problems"]
    assert record["best"]["Exact"]["recall"] > 0.995
    assert max(p["recall"] for p in record["points"] if p["kind"] == "ivf-flat") >= 0.99


def test_work_that_hangs_keeps_what_it_had_yielded():
    def work():
        yield 7
        time.sleep(60)

    results = isolated(work, 1)
    assert next(results) == 7
    with pytest.raises(Failure, match="not finished after 1 s"):
        next(results)


def test_truth_of_other_rows_is_refused(vectors):
    data = load(vectors.path)
    check_truth(data, vectors.ids)
    for wrong, cause in [
        ((vectors.ids + 1) % 2000, "not in euclidean order"),
        (vectors.ids + 2000, "no row's number"),
        (vectors.ids[1:], "99 rows for 100 queries"),
    ]:
        with pytest.raises(InputError, match=cause):
            check_truth(data, wrong)


@pytest.mark.parametrize(
    ("matrices", "cause"),
    [
        ({"train": [[1.0]]}, "no dataset /test; it holds: train"),
        ({"train": [[1.0]], "test": [[1, 2]]}, "has 2 columns, but /train has 1"),
        ({"train": [[1.0], [np.nan]], "test": [[1]]}, "row 1 of .*NaN"),
        ({"train": [1.0], "test": [[1]]}, "not a matrix"),
        ({"train": [[1]], "test": [[1]], "metric": "jaccard"}, "distance 'jaccard'"),
    ],
)
def test_a_bad_file_is_explained(matrices, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        load(save(tmp_path / "a.h5", **matrices))


def test_an_output_is_refused_before_the_data_is_read(script):
    done = script("peers.py", "absent.h5", "-o", "absent/a.json", code=1)
    assert done.stderr == "error: cannot write absent/a.json: No such file or directory\n"


def test_only_a_plot_needs_matplotlib_and_that_is_checked_first(vectors, script, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys\nsys.modules['matplotlib'] = None")
    script("peers.py", vectors.path, *QUICK, "--engines", "halfnn", "--kinds", "exact")
    for arguments in (["peers.py", "absent.h5", "--plot"], ["chart.py", "a.json", "-o"]):
        (line,) = script(*arguments, "a.svg", code=1).stderr.splitlines()
        assert line.startswith("error: a plot needs matplotlib")


def test_batches_change_no_recall_and_the_default_index_is_measured(vectors, script, tmp_path):
    def recalls(*options):
        arguments = [vectors.path, *QUICK, "--engines", "halfnn", "--kinds", "ivf-flat", "auto"]
        printed = script("peers.py", *arguments, *options).stdout
        points = engines_of(tmp_path)["halfnn"]["points"]
        return printed, [(point["kind"], point["effort"], point["recall"]) for point in points]

    printed, in_batches = recalls("--batch", 7)
    assert "queries in batches of 7, k = 10" in printed
    assert in_batches == recalls()[1]
    assert {recall for kind, _, recall in in_batches if kind == "auto"} == {1}

    printed, in_both = recalls("--batch", 7, 30)
    assert sorted(in_both) == sorted(2 * in_batches)
    assert "Recall 0.95, batch 7 " in printed
    assert "Recall 0.99, batch 30 " in printed
