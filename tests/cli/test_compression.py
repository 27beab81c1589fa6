"""IVF-PQ, 8-bit codes, reranking, and dropping the originals."""

import shutil

import numpy as np
import pytest
from command import assert_holds, error, nearest, run, save, save_ids, summary

CODES = ["--kind", "ivf-pq", "--code-bytes", 2, "--lists", 16]


@pytest.fixture(scope="module")
def codes(sample, device, tmp_path_factory):
    """The sample, in codes too short for a high recall."""
    index = tmp_path_factory.mktemp("codes") / "codes.hnn"
    assert "2-byte codes" in run("build", sample.data, "-o", index, *CODES, *device).stderr
    return index


def true_distances(sample, ids):
    return np.linalg.norm(sample.rows[ids].astype(float) - sample.queries[:, None], axis=2)


def test_info_describes_the_codes(sample, codes):
    info = summary("info", codes)
    facts = [info[key] for key in ("kind", "code_bytes", "quantize", "originals")]
    assert facts == ["ivf-pq", 2, None, "file"]
    assert 0 < info["code_recall"] < 0.9
    assert info["efforts"]
    assert all(effort["rerank"] >= effort["k"] for effort in info["efforts"])
    assert "codes    2 bytes per row" in run("info", codes).stdout
    flat = summary("info", sample.index)
    assert (flat["code_bytes"], flat["code_recall"]) == (0, None)


def test_reranking_meets_the_recall_wherever_the_originals_lie(sample, codes, device):
    arguments = ["search", codes, sample.data, "--truth", sample.data, *device]
    found = summary(*arguments)
    assert (found["reranked"], found["recall"] >= 0.93) == (True, True)
    np.testing.assert_allclose(found["distances"], true_distances(sample, found["neighbors"]), 2e-7)
    for place in ("host", "file"):
        other = summary(*arguments, "--originals", place)
        assert (other["neighbors"], other["distances"]) == (found["neighbors"], found["distances"])
    assert summary(*arguments, "--probes", 16, "--rerank", 10)["recall"] < 0.9
    assert_holds(codes, dict(enumerate(sample.rows)), sample, device)


def test_without_reranking_recall_counts_ids_and_has_a_limit(sample, codes, device):
    arguments = ["search", codes, sample.data, "--rerank", 0, *device]
    found = summary(*arguments, "--probes", 16, "--truth", sample.data)
    assert not found["reranked"]
    assert not np.allclose(found["distances"], true_distances(sample, found["neighbors"]), 1e-2)
    shared = np.array(found["neighbors"])[:, :, None] == sample.ids[:, None, :10]
    assert found["recall"] == shared.sum() / 3000

    assert "these codes give at most" in error(*arguments, "--recall", 0.99)
    assert run(*arguments).stderr.count("warning: ") == 1


def test_dropping_the_originals(sample, codes, device, tmp_path):
    index, built = shutil.copy(codes, tmp_path / "a.hnn"), tmp_path / "b.hnn"
    ids = save_ids(tmp_path / "ids.txt", [1])
    for arguments in (["add", index, sample.data], ["remove", index, ids]):
        assert "halfnn compact" in error(*arguments, "--originals", "dropped", code=2)
    assert "retrain first" in error("compact", index, "--retrain", "--originals", "dropped")
    assert index.read_bytes() == codes.read_bytes()

    assert summary("compact", index, "--originals", "dropped", *device)["originals"] == "dropped"
    assert "originals were dropped" in run("info", index).stdout
    run("build", sample.data, "-o", built, *CODES, "--originals", "dropped", *device)
    search = [sample.data, "--probes", 3, *device]
    expected = run("search", codes, *search, "--rerank", 0).stdout
    assert run("search", index, *search).stdout == run("search", built, *search).stdout == expected

    assert "originals kept" in error("search", index, sample.data, "--recall", 0.99, *device)
    assert "original rows" in error("compact", index, "--retrain", *device)
    assert summary("add", index, f"{sample.data}:/test", *device)["rows"] == 4300
    assert summary("remove", index, ids, *device)["rows"] == 4299


def test_quantized_floats(sample, device, tmp_path):
    rows, queries = np.float32(sample.rows / 7), np.float32(sample.queries / 7)
    data, index = save(tmp_path / "a.h5", train=rows, test=queries), tmp_path / "a.hnn"
    built = summary("build", data, "-o", index, "--quantize", "i8", "--lists", 16, *device)
    assert [built[key] for key in ("kind", "storage", "quantize")] == ["ivf-flat", "f32", "i8"]
    found = summary("search", index, data, "--recall", 1, *device)["distances"]
    np.testing.assert_allclose(found, np.sqrt(nearest(rows, queries, 10)[1]), 1e-6)


def test_options_that_do_not_go_together(sample, tmp_path):
    arguments = ["build", sample.data, "-o", tmp_path / "a.hnn", "--device", "cpu"]
    assert "only choice is i8" in error(*arguments, "--quantize", "u8", code=2)
    assert "--code-bytes" in error(*arguments, "--quantize", "i8", "--code-bytes", 4, code=2)
    assert "12" in error(*arguments, "--code-bytes", 13)
    assert "compressed" in error(*arguments, "--originals", "dropped")
    assert "compressed" in error("search", sample.data, sample.data, "--originals", "dropped")
    assert not list(tmp_path.iterdir())


def test_bench_copes_with_recalls_out_of_reach(sample, codes, device, tmp_path):
    bare = save(tmp_path / "bare.h5", train=sample.rows, test=sample.queries)
    report = summary("bench", bare, *CODES, "--originals", "dropped", *device)
    assert report["unreachable_recalls"] == [0.9, 0.95, 0.99]
    assert report["runs"][-1]["notes"] == ["default"]
    arguments = ["--probes", 1, "--rerank", 0, "--truth", sample.data, *device]
    assert report["runs"][0]["recall"] == summary("search", codes, bare, *arguments)["recall"]


def test_bench_reranks(sample, device):
    report = summary("bench", sample.data, "--code-bytes", 6, "--lists", 8, *device)
    *_, default, exact = report["runs"]
    assert (default["notes"], default["recall"] >= 0.93) == (["default"], True)
    assert (exact["exact"], exact["recall"]) == (True, 1)
    (fewest,) = [entry for entry in report["runs"] if "fewest for 0.9" in entry["notes"]]
    assert fewest["recall"] >= 0.9
