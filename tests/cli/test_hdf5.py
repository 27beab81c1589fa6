"""Files as h5py writes them give the results of a plain one."""

import h5py
import numpy as np
import pytest
from command import error, load, nearest, run, save, summary


@pytest.mark.parametrize(
    "options",
    [
        {"dtype": "f4"},
        {"dtype": ">f8"},
        {"dtype": "f2"},
        {"dtype": "i8"},
        {"dtype": "f4", "compression": "gzip", "shuffle": True},
        {"dtype": "u1", "chunks": (999, 2), "fletcher32": True},
    ],
    ids=str,
)
def test_whole_numbers_in_any_type_give_the_same_index(sample, tmp_path, options):
    with h5py.File(tmp_path / "a.h5", "w", userblock_size=512) as file:
        file.create_dataset("train", data=sample.rows, **options)
    run("build", tmp_path / "a.h5", "-o", tmp_path / "a.hnn", "--lists", 32)
    assert (tmp_path / "a.hnn").read_bytes() == sample.index.read_bytes()


def test_queries_are_neither_rounded_nor_clamped(sample, device, tmp_path):
    queries = sample.queries[:9].astype(np.float32)
    queries[4:] += [[0.5], [-200], [300], [0], [0.25]]
    file = save(tmp_path / "queries.h5", test=queries)
    run("search", sample.index, file, "--recall", 1, "-o", tmp_path / "out.h5", *device)
    expected = np.sqrt(nearest(sample.rows, queries, 10)[1])
    np.testing.assert_allclose(load(tmp_path / "out.h5")[1], expected, rtol=1e-6)


def test_a_bad_value_in_a_later_block_names_its_row(tmp_path):
    rows = np.ones((5000, 1000), np.float32)
    rows[4321, 7] = np.nan
    line = error("build", save(tmp_path / "a.h5", train=rows), "-o", tmp_path / "a.hnn")
    assert "a.h5:/train: row 4321 holds nan in column 7" in line


def test_a_dataset_is_picked_or_the_choices_are_listed(sample, tmp_path):
    file = tmp_path / "with spaces, {} and é.h5"
    save(file, **{"a/rows": sample.rows, "a/queries": sample.queries, "labels": np.arange(9)})
    line = error("search", file, sample.data)
    assert f"{file}:/a/queries (300 x 24 u8), {file}:/a/rows (4000 x 24 u8)" in line
    assert "no matrix at /labels" in error("search", f"{file}:/labels", sample.data)
    found = summary("search", f"{file}:/a/rows", f"{file}:/a/queries")
    assert found["neighbors"] == sample.ids[:, :10].tolist()


@pytest.mark.parametrize("attribute", ["sqeuclidean", np.bytes_("sqeuclidean"), ["sqeuclidean"]])
def test_the_metric_comes_from_the_file_unless_given(sample, tmp_path, attribute):
    file = save(tmp_path / "a.h5", attribute, train=sample.rows)
    arguments = ["build", file, "-o", tmp_path / "a.hnn"]
    assert summary(*arguments)["metric"] == "sqeuclidean"
    assert summary(*arguments, "--metric", "euclidean")["metric"] == "euclidean"


def test_text_from_a_file_stays_text(sample, tmp_path):
    file = save(tmp_path / "a.h5", "ham\nming\x1b[2J{}", **{"x\x1b[2J": sample.rows})
    assert "'ham?ming?[2J{}' is not supported" in error("search", file, sample.data)
    assert "\x1b" not in run("info", file).stdout
