"""npz and safetensors, which hold several named arrays."""

import json

import numpy as np
import pytest
import scipy.sparse
from command import bfloat_bits, bfloat_values, error, load, read, run, summary
from numpy.testing import assert_array_equal

ROWS = np.random.default_rng(0).normal(size=(700, 12)).astype(np.float32)
BITS = bfloat_bits(ROWS)


def safetensors(path, **tensors):
    header, data = {"__metadata__": {"format": "pt"}}, b""
    for name, (dtype, values) in tensors.items():
        ends = [len(data), len(data) + values.nbytes]
        header[name] = {"dtype": dtype, "shape": values.shape, "data_offsets": ends}
        data += values.tobytes()
    text = json.dumps(header).encode() + b"   "
    path.write_bytes(len(text).to_bytes(8, "little") + text + data)
    return path


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("rows", [ROWS, np.asfortranarray(ROWS), ROWS.astype(">f8")])
def test_the_only_matrix_of_an_npz_is_taken_and_named(tmp_path, save, rows):
    file = tmp_path / "a.npz"
    save(file, words=["a", "b"], objects=np.array([{}]), labels=np.arange(700), emb=rows, n=3)
    assert f"reading {file}:emb (700 x 12" in run("convert", file, tmp_path / "a.npy").stderr
    assert_array_equal(np.load(tmp_path / "a.npy"), ROWS)


def test_an_array_is_picked_or_the_choices_are_listed(tmp_path):
    file, out = tmp_path / "a.npz", tmp_path / "a.npy"
    np.savez(file, a=ROWS, b=BITS.view("V2"), words=["x"])
    assert f"{file}:a (700 x 12 f32), {file}:b (700 x 12 opaque)" in error("convert", file, out)
    assert [matrix["name"] for matrix in summary("info", file)["matrices"]] == ["a", "b"]
    assert "numpy's type 'U1'" in error("convert", f"{file}:words", out)
    assert "--bf16" in error("convert", f"{file}:b", out)
    assert_array_equal(read(f"{file}:b", "--bf16", folder=tmp_path), bfloat_values(BITS))


@pytest.mark.parametrize("form", ["csr", "csc"])
@pytest.mark.parametrize("compressed", [False, True])
def test_a_sparse_npz_is_made_dense(tmp_path, form, compressed):
    dense = np.where(ROWS > 1, ROWS, 0)
    matrix = scipy.sparse.coo_matrix(dense)
    scipy.sparse.save_npz(tmp_path / "a.npz", matrix.asformat(form), compressed)
    assert_array_equal(read(tmp_path / "a.npz", folder=tmp_path), dense)
    scipy.sparse.save_npz(tmp_path / "a.npz", matrix, compressed)
    assert "tocsr()" in error("info", tmp_path / "a.npz")


def test_a_changed_byte_in_a_compressed_array_is_found(tmp_path):
    file = tmp_path / "a.npz"
    np.savez_compressed(file, emb=ROWS)
    damaged = bytearray(file.read_bytes())
    damaged[20_000] ^= 1
    file.write_bytes(damaged)
    assert f"{file} is damaged: emb.npy" in error("convert", file, tmp_path / "a.npy")


@pytest.mark.parametrize("wanted", [["-k", 5], ["--radius", 60]])
def test_results_in_npz_are_those_in_hdf5(sample, tmp_path, wanted):
    for name in ("a.h5", "a.npz"):
        run("search", sample.index, sample.data, *wanted, "--recall", 1, "-o", tmp_path / name)
    found = np.load(tmp_path / "a.npz")
    ids, distances = load(tmp_path / "a.h5")
    assert ids.size
    assert_array_equal(found["neighbors"], ids)
    assert_array_equal(found["distances"], distances)
    assert ("offsets" in found) == ("--radius" in wanted)


def test_one_npz_gives_rows_queries_and_truth(sample, tmp_path):
    file = tmp_path / "a.npz"
    ids = np.asfortranarray(sample.ids)
    np.savez(
        file, train=sample.rows, test=sample.queries, neighbors=ids, distances=sample.distances
    )
    assert summary("search", file, file, "--truth", file)["recall"] == 1
    run("convert", f"{file}:neighbors", tmp_path / "a.h5")
    assert_array_equal(load(tmp_path / "a.h5")[1], sample.distances)


@pytest.mark.parametrize(
    ("dtype", "stored", "expected"),
    [("F32", ROWS, ROWS), ("BF16", BITS, bfloat_values(BITS)), ("U16", BITS, BITS)],
)
def test_safetensors(tmp_path, dtype, stored, expected):
    others = {"ids": ("I64", np.arange(3)), "cube": ("U8", np.zeros((2, 2, 2), "u1"))}
    file = safetensors(tmp_path / "a.safetensors", **others, **{"emb.weight": (dtype, stored)})
    for location in (file, f"{file}:emb.weight"):
        assert_array_equal(read(location, folder=tmp_path), expected)
    assert "the shape (2, 2, 2)" in error("info", f"{file}:cube")


def test_safetensors_that_cannot_be_read_or_written(tmp_path):
    file, out = tmp_path / "a.safetensors", tmp_path / "a.npy"
    assert "F8_E4M3" in error("convert", safetensors(file, v=("F8_E4M3", BITS.view("u1"))), out)
    assert "its header claims" in error("convert", safetensors(file, v=("F64", ROWS)), out)
    safetensors(file, v=("F32", ROWS))
    assert "only reads safetensors" in error("convert", file, tmp_path / "b.safetensors")
    file.write_bytes(file.read_bytes()[:-1])
    assert f"{file}:v is truncated" in error("convert", file, out)
