"""Queries and results pass through in blocks."""

import os
import signal
import subprocess
import time

import numpy as np
import pytest
from command import PROGRAM, error, run


def sparse_queries(path, count):
    """Writes queries of zeros as a sparse file, which takes no room on the disk."""
    np.lib.format.open_memmap(path, "w+", "u1", (count, 24))
    return path


def test_memory_does_not_grow_with_the_queries(sample, tmp_path):
    def peak(count):
        queries = sparse_queries(tmp_path / "queries.npy", count)
        output = tmp_path / f"{count}.h5"
        arguments = [queries, "-o", output, "--probes", "1", "-k", "2", "--device=cpu"]
        # A child inherits its parent's peak memory, so the small program `time` starts it.
        done = subprocess.run(
            ["time", "-f", "%M", PROGRAM, "search", sample.index, *arguments, "--quiet"],
            capture_output=True,
            check=True,
        )
        return int(done.stderr)

    assert peak(1_500_000) < peak(150_000) + 15_000  # KiB; the files grow by 63,000.


def test_a_dataset_against_its_own_index(sample, device, tmp_path):
    run("search", sample.index, f"{sample.data}:/train", "-o", tmp_path / "a.npy", *device)
    np.testing.assert_array_equal(sample.rows[np.load(tmp_path / "a.npy")[:, 0]], sample.rows)


def test_a_bad_query_in_a_later_block_names_its_row(sample, device, tmp_path):
    queries = np.ones((70_000, 24), "f2")
    queries[69_001, 5] = np.inf
    np.save(tmp_path / "a.npy", queries)
    line = error("search", sample.index, tmp_path / "a.npy", "-o", tmp_path / "a.h5", *device)
    assert "a.npy: row 69001 holds inf in column 5" in line
    assert os.listdir(tmp_path) == ["a.npy"]


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_the_earlier_output_and_nothing_else(sample, tmp_path, sent):
    queries, output = sparse_queries(tmp_path / "a.npy", 10**9), tmp_path / "out.csv"
    output.write_text("earlier")
    with subprocess.Popen(
        [PROGRAM, "search", sample.index, queries, "-o", output],
        preexec_fn=lambda: signal.signal(sent, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and not any(sizes_of_temporary_files(tmp_path)):
            time.sleep(0.01)
        process.send_signal(sent)
    assert process.returncode == -sent
    assert (sorted(os.listdir(tmp_path)), output.read_text()) == (["a.npy", "out.csv"], "earlier")


def sizes_of_temporary_files(folder):
    try:
        return [path.stat().st_size for path in folder.glob(".halfnn-*")]
    except FileNotFoundError:
        return []
