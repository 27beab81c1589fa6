"""The command line gives the recall that was asked for, and says what it gave."""

import re
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from command import error, load, run, save, save_ids, summary, topics


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """The easy queries are like the rows, and the hard ones are on other topics."""
    folder = tmp_path_factory.mktemp("corpus")
    rows, easy = np.split(topics(1, 64, 15_000, 0.4), [6000])
    hard = topics(2, 1000, 3000, 0.1)
    data = save(
        folder / "data.h5", train=rows, hard=hard, few=hard[:80], both=np.vstack([easy, hard])
    )
    run("build", data, "-o", folder / "a.hnn", "--lists", 64, "--device", "cpu")
    return SimpleNamespace(data=data, index=folder / "a.hnn")


def searched(index, queries, folder, *options):
    """The summary of a search, and the recall of each query."""
    found = summary("search", index, queries, "-o", folder / "found.h5", *options)
    run("search", index, queries, "-o", folder / "true.h5", "--recall", 1)
    return found, (load(folder / "found.h5")[1] <= load(folder / "true.h5")[1][:, -1:]).mean(1)


@pytest.mark.parametrize("queries", ["hard", "few", "both"])
def test_any_file_gets_its_recall_and_an_estimate_of_it(corpus, queries, device, tmp_path):
    found, recalls = searched(corpus.index, f"{corpus.data}:/{queries}", tmp_path, *device)
    assert recalls.mean() >= 0.94
    slack = 4 * found["estimated_recall_error"] + 1e-9
    assert found["estimated_recall"] == pytest.approx(recalls.mean(), abs=slack)
    assert (found["estimated_recall_error"] == 0) == (queries == "few")
    assert [audit["raised"] for audit in found["audits"]] == [True]


def test_without_audits_there_is_no_estimate_and_no_more_effort(corpus, device, tmp_path):
    found, recalls = searched(corpus.index, f"{corpus.data}:/hard", tmp_path, "--no-audit", *device)
    assert recalls.mean() < 0.85
    assert "estimated_recall" not in found
    assert found["audits"] == []


def test_the_closing_line_estimates_the_recall_of_probes_and_of_ranges(corpus, tmp_path):
    def closing(*options):
        done = run(
            "search", corpus.index, f"{corpus.data}:/hard", "-o", tmp_path / "r.h5", *options
        )
        return done.stderr.splitlines()[-1]

    assert re.search(
        r"1 of 64 lists, estimated recall@10 0\.[1-7]\d+ \+/- 0\.0\d+$", closing("--probes", 1)
    )
    assert closing("--recall", 1).endswith(", exact")
    hits = [
        int(re.search(r"([\d,]+) hits", closing("--radius", 3.6, *effort))[1].replace(",", ""))
        for effort in (["--probes", 2], ["--recall", 1])
    ]
    estimate, spread = map(
        float,
        re.search(r"recall (\S+) \+/- (\S+)", closing("--radius", 3.6, "--probes", 2)).groups(),
    )
    assert estimate == pytest.approx(hits[0] / hits[1], abs=4 * spread)


def test_measure_and_tune(corpus, device, tmp_path):
    index, hard = shutil.copy(corpus.index, tmp_path), f"{corpus.data}:/hard"
    before = summary("measure", index, hard, "--no-audit", *device)
    assert before["recall"] == pytest.approx(
        searched(index, hard, tmp_path, "--no-audit", *device)[1].mean(), abs=1e-3
    )
    assert summary("measure", index, hard, *device)["recall"] >= 0.94
    assert "tuned" in run("tune", index, hard, *device).stderr
    line = run("measure", index, hard, "--no-audit", *device).stdout
    assert re.fullmatch(
        r"recall@10 0\.9[5-9]\d+ \+/- 0\.00\d+ on 3,000 queries, with \d+ of 64 lists\n", line
    )
    allowed = save_ids(tmp_path / "ids.txt", range(50))
    assert summary("measure", index, hard, "--allow", allowed, *device)["recall"] == 1
    narrow = save(tmp_path / "narrow.h5", test=np.zeros((300, 3)))
    assert "has 3 columns" in error("tune", index, narrow)


def test_a_created_index_grows_and_is_never_overwritten(corpus, device, tmp_path):
    index = tmp_path / "grown.hnn"
    made = summary(
        "create", index, "--dim", 16, "--kind", "ivf-flat", "--metric", "cosine", *device
    )
    assert (made["rows"], made["dim"], made["metric"]) == (0, 16, "cosine")
    lists = [summary("add", index, corpus.data, *device)["lists"] for _ in range(3)]
    assert lists[0] == lists[1] < lists[2]
    assert "exists" in error("create", index, "--dim", 16)
    assert summary("info", index)["rows"] == 18_000


def test_harmful_rounding_is_warned_of(tmp_path):
    random = np.random.default_rng(1)
    for rows, words in [
        (random.random((500, 2)) * 10 + (410_000, 5_400_000), "subtract a common centre"),
        (random.integers(2**63, size=(500, 4), dtype=np.uint64), "whole numbers above 2^24"),
        (random.normal(100, 1, size=(500, 8)), ""),
    ]:
        data = save(tmp_path / "data.h5", train=rows)
        logged = run("build", data, "-o", tmp_path / "a.hnn", "--quiet").stderr
        assert words in logged
        assert bool(logged) == bool(words)


def test_a_huge_line_is_refused_before_it_is_parsed(tmp_path):
    wide = tmp_path / "wide.csv"
    wide.write_text("1," * 15_000_000 + "1\n")
    line = error("build", wide, "-o", tmp_path / "a.hnn", "--threads", 1, memory_limit=400 << 20)
    assert "line 1 has about 15000000 values" in line
