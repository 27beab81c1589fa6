"""Bit codes, both those that are asked for and those that a default build adds."""

import numpy as np
import pytest
from command import error, run, save, summary
from ranks import build_on, needs_mpi, summary_on

# A GPU adds codes by itself only to far more rows than these tests have.
CPU = ["--device", "cpu"]


def embeddings(path, rows, dim=256):
    """Rows that fill a subspace of 32 dimensions, so that a query must probe many lists."""
    random = np.random.default_rng(1)
    all_rows = np.float32(random.normal(size=(rows + 600, 32)) @ random.normal(size=(32, dim)))
    return save(path, train=all_rows[:rows], test=all_rows[rows:-300], tuning=all_rows[-300:])


def with_truth(data, folder):
    run("search", data, data, "--recall", 1, "-o", folder / "truth.h5")
    return [data, "--truth", folder / "truth.h5"]


def test_named_codes_are_described_and_reach_the_recall(tmp_path):
    data, index = embeddings(tmp_path / "data.h5", 3000), tmp_path / "index.hnn"
    built = run("build", data, "-o", index, "--kind", "ivf-flat", "--code-bits", 1)
    assert "1-bit codes" in built.stderr
    assert "48 bytes per row, as 1 bit per column, in two lists" in run("info", index).stdout
    found = summary("search", index, *with_truth(data, tmp_path))
    assert (found["reranked"], found["recall"] >= 0.93) == (True, True)
    assert "must be 1, 2 or 4" in error("build", data, "-o", index, "--code-bits", 3)


def test_a_default_build_adds_codes_and_its_probes_keep_their_meaning(tmp_path):
    data, index = embeddings(tmp_path / "data.h5", 50_000, 512), tmp_path / "index.hnn"
    built = run("build", data, "-o", index, "--tune-with", f"{data}:/tuning", *CPU)
    if "portable" in built.stderr:
        pytest.skip("portable code gains nothing from bit codes")
    info = summary("info", index)
    assert (info["code_bits"], info["second_lists"], info["code_bytes"]) == (1, True, 0)
    run("search", index, data, "--recall", 1, "-o", tmp_path / "truth.h5", *CPU)
    arguments = ["search", index, data, "--truth", tmp_path / "truth.h5", *CPU]
    found = summary(*arguments)
    assert 0.93 <= found["recall"] < 1
    assert summary(*arguments, "--probes", found["probes"])["recall"] >= 0.93


@needs_mpi
def test_shards_with_bit_codes_reach_the_recall(tmp_path):
    data, shards = embeddings(tmp_path / "data.h5", 6000), tmp_path / "shards"
    build_on(2, data, shards, "--kind", "ivf-flat", "--code-bits", 1)
    assert summary("info", shards)["code_bits"] == 1
    assert summary_on(2, "search", shards, *with_truth(data, tmp_path))["recall"] >= 0.93
