"""search --allow."""

import numpy as np
import pytest
from command import error, load, nearest, run, save, save_ids, summary
from numpy.testing import assert_array_equal


def some_ids(share):
    return np.sort(np.random.default_rng(4).choice(4000, int(4000 * share), replace=False))


@pytest.mark.parametrize("searched", ["index", "data"])
def test_few_queries_scan_every_allowed_row(sample, device, tmp_path, searched):
    allowed = some_ids(0.2)
    file = save_ids(tmp_path / "ids.txt", [*allowed[::-1], allowed[0], 4000, 2**63 - 1])
    found = summary("search", getattr(sample, searched), sample.data, "--allow", file, *device)
    places, squared = nearest(sample.rows[allowed], sample.queries, 10)
    assert_array_equal(found["neighbors"], allowed[places])
    assert_array_equal(found["distances"], np.sqrt(squared).astype("f4"))
    assert found["probes"] == found["lists"]


def test_fewer_allowed_rows_than_k(sample, device, tmp_path):
    file, results = save_ids(tmp_path / "ids.txt", [3999, 5, 70]), tmp_path / "a.h5"
    run("search", sample.index, sample.data, "--allow", file, "-k", 5, "-o", results, *device)
    ids, distances = load(results)
    assert_array_equal(np.sort(ids[:, :3]), np.tile([5, 70, 3999], (300, 1)))
    assert (set(ids[:, 3:].flat), set(distances[:, 3:].flat)) == ({-1}, {np.inf})


@pytest.mark.parametrize("share", [0.5, 0.01])
def test_many_queries_keep_the_recall_in_every_block(sample, device, tmp_path, share):
    allowed, copies = some_ids(share), 230
    places, squared = nearest(sample.rows[allowed], sample.queries, 10)
    many = save(
        tmp_path / "many.h5",
        test=np.tile(sample.queries, (copies, 1)),
        neighbors=np.tile(allowed[places], (copies, 1)),
    )
    file, results = save_ids(tmp_path / "ids.txt", allowed), tmp_path / "a.h5"
    arguments = ["--allow", file, "--truth", many, "-o", results, *device]
    reported = summary("search", sample.index, many, *arguments)["recall"]
    ids, distances = load(results)
    assert np.isin(ids, allowed).all()
    assert_array_equal(ids, np.tile(ids[:300], (copies, 1)))
    recall = (distances[:300] <= np.sqrt(squared[:, 9:]).astype("f4")).mean()
    assert recall >= 0.94
    assert reported == pytest.approx(recall, abs=2e-3)


def test_ties_with_the_truth_are_sought_among_the_allowed_rows(tmp_path):
    rows = np.zeros((120_000, 1), "u1")
    rows[-2:] = 9
    data = save(tmp_path / "a.h5", train=rows, test=rows[:1], neighbors=[[119_999]])
    file = save_ids(tmp_path / "ids.txt", [119_998, 119_999])
    arguments = ["-k", 1, "--allow", file, "--truth", data, "--truth-base", 0]
    found = summary("search", data, data, *arguments)
    assert (found["neighbors"], found["recall"]) == ([[119_998]], 1)


def test_the_list_is_never_overwritten(sample, tmp_path):
    file = save_ids(tmp_path / "ids.csv", [1])
    assert "also an input" in error(
        "search", sample.index, sample.data, "--allow", file, "-o", file
    )
