"""search --radius."""

import io
import os

import h5py
import numpy as np
import pytest
from command import error, nearest, run, save, save_ids, summary
from numpy.testing import assert_array_equal

NAMES = ("offsets", "neighbors", "distances")


def within(distances, radius, limit=None):
    """Flat results from a matrix of every query's distance to every row."""
    order = np.argsort(distances, axis=1, kind="stable")[:, :limit]
    reported = np.take_along_axis(distances, order, 1).astype("f4")
    kept = reported <= np.float32(radius)
    return np.cumsum([0, *kept.sum(1)]), order[kept], reported[kept]


def assert_same(found, expected):
    for name, values in zip(NAMES, expected, strict=True):
        assert_array_equal(found[name], values, name)


@pytest.fixture(scope="module")
def table(sample):
    ids, squared = nearest(sample.rows, sample.queries, 4000)
    return np.sqrt(np.take_along_axis(squared, np.argsort(ids), 1))


@pytest.fixture(scope="module")
def radius(sample):
    """One of the distances as printed, and about the median of the fifth nearest."""
    return str(np.sort(sample.distances[:, 4])[150])


@pytest.mark.parametrize("output", ["a.h5", "a.csv", "a.tsv", "stdout", "json"])
def test_each_output_holds_every_row_in_range(sample, table, radius, device, tmp_path, output):
    expected = offsets, ids, distances = within(table, radius)
    counts = np.diff(offsets)
    assert (counts.min(), distances.max()) == (0, np.float32(radius))
    assert counts.max() > 10
    arguments = ["search", sample.index, sample.data, "--radius", radius, "--recall", 1, *device]
    if output == "json":
        found = summary(*arguments)
        assert_same(found, expected)
        assert (found["results"], found["radius"]) == (len(ids), np.float32(radius))
        return
    path = tmp_path / output
    printed = run(*arguments, *([] if output == "stdout" else ["-o", path])).stdout
    if output == "a.h5":
        with h5py.File(path) as file:
            assert_same(file, expected)
            assert [file[name].dtype for name in NAMES] == ["i8", "i8", "f4"]
            assert file.attrs["distance"] == "euclidean"
        return
    text = io.StringIO(printed or path.read_text())
    lines = np.loadtxt(text, "f4", delimiter="," if output == "a.csv" else "\t", skiprows=1)
    queries = np.repeat(np.arange(300), counts)
    assert_array_equal(lines.T, [queries, np.arange(len(ids)) - offsets[queries], ids, distances])


def test_k_and_a_filter_on_a_data_file(sample, table, radius, device, tmp_path):
    arguments = ["search", sample.data, sample.data, "--radius", radius, *device]
    assert_same(summary(*arguments, "-k", 10), within(table, radius, 10))
    even = save_ids(tmp_path / "ids.txt", range(0, 4000, 2))
    masked = np.where(np.arange(4000) % 2, np.inf, table)
    assert_same(summary(*arguments, "--allow", even), within(masked, radius))


def test_the_default_recall_finds_most_and_nothing_else(sample, table, radius, device):
    found = summary("search", sample.index, sample.data, "--radius", radius, *device)
    queries = np.repeat(np.arange(300), np.diff(found["offsets"]))
    assert_array_equal(found["distances"], table[queries, found["neighbors"]].astype("f4"))
    assert max(found["distances"]) <= np.float32(radius)
    assert found["results"] >= 0.94 * len(within(table, radius)[1])


def test_a_radius_may_be_negative_under_ip_alone(sample, device):
    products = -(sample.queries.astype("f8") @ sample.rows.T)
    radius = int(np.quantile(products, 0.001))
    arguments = ["search", sample.data, sample.data, "--radius", radius, *device]
    assert_same(summary(*arguments, "--metric", "ip"), within(products, radius))
    assert "no euclidean distance is negative" in error(*arguments)


def test_blocks_join_up_and_share_the_cap(sample, table, radius, device, tmp_path):
    copies = 230
    many = save(tmp_path / "many.h5", test=np.tile(sample.queries, (copies, 1)))
    offsets, ids, distances = within(table, radius, 3)
    counts, ids, distances = (np.tile(one, copies) for one in (np.diff(offsets), ids, distances))
    results = tmp_path / "a.h5"
    arguments = ["search", sample.index, many, "--radius", radius, "-k", 3, "--recall", 1, *device]

    line = error(*arguments, "-o", results, "--max-results", len(ids) - 1)
    assert f"more than {len(ids) - 1:,} hits" in line
    assert "--max-results" in line
    assert os.listdir(tmp_path) == ["many.h5"]
    expected = np.cumsum([0, *counts]), ids, distances
    assert_same(summary(*arguments), expected)
    run(*arguments, "-o", results, "--max-results", len(ids))
    with h5py.File(results) as file:
        assert_same(file, expected)


def test_a_cap_that_the_first_block_just_meets(sample, device, tmp_path):
    queries = np.zeros((70_000, 24), "u1")
    queries[0] = sample.rows[7]
    arguments = ["--radius", 0, "--max-results", 1, "--probes", 1, *device]
    found = summary("search", sample.index, save(tmp_path / "a.h5", test=queries), *arguments)
    assert_same(found, ([0] + [1] * 70_000, [7], [0]))


def test_a_query_with_too_many_rows_in_range_is_named(device, tmp_path):
    queries = np.full((8200, 1), 9, "u1")
    queries[8195] = 0
    rows = np.uint8([11, 0]).repeat([64, 100_001])[:, None]
    data = save(tmp_path / "a.h5", train=rows, test=queries)
    line = error("search", data, data, "--radius", 1, "-o", tmp_path / "b.h5", *device)
    assert f"{data}:/test: row 8195 has more than 100,000" in line
    assert "-k" in line


def test_no_queries_and_a_bad_one(sample, device, tmp_path):
    queries, results = save(tmp_path / "a.h5", test=np.zeros((0, 24))), tmp_path / "b.h5"
    arguments = ["search", sample.index, queries, "--radius", 5, *device]
    assert run(*arguments).stdout == "query\trank\tid\tdistance\n"
    assert_same(summary(*arguments), ([0], [], []))
    run(*arguments, "-o", results)
    with h5py.File(results) as file:
        assert_same(file, ([0], [], []))
    save(queries, test=np.full((1, 24), np.inf))
    assert f"{queries}:/test: row 0 holds inf" in error(*arguments)


@pytest.mark.parametrize("name", ["a.npy", "a.ivecs", "a.ibin", "a.fvecs"])
def test_a_format_of_equal_rows_is_refused_before_the_index_is_opened(sample, tmp_path, name):
    line = error("search", tmp_path / "absent", sample.data, "--radius", 5, "-o", tmp_path / name)
    assert line.endswith("write range results as .h5, .npz, .parquet, .csv or .tsv")
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize("limit", [0, 3000, 20_000, 60_000, 100_000])
def test_a_full_disk_leaves_earlier_results(sample, tmp_path, limit):
    earlier = tmp_path / "a.h5"
    earlier.write_text("earlier")
    arguments = ["--radius", 1e6, "-k", 40, "-o", earlier, "--device", "cpu"]
    line = error("search", sample.index, sample.data, *arguments, file_limit=limit)
    assert line == f"error: cannot write {earlier}: File too large"
    assert (earlier.read_text(), os.listdir(tmp_path)) == ("earlier", ["a.h5"])
