"""The hamming metric, on packed bytes and on booleans as ann-benchmarks stores them."""

from types import SimpleNamespace

import h5py
import numpy as np
import pytest
from command import error, run, save, summary
from ranks import build_on, needs_mpi, summary_on


def write_bits(folder, width, **storage):
    """Its truth breaks ties toward the higher id, and gives the share of the bits that differ."""
    random = np.random.default_rng(width)
    centres = random.random((30, width)) < 0.5
    bits = centres[random.integers(0, 30, 2100)] ^ (random.random((2100, width)) < 0.1)
    rows, queries = np.split(bits, [2000])
    table = (queries[:, None] != rows).sum(2)
    truth = 1999 - np.argsort(table[:, ::-1], kind="stable")[:, :10]
    with h5py.File(folder / "bits.hdf5", "w") as file:
        file.attrs.update(distance="hamming", point_type="bit")
        file.create_dataset("train", data=rows, **storage)
        file["test"], file["neighbors"] = queries, truth
        file["distances"] = np.take_along_axis(table, truth, 1) / width
    ids = np.argsort(table, kind="stable")[:, :10]
    expected = (ids.tolist(), np.take_along_axis(table, ids, 1).tolist())
    return SimpleNamespace(path=folder / "bits.hdf5", rows=rows, queries=queries, expected=expected)


def hits(found):
    return found["neighbors"], found["distances"]


@pytest.mark.parametrize(("width", "storage"), [(64, {}), (100, {"compression": "gzip"})])
def test_a_file_of_ann_benchmarks_needs_no_option(tmp_path, width, storage):
    bits, index = write_bits(tmp_path, width, **storage), tmp_path / "index.hnn"
    info = summary("build", bits.path, "-o", index, "--lists", 20)
    assert (info["metric"], info["dim"]) == ("hamming", -(-width // 8))
    for searched in (index, bits.path):
        found = summary("search", searched, bits.path, "--recall", 1, "--truth", bits.path)
        assert (hits(found), found["recall"]) == (bits.expected, 1)
    assert summary("search", index, bits.path, "--truth", bits.path)["recall"] >= 0.94


def test_packed_bytes_and_booleans_mix_in_every_command(tmp_path):
    bits, index = write_bits(tmp_path, 100), tmp_path / "index.hnn"
    np.save(tmp_path / "first.npy", np.packbits(bits.rows[:900], axis=1))
    np.save(tmp_path / "rest.npy", np.asfortranarray(bits.rows[900:]))
    np.savetxt(tmp_path / "queries.csv", np.packbits(bits.queries, axis=1), "%d", ",")
    run("build", tmp_path / "first.npy", "-o", index, "--metric", "hamming")
    run("add", index, tmp_path / "rest.npy")
    for queries in (tmp_path / "queries.csv", bits.path):
        assert hits(summary("search", index, queries)) == bits.expected
    assert summary("measure", index, bits.path)["recall"] == 1
    assert summary("bench", bits.path)["runs"][0]["recall"] == 1

    np.save(tmp_path / "bad.npy", np.eye(13) * np.c_[[1] * 5 + [0.5] * 8])
    for command in ("search", "add"):
        assert "bad.npy: row 5 holds 0.5" in error(command, index, tmp_path / "bad.npy")
    np.save(tmp_path / "unpacked.npy", np.uint8(bits.queries))
    assert "a byte of 8 bits" in error("search", index, tmp_path / "unpacked.npy")


def test_a_boolean_mask_is_not_taken_for_the_vectors(tmp_path):
    data = save(tmp_path / "data.h5", vectors=np.eye(4), mask=np.ones((4, 6), bool))
    assert summary("build", data, "-o", tmp_path / "index.hnn")["dim"] == 4


@needs_mpi
def test_shards_give_the_hits_of_one_index(tmp_path):
    bits = write_bits(tmp_path, 64)
    build_on(2, bits.path, tmp_path / "shards")
    assert hits(summary_on(2, "search", tmp_path / "shards", bits.path)) == bits.expected
