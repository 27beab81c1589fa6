"""The merged result has the recall that was asked for, however the rows are ordered."""

from types import SimpleNamespace

import numpy as np
import pytest
from command import load, run, save, save_ids, summary
from ranks import build_on, needs_mpi, shard_files, summary_on

pytestmark = needs_mpi
CPU = ["--device", "cpu"]


@pytest.fixture(scope="module")
def clusters(tmp_path_factory):
    """Rows sorted by cluster, from a tight one near the origin to a wide one far from it."""
    folder = tmp_path_factory.mktemp("clusters")
    random = np.random.default_rng(5)
    centres = random.normal(size=(4, 12)) * np.c_[[1, 3, 6, 9]]
    spreads = np.array([[1] * 2 + [0.01] * 10, [1] * 4 + [0.05] * 8, [1] * 12, [2] * 12])

    def draw(labels):
        return np.float32(centres[labels] + spreads[labels] * random.normal(size=(len(labels), 12)))

    data = save(
        folder / "data.h5",
        train=draw(np.arange(12_000) // 3000),
        test=draw(random.integers(0, 4, 4096)),
        tuning=draw(random.integers(0, 4, 1000)),
    )
    build_on(4, data, folder / "shards", "--lists", 48)
    return SimpleNamespace(data=data, shards=folder / "shards")


def assert_recall(ranks, shards, data, recall, folder, *options, device=CPU, slack=0):
    truth, results = folder / "truth.h5", folder / "results.h5"
    run("search", data, data, "-o", truth, *options, *CPU)
    arguments = ["--recall", recall, "--truth", truth, "-o", results, *options, *device]
    found = summary_on(ranks, "search", shards, data, *arguments)
    ids, true_ids = load(results)[0], load(truth)[0]
    measured = (ids[:, :, None] == true_ids[:, None, :]).any(2).mean()
    assert found["recall"] == pytest.approx(measured, abs=1e-3)
    assert recall - slack <= measured < 1
    assert found["probes"] < found["lists"]


@pytest.mark.parametrize(("ranks", "recall", "k"), [(1, 0.8, 10), (2, 0.9, 30), (3, 0.99, 10)])
def test_data_sorted_by_cluster(clusters, tmp_path, ranks, recall, k):
    assert_recall(ranks, clusters.shards, clusters.data, recall, tmp_path, "-k", k)
    alone = ["-k", k, "--recall", recall, "-o", tmp_path / "alone.h5", *CPU]
    run("search", clusters.shards, clusters.data, *alone)
    np.testing.assert_array_equal(load(tmp_path / "alone.h5"), load(tmp_path / "results.h5"))


def test_shards_built_and_searched_on_the_device(clusters, tmp_path, device):
    summary_on(4, "build", clusters.data, "-o", tmp_path / "shards", "--lists", 48, *device)
    assert_recall(4, tmp_path / "shards", clusters.data, 0.95, tmp_path, device=device)


def test_inner_product_with_tuning_queries(clusters, tmp_path):
    tuning = ["--tune-with", f"{clusters.data}:/tuning"]
    build_on(4, clusters.data, tmp_path / "shards", "--lists", 48, "--metric", "ip", *tuning)
    assert_recall(4, tmp_path / "shards", clusters.data, 0.9, tmp_path, "--metric", "ip")


def test_filters_of_one_cluster_and_of_one_shard(tmp_path):
    """The filter allows so many rows in each shard that they are not simply scanned."""
    random = np.random.default_rng(6)
    rows = random.normal(size=(90_000, 8)).astype(np.float32)
    rows[70_000:] += 3
    data = save(tmp_path / "data.h5", train=rows, test=random.permutation(rows)[:4096] + 0.1)
    assert build_on(2, data, tmp_path / "shards")["kind"] == "ivf-flat"
    allow = ["--allow", save_ids(tmp_path / "allowed", range(70_000))]
    assert_recall(2, tmp_path / "shards", data, 0.9, tmp_path, *allow)

    query = save(tmp_path / "query.h5", test=rows[:1])
    second = shard_files(tmp_path / "shards")[1]
    (ids,) = summary("search", second, query, "-k", 40_000, "--recall", 1, *CPU)["neighbors"]
    allow = ["--allow", save_ids(tmp_path / "allowed", ids)]
    # One shard alone has only the margin of one index.
    assert_recall(2, tmp_path / "shards", data, 0.9, tmp_path, *allow, slack=0.01)
