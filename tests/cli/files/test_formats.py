"""npy, big-ann and texmex files as their producers write them, shards, and convert."""

import os

import h5py
import numpy as np
import pytest
from command import big_ann, error, load, read, run, save, summary, texmex
from numpy.testing import assert_array_equal

FLAT = {
    "bvecs": ("u1", texmex),
    "fvecs": ("f4", texmex),
    "ivecs": ("i4", texmex),
    "u8bin": ("u1", big_ann),
    "i8bin": ("i1", big_ann),
    "f16bin": ("f2", big_ann),
    "fbin": ("f4", big_ann),
    "ibin": ("i4", big_ann),
}
VALUES = np.random.default_rng(1).integers(0, 128, (40, 9))


@pytest.mark.parametrize("extension", FLAT)
def test_flat_formats_are_read_and_written(tmp_path, extension):
    dtype, pack = FLAT[extension]
    theirs, ours = tmp_path / f"A.{extension.upper()}", tmp_path / f"b.{extension}"
    theirs.write_bytes(pack(VALUES.astype(dtype)))
    found = read(theirs, folder=tmp_path)
    assert found.dtype == dtype
    assert_array_equal(found, VALUES)
    assert_array_equal(read(theirs, "--transpose", folder=tmp_path), VALUES.T)
    assert summary("info", theirs)["matrices"][0]["columns"] == 9

    run("convert", save(tmp_path / "a.h5", vectors=VALUES), ours)
    assert ours.read_bytes() == theirs.read_bytes()

    nameless = theirs.rename(tmp_path / "base.1B.crop_nb_40")
    assert "--format" in error("info", nameless)
    assert_array_equal(read(nameless, "--format", extension, folder=tmp_path), VALUES)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)], ids=str)
@pytest.mark.parametrize("dtype", ["u1", ">i4", "<f2", ">f2", ">f8"])
@pytest.mark.parametrize("order", "CF")
def test_npy(tmp_path, version, dtype, order):
    with open(tmp_path / "nameless", "wb") as file:
        np.lib.format.write_array(file, VALUES.astype(dtype, order), version)
    assert_array_equal(read(tmp_path / "nameless", folder=tmp_path), VALUES)


def test_a_long_fortran_array_in_blocks(sample, tmp_path):
    np.save(tmp_path / "a.npy", np.asfortranarray(np.tile(sample.queries, (100, 1)), "f8"))
    found = summary("search", sample.index, tmp_path / "a.npy", "-k", 1, "--recall", 1)
    assert found["neighbors"] == np.tile(sample.ids[:, :1], (100, 1)).tolist()


def test_a_single_query(sample, tmp_path):
    np.save(tmp_path / "a.npy", sample.queries[7])
    for file in (tmp_path / "a.npy", save(tmp_path / "a.h5", query=sample.queries[7])):
        assert summary("search", sample.data, file)["neighbors"] == [sample.ids[7, :10].tolist()]


@pytest.mark.parametrize(
    ("array", "words"),
    [
        (np.ones((2, 3, 4)), "shape (2, 3, 4)"),
        (np.ones((2, 3), "c8"), "'c8'"),
        (np.ones((2, 3), "u4").view("V4"), "'V4'"),
        (np.array([[1], [1, 2]], object), "'O'"),
        (np.ones(3, [("x", "f4")]), "records"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_npy_that_holds_no_vectors(tmp_path, array, words):
    np.save(tmp_path / "a.npy", array)
    assert words in error("info", tmp_path / "a.npy")


def test_shards_of_any_format_are_one_dataset(sample, tmp_path):
    rows = sample.rows
    shards = [tmp_path / name for name in ("z.npy", "empty.npy", "b.fvecs", "a.csv", "c.h5")]
    np.save(shards[0], rows[:1000])
    np.save(shards[1], rows[:0])
    shards[2].write_bytes(texmex(rows[1000:1001].astype("f4")))
    np.savetxt(shards[3], rows[1001:2500], delimiter=",")
    save(shards[4], vectors=rows[2500:].astype("f2"))
    run("build", *shards, "-o", tmp_path / "a.hnn", "--lists", 32)
    assert (tmp_path / "a.hnn").read_bytes() == sample.index.read_bytes()
    assert summary("search", *shards, sample.data)["neighbors"] == sample.ids[:, :10].tolist()

    np.save(shards[1], rows[:5, :20])
    assert "empty.npy has 20 columns" in error("search", *shards, sample.data)


def test_more_shards_than_open_files(tmp_path):
    shards = [tmp_path / f"{i}.npy" for i in range(1100)]
    for i, shard in enumerate(shards):
        np.save(shard, np.int16([[i, -i]]))
    run("convert", *shards, tmp_path / "all.npy", files_limit=64)
    assert_array_equal(np.load(tmp_path / "all.npy"), np.outer(range(1100), [1, -1]))


def test_fractions_in_a_later_block_widen_the_earlier_ones(tmp_path):
    rows = np.random.default_rng(2).integers(0, 256, (9000, 500)).astype("f4")
    rows[-1] += 0.1
    np.save(tmp_path / "rows.npy", rows)
    np.save(tmp_path / "queries.npy", rows[[0, 4500, -1]])
    found = summary("search", tmp_path / "rows.npy", tmp_path / "queries.npy", "-k", 1)
    assert (found["neighbors"], found["distances"]) == ([[0], [4500], [8999]], [[0]] * 3)


def test_convert_loses_nothing_unless_asked(tmp_path):
    source, target = tmp_path / "a.npy", tmp_path / "a.u8bin"
    np.save(source, np.float32([[1, 2], [300, 0.6]]))
    line = error("convert", source, target)
    assert "row 1 holds 300 in column 0, which u8 cannot hold; give --lossy" in line
    assert list(tmp_path.iterdir()) == [source]
    assert "f16 cannot hold" in error("convert", source, tmp_path / "a.h5", "--type", "f16")
    assert "holds only u8" in error("convert", source, target, "--type", "f32")
    run("convert", source, target, "--lossy")
    assert target.read_bytes() == big_ann(np.uint8([[1, 2], [255, 1]]))


@pytest.mark.parametrize("dtype", ["u1", "i4", "f2", "f4", "f8"])
def test_a_tour_of_the_formats_changes_no_value(tmp_path, dtype):
    values = np.exp(np.random.default_rng(3).uniform(-9, 5.5, (50, 6))).astype(dtype)
    values[0, :3] = range(3)
    np.save(tmp_path / "a.npy", values)
    name = {"u1": "u8", "i4": "i32", "f2": "f16", "f4": "f32", "f8": "f64"}[dtype]
    for source, target in [("a.npy", "a.h5"), ("a.h5", "a.csv"), ("a.csv", "a.tsv")]:
        run("convert", tmp_path / source, tmp_path / target)
    assert_array_equal(read(tmp_path / "a.tsv", "--type", name, folder=tmp_path), values)
    assert_array_equal(np.loadtxt(tmp_path / "a.csv", delimiter=",").astype(dtype), values)


def test_convert_adds_to_an_hdf5_file(sample, tmp_path):
    target = save(tmp_path / "all.h5", "ip", train=VALUES, **{"sets/test": VALUES})
    run("convert", f"{sample.data}:/test", f"{target}:/sets/test")
    assert "cannot write" in error("convert", f"{sample.data}:/test", f"{target}:/sets")
    with h5py.File(target) as file:
        assert_array_equal(file["train"], VALUES)
        assert_array_equal(file["sets/test"], sample.queries)
        assert file.attrs["distance"] == "ip"


def test_convert_keeps_the_distances_of_truth(tmp_path):
    source = tmp_path / "a.ibin"
    source.write_bytes(big_ann(VALUES.astype("i4"), VALUES.astype("f4") / 3))
    assert "distances too" in error("convert", source, tmp_path / "a.ivecs")
    run("convert", source, tmp_path / "a.h5")
    assert_array_equal(load(tmp_path / "a.h5"), [VALUES, VALUES.astype("f4") / 3])
    run("convert", f"{tmp_path}/a.h5:/neighbors", tmp_path / "b.ibin")
    assert (tmp_path / "b.ibin").read_bytes() == source.read_bytes()


def npy(shape):
    header = f"{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}\n".encode()
    return b"\x93NUMPY\1\0" + np.uint16(len(header)).tobytes() + header + bytes(24)


FLOATS = VALUES.astype("f4")
BROKEN = {
    "empty.fbin": (b"", "it is empty"),
    "empty.csv": (b"\n\n", "no numbers"),
    "cut.fbin": (big_ann(FLOATS)[:-1], "truncated"),
    "stub.fbin": (b"\1\0\0", "truncated"),
    "vast.fbin": (b"\xff" * 8 + bytes(64), "truncated"),
    "misnamed.u8bin": (big_ann(FLOATS), "would suit .fbin"),
    "cut.fvecs": (texmex(FLOATS)[:-4], "truncated"),
    "vast.fvecs": (b"\xff\xff\xff\x7f" + bytes(64), "truncated"),
    "negative.fvecs": (b"\xff" * 64, "claims -1"),
    "ragged.fvecs": (texmex([FLOATS[0, :n] for n in (3, 2, 4)]), "row 1 claims 2"),
    "cut.npy": (npy((2, 4)), "truncated"),
    "long.npy": (npy((2, 2)), "too long"),
    "vast.npy": (npy((2**40, 2**40)), "truncated"),
    "negative.npy": (npy((-2, -3)), "no possible shape"),
    "header.npy": (b"\x93NUMPY\2\0\xff\xff\xff\xff{", "truncated"),
    "ragged.csv": (b"1,2,3\n\n4,5\n", "line 3 has 2 values"),
    "binary.csv": (big_ann(FLOATS), "not UTF-8"),
    "superblock.h5": (
        b"\x89HDF\r\n\x1a\n\0\0\0\0\0\x08\2\0" + b"\xff" * 7 + bytes(200),
        "cannot read",
    ),
    "old.mat": (b"MATLAB 5.0 MAT-file" + bytes(200), "-v7.3"),
    "arrays.npz": (b"PK\3\4" + bytes(60), "truncated or damaged"),
    "vast.safetensors": (b"\xff" * 7 + b"\x7f{}", "claims a header"),
    "header.safetensors": (b"\2" + bytes(7) + b"{[", "damaged header"),
    "pointer.fbin": (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
}


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_file_is_named_in_little_memory(tmp_path, name):
    contents, words = BROKEN[name]
    (tmp_path / name).write_bytes(contents)
    line = error("build", tmp_path / name, "-o", tmp_path / "a.hnn", memory_limit=1 << 30)
    assert name in line
    assert words in line


def test_a_bad_row_is_named_within_its_shard(tmp_path):
    rows = np.ones((3, 5, 4), "f4")
    rows[1, 2, 3] = np.nan
    shards = [tmp_path / f"{number}.npy" for number in range(3)]
    for shard, own in zip(shards, rows, strict=True):
        np.save(shard, own)
    assert f"{shards[1]}: row 2 " in error("build", *shards, "-o", tmp_path / "a.hnn")
    assert f"{shards[1]}: row 2 " in error("convert", *shards, tmp_path / "a.u8bin")


def test_range_results_are_not_converted_as_those_of_one_query(sample, tmp_path):
    run("search", sample.index, sample.data, "--radius", 60, "-o", tmp_path / "a.h5")
    run("convert", f"{tmp_path}/a.h5:/neighbors", tmp_path / "a.csv")
    ids = load(tmp_path / "a.h5")[0]
    assert len(ids) > 10
    assert_array_equal(np.loadtxt(tmp_path / "a.csv", delimiter=","), ids)


def test_a_pipe_and_a_dataset_as_output_are_explained(sample, tmp_path):
    os.mkfifo(tmp_path / "a.csv")
    assert "it is a pipe" in error("search", sample.index, tmp_path / "a.csv")
    output = f"{tmp_path}/a.h5:/run"
    assert "only convert writes" in error("search", sample.index, sample.data, "-o", output)
