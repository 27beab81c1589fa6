"""bfloat16 in each format that can hold it, with or without a type that says so."""

import h5py
import numpy as np
import pytest
from command import bfloat_bits, bfloat_values, big_ann, error, nearest, read, run, save, summary
from numpy.testing import assert_array_equal

BITS = bfloat_bits(np.random.default_rng(1).normal(size=(300, 9)) * 1e12)
VALUES = bfloat_values(BITS)


def save_as(path, kind, order, layout=None):
    """Writes the bits in this byte order, as a dataset of the HDF5 type `kind`."""
    with h5py.File(path, "w") as file:
        space = h5py.h5s.create_simple(BITS.shape)
        dataset = h5py.h5d.create(file.id, b"emb", kind, space, layout)
        dataset.write(h5py.h5s.ALL, h5py.h5s.ALL, BITS.astype(f"{order}u2"), kind)
    return path


def float_type(order):
    kind = (h5py.h5t.IEEE_F32LE if order == "<" else h5py.h5t.IEEE_F32BE).copy()
    kind.set_fields(15, 7, 8, 0, 7)
    kind.set_size(2)
    return kind


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("storage", ["contiguous", "chunked", "gzip"])
@pytest.mark.parametrize("opaque", [False, True])
def test_hdf5(tmp_path, opaque, storage, order):
    layout = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    if storage != "contiguous":
        layout.set_chunk((64, 4))
    if storage == "gzip":
        layout.set_shuffle()
        layout.set_deflate(1)
    kind = h5py.h5t.create(h5py.h5t.OPAQUE, 2) if opaque else float_type(order)
    if opaque:
        kind.set_tag(f"NUMPY:{order}V2".encode())
    file = save_as(tmp_path / "a.h5", kind, order, layout)
    flags = ["--bf16"] * opaque
    assert summary("info", file, *flags)["matrices"][0]["type"] == "bf16"
    assert_array_equal(read(file, *flags, folder=tmp_path), VALUES)


@pytest.mark.parametrize("order", "<>|")
def test_npy_as_ml_dtypes_saves_it(tmp_path, order):
    with open(tmp_path / "a.npy", "wb") as file:
        header = {"descr": f"{order}V2", "fortran_order": False, "shape": BITS.shape}
        np.lib.format.write_array_header_1_0(file, header)
        file.write(BITS.astype(">u2" if order == ">" else "<u2").tobytes())
    assert "give --bf16" in error("info", tmp_path / "a.npy")
    assert_array_equal(read(tmp_path / "a.npy", "--bf16", folder=tmp_path), VALUES)


@pytest.mark.parametrize("name", ["train", "emb"])
def test_opaque_hdf5_needs_the_flag(tmp_path, name):
    file = save(tmp_path / "a.h5", **{name: BITS.view("V2")})
    assert "give --bf16" in error("build", file, "-o", tmp_path / "a.hnn")
    assert summary("info", file)["matrices"][0]["type"] == "opaque"
    assert_array_equal(read(file, "--bf16", folder=tmp_path), VALUES)


def test_ids_are_never_opaque_or_rounded(tmp_path):
    build = ["build", save(tmp_path / "a.h5", train=VALUES), "-o", tmp_path / "a.hnn", "--bf16"]
    np.save(tmp_path / "ids.npy", bfloat_bits(np.arange(300)[:, None]).view("V2"))
    assert "not ids" in error(*build, "--ids", tmp_path / "ids.npy")
    run("convert", tmp_path / "ids.npy", tmp_path / "ids.h5", "--bf16")
    assert "256, which bf16 may have rounded" in error(*build, "--ids", tmp_path / "ids.h5")


def test_a_tour_of_the_formats_changes_no_bit(tmp_path):
    (tmp_path / "a.bf16bin").write_bytes(big_ann(BITS))
    run("convert", tmp_path / "a.bf16bin", tmp_path / "a.h5")
    with h5py.File(tmp_path / "a.h5") as file:
        assert file["train"].id.get_type() == float_type("<")
    run("convert", tmp_path / "a.h5", tmp_path / "a.fbin")
    run("convert", tmp_path / "a.fbin", tmp_path / "a.npy", "--type", "bf16")
    assert_array_equal(np.load(tmp_path / "a.npy").view("u2"), BITS)
    run("convert", tmp_path / "a.npy", tmp_path / "b.bf16bin", "--bf16")
    assert (tmp_path / "b.bf16bin").read_bytes() == big_ann(BITS)


def test_an_index_keeps_bfloat16_or_rounds_to_it(device, tmp_path):
    typed = save_as(tmp_path / "a.h5", float_type("<"), "<")
    floats = save(tmp_path / "b.h5", train=VALUES * np.float32(1.0001))
    for data, options in [(typed, []), (floats, ["--storage", "bf16"])]:
        built = summary("build", data, "-o", tmp_path / "a.hnn", "--lists", 4, *options, *device)
        assert built["storage"] == "bf16"
        found = summary("search", tmp_path / "a.hnn", typed, "--recall", 1, *device)
        ids, _ = nearest(VALUES, VALUES, 10)
        assert_array_equal(found["neighbors"], ids)
        gaps = VALUES[ids].astype(float) - VALUES[:, None]
        np.testing.assert_allclose(found["distances"], np.linalg.norm(gaps, axis=2), rtol=2e-7)
