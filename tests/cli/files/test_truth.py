"""Results in each format, and recall against truth as its producers write it."""

import numpy as np
import pytest
from command import big_ann, error, nearest, run, save, summary, texmex
from numpy.testing import assert_allclose, assert_array_equal


@pytest.mark.parametrize("extension", ["h5", "npy", "ivecs", "ibin", "CSV", "tsv"])
def test_results_serve_as_truth(sample, tmp_path, extension):
    path = tmp_path / f"truth.{extension}"
    run("search", sample.data, sample.data, "-k", 20, "-o", path)
    if extension == "npy":
        assert_array_equal(np.load(path), sample.ids)
    elif extension == "ivecs":
        assert path.read_bytes() == texmex(sample.ids.astype("i4"))
    elif extension == "ibin":
        ids = big_ann(sample.ids.astype("i4"))
        assert path.read_bytes().startswith(ids)
        assert_allclose(np.fromfile(path, "f4", offset=len(ids)), sample.distances.ravel() ** 2)
    elif extension != "h5":
        table = np.loadtxt(path, delimiter="," if extension == "CSV" else "\t", skiprows=1)
        assert_array_equal(table[:, 2], sample.ids.ravel())

    arguments = ["search", sample.index, sample.data, "--probes", 2, "--truth"]
    expected = summary(*arguments, sample.data)["recall"]
    assert summary(*arguments, path)["recall"] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("k", [1, 10])
@pytest.mark.parametrize("layout", ["ivecs", "ibin", "squared.ibin", "csv", "h5"])
def test_ties_broken_the_other_way_cost_nothing(tmp_path, layout, k):
    random = np.random.default_rng(1)
    rows, queries = random.integers(0, 2, (3000, 6), "u1"), random.integers(0, 4, (40, 6), "u1")
    reversed_ids, squared = nearest(rows[::-1], queries, k)
    ids = (len(rows) - 1 - reversed_ids).astype("i4")
    ids[:8, 0] = nearest(rows, queries[:8], 1)[0][:, 0]
    data, truth = save(tmp_path / "a.h5", train=rows, test=queries), tmp_path / f"truth.{layout}"
    if layout == "h5":
        save(truth, neighbors=ids, distances=np.sqrt(squared))
    elif layout == "csv":
        np.savetxt(truth, ids, "%d", ",")
    elif layout == "squared.ibin":
        truth.write_bytes(big_ann(ids, squared.astype("f4")))
    else:
        truth.write_bytes(texmex(ids) if layout == "ivecs" else big_ann(ids))
    assert summary("search", data, data, "-k", k, "--truth", truth)["recall"] == 1


def test_wrong_truth_earns_no_recall(sample, tmp_path):
    truth = save(
        tmp_path / "a.h5", neighbors=sample.ids[:, 10:], distances=sample.distances[:, 10:]
    )
    assert summary("search", sample.data, sample.data, "--truth", truth)["recall"] < 0.01


def test_the_sisap_layout(tmp_path):
    vectors = np.random.default_rng(2).normal(size=(700, 16))
    vectors = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype("f2")
    matrices = {"train": vectors[:600]}
    for group, queries in (("itest", vectors[600:650]), ("otest", vectors[650:])):
        distances = 1 - queries.astype("f8") @ vectors[:600].astype("f8").T
        matrices[f"{group}/queries"] = queries
        matrices[f"{group}/knns"] = np.argsort(distances)[:, :30].astype("i4") + 1
        matrices[f"{group}/dists"] = np.sort(distances)[:, :30].astype("f4")
    data = save(tmp_path / "a.h5", **matrices)

    assert f"{data}:/otest/queries (50 x 16 f16)" in error("search", data, data)
    arguments = ["search", data, f"{data}:/otest/queries", "--metric", "ip", "--truth", data]
    assert summary(*arguments)["recall"] == 1
    assert "ids start at 1" in run(*arguments).stderr
    assert summary(*arguments, "--truth-base", 0)["recall"] < 0.1


def test_bench_takes_separate_files(sample, tmp_path):
    files = [tmp_path / name for name in ("base.u8bin", "query.fvecs", "truth.ivecs")]
    for dataset, file in zip(("train", "test", "neighbors"), files, strict=True):
        run("convert", f"{sample.data}:/{dataset}", file)
    arguments = ["--queries", files[1], "--truth", files[2], "--kind", "exact"]
    assert summary("bench", files[0], *arguments)["runs"][0]["recall"] == 1


@pytest.mark.parametrize("sideways", [False, True])
def test_square_truth_is_turned_by_its_distances_or_its_own_flag(sample, tmp_path, sideways):
    data = save(tmp_path / "a.h5", train=sample.rows.T, test=sample.queries[:20].T)
    ids, distances = (m[:20].T if sideways else m[:20] for m in (sample.ids, sample.distances))
    search = ["search", data, data, "--transpose", "--truth", tmp_path / "truth.h5"]
    save(tmp_path / "truth.h5", neighbors=ids, distances=distances)
    assert summary(*search)["recall"] == 1
    save(tmp_path / "truth.h5", neighbors=ids)
    assert "give --transpose-truth" in run(*search).stderr
    assert summary(*search, *["--transpose-truth"] * sideways)["recall"] == 1


@pytest.mark.parametrize(("name", "write"), [("fbin", big_ann), ("fvecs", texmex)])
def test_one_format_serves_vectors_and_truth_with_no_extension(sample, tmp_path, name, write):
    (tmp_path / "queries").write_bytes(write(sample.queries.astype("f4")))
    (tmp_path / "truth").write_bytes(write(sample.ids.astype("i4")))
    files = [sample.data, tmp_path / "queries", "--truth", tmp_path / "truth"]
    assert summary("search", *files, "--format", name)["recall"] == 1
