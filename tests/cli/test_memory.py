"""Data and indexes that are larger than the memory that they are given."""

import os
import resource
import subprocess

import numpy as np
import pytest
from command import PROGRAM, error, load, run, save, save_ids, summary


def test_limits_change_neither_the_file_nor_the_results(sample, device, tmp_path):
    index = tmp_path / "a.hnn"
    small = ["--originals", "file"] if "cuda" in device else ["--host-memory", "16K"]
    built = summary("build", sample.data, "-o", index, "--lists", 32, *small, *device)
    assert (built["originals"], built["streamed"]) == ("file", True)
    assert built["host_bytes"] >= sample.rows.nbytes
    assert (index.read_bytes(), os.listdir(tmp_path)) == (sample.index.read_bytes(), ["a.hnn"])
    for searched in (index, sample.data):
        arguments = ["search", searched, sample.data, *device]
        held = summary(*arguments, "--host-memory", "1GiB", "--gpu-memory", "1g")
        streamed = summary(*arguments, *small, "--temp-dir", tmp_path)
        assert (held["streamed"], streamed["streamed"]) == (False, True)
        assert (held["neighbors"], held["distances"]) == (
            streamed["neighbors"],
            streamed["distances"],
        )


def test_the_temporary_file_lies_beside_the_output(sample, device, tmp_path):
    options = {"env": {"TMPDIR": str(tmp_path / "absent")}}
    in_file = ["--originals", "file", *device]
    wide = np.tile(sample.rows, 4)  # Very small lists stay in memory.
    data = save(tmp_path / "wide.h5", train=wide, test=wide[:5])
    run("build", data, "-o", tmp_path / "a.hnn", *in_file, **options)
    search = ["search", data, data, *in_file]
    run(*search, "-o", tmp_path / "a.h5", **options)
    run(*search, "--temp-dir", tmp_path, **options)
    assert "temp" in error(*search, **options)


@pytest.mark.parametrize("kind", ["i8", "f8", "transposed", "shards", "text"])
def test_every_kind_of_input_streams_to_the_same_file(sample, tmp_path, kind):
    files = [tmp_path / "a.npy"]
    if kind == "transposed":
        np.save(files[0], sample.rows.T.copy())
        files.append("--transpose")
    elif kind == "shards":
        np.save(files[0], sample.rows[:1500].astype("f2"))
        files.append(save(tmp_path / "b.h5", train=sample.rows[1500:].astype("i4")))
    elif kind == "text":
        files = [tmp_path / "a.csv"]
        np.savetxt(files[0], sample.rows, "%d", ",")
    else:
        np.save(files[0], sample.rows.astype(kind))
    index = tmp_path / "a.hnn"
    run("build", *files, "-o", index, "--lists", 32, "--host-memory", "16K", "--device", "cpu")
    assert index.read_bytes() == sample.index.read_bytes()


def test_add_in_blocks_is_whole_or_nothing(device, tmp_path):
    rows = np.random.default_rng(1).integers(0, 256, (600, 1024)).astype("f8")
    data, index = save(tmp_path / "a.h5", train=rows[:5]), tmp_path / "a.hnn"
    run("build", data, "-o", index, *device)
    before = index.read_bytes()
    arguments = ["add", index, data, "--host-memory", "4M", *device]  # Blocks of 256 rows.
    for value in (np.nan, 1e39):
        rows[590, 5] = value
        save(data, train=rows)
        expected = f"{data}:/train: row 590 holds {value} in column 5"
        assert expected in error(*arguments)
        assert expected in error("build", data, "-o", index, *device)
        assert index.read_bytes() == before

    rows[590, 5] = 0.5
    save(data, train=rows, test=rows[590:591])
    ids = save_ids(tmp_path / "ids.txt", range(1000, 400, -1))
    assert summary(*arguments, "--ids", ids)["added"] == 600
    done = summary(*arguments)
    assert (done["first_id"], done["last_id"], done["rows"]) == (1001, 1600, 1205)
    found = summary("search", index, data, "-k", 2, *device)
    assert (found["neighbors"], found["distances"]) == ([[410, 1591]], [[0, 0]])


def test_a_file_several_times_larger_than_memory(tmp_path):
    limit, count, dim = 200 << 20, 160_000, 1024
    data, index, results = tmp_path / "a.npy", tmp_path / "a.hnn", tmp_path / "a.h5"
    # Zeros that take no room on the disk, and a few rows to find. They are stored as f16.
    rows = np.lib.format.open_memmap(data, "w+", "f4", (count, dim))
    assert rows.nbytes > 3 * limit
    wanted = [3, 70_000, count - 1]
    rows[wanted] = queries = np.random.default_rng(1).normal(size=(3, dim)).astype("f2")
    rows.flush()
    np.save(tmp_path / "queries.npy", queries)

    def limited(*arguments):
        options = ["--host-memory", "16M", "--threads", "2", "--device", "cpu"]
        done = subprocess.run(
            [PROGRAM, *arguments, *options],
            capture_output=True,
            text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (limit, limit)),
        )
        assert done.returncode == 0, done.stderr

    limited("build", data, "-o", index, "--lists", "4")
    assert index.stat().st_size > 1.5 * limit
    for searched in (index, data):
        limited("search", searched, tmp_path / "queries.npy", "-k", "1", "-o", results)
        np.testing.assert_array_equal(load(results), [np.c_[wanted], np.zeros((3, 1))])
    index.unlink()
