"""HDF5 files are read as they declare themselves, and a view never reads as its fill value."""

import subprocess
import sys

import h5py
import numpy as np
import pytest
from command import error, read, run, save, summary
from numpy.testing import assert_allclose, assert_array_equal

ROWS = np.round(np.random.default_rng(0).normal(size=(40, 6)), 3).astype(np.float32)
SPARSE = np.where(ROWS > 0.4, ROWS, 0)


def save_view(path, source, name="train", inner="train"):
    layout = h5py.VirtualLayout(ROWS.shape, ROWS.dtype)
    layout[:] = h5py.VirtualSource(str(source), inner, ROWS.shape)
    with h5py.File(path, "a") as file:
        file.create_virtual_dataset(name, layout)
    return path


def save_chunked(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("train", data=ROWS, compression="gzip")
    return path


def test_a_view_and_a_link_beside_their_open_source(tmp_path):
    source = save_chunked(tmp_path / "source.h5")
    view = save_view(tmp_path / "view.h5", source)
    link = save(tmp_path / "link.h5", train=h5py.ExternalLink(str(source), "/train"))
    for files in ([view, source], [source, view], [link, source], [source, link]):
        assert summary("search", *files, "-k", 1)["distances"] == [[0]] * len(ROWS)


@pytest.mark.parametrize("own_name", [".", "./a.h5"])
def test_a_view_of_its_own_file(tmp_path, own_name):
    path = save_view(save(tmp_path / "a.h5", all=ROWS), own_name, inner="all")
    assert_array_equal(read(path, folder=tmp_path), ROWS)


def test_a_view_of_a_source_that_a_writer_holds(tmp_path):
    source = save(tmp_path / "source.h5", train=ROWS)
    view = save_view(tmp_path / "view.h5", source)
    script = "import h5py, sys; f = h5py.File(sys.argv[1], 'r+'); print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, source], **pipes) as holder:
        holder.stdout.readline()
        assert_array_equal(read(view, folder=tmp_path), ROWS)
        locking = {"HDF5_USE_FILE_LOCKING": "TRUE"}
        line = error("convert", view, tmp_path / "b.npy", env=locking)
        assert f"{source}, which cannot be opened" in line
        holder.communicate(b"\n")


def test_every_view_on_the_way_needs_its_source(tmp_path):
    source = save(tmp_path / "100%.h5", train=ROWS)
    outer = save_view(tmp_path / "outer.h5", save_view(tmp_path / "inner.h5", "100%%.h5"))
    assert_array_equal(read(outer, folder=tmp_path), ROWS)
    source.write_bytes(source.read_bytes()[:200])
    assert "100%.h5, which cannot be opened" in error("convert", outer, tmp_path / "a.npy")
    source.unlink()
    assert "100%.h5, which is missing" in error("convert", outer, tmp_path / "a.npy")


def save_with(path, values, **attributes):
    with h5py.File(path, "w") as file:
        file["v"] = values
        file["v"].attrs.update(attributes)
    return path


def test_netcdf_packing(tmp_path):
    counts = np.round((ROWS - 2) / 0.001).astype(np.int16)
    packing = {"scale_factor": [0.001], "add_offset": [2.0], "_FillValue": np.int16([-32767])}
    path = save_with(tmp_path / "a.nc", counts, **packing)
    assert_allclose(read(path, folder=tmp_path), ROWS, atol=1e-6)
    assert_allclose(read(path, "--transpose", folder=tmp_path), ROWS.T, atol=1e-6)
    assert summary("search", path, path, "-k", 1)["neighbors"] == [[i] for i in range(len(ROWS))]
    save_with(path, np.int8([[-2, 3]]), _Unsigned="true", _FillValue=np.int8(-1))
    assert read(path, folder=tmp_path).tolist() == [[254, 3]]
    save_with(path, counts, scale_factor="large")
    assert "scale_factor is not one finite number" in error("convert", path, tmp_path / "a.npy")


@pytest.mark.parametrize(
    ("values", "attributes"),
    [
        (np.int16([[1, 2], [3, -99]]), {"_FillValue": np.int16(-99), "scale_factor": 0.5}),
        (np.float32([[1, 2], [3, 1e20]]), {"missing_value": [-5, 1e20]}),
        (np.int8([[1, 2], [3, -1]]), {"_FillValue": np.int8(-1), "_Unsigned": "true"}),
    ],
)
def test_a_missing_value_names_its_place(tmp_path, values, attributes):
    line = error("convert", save_with(tmp_path / "a.nc", values, **attributes), tmp_path / "a.npy")
    assert "a.nc:/v: row 1 holds" in line
    assert "in column 1, which the file declares to be a missing value" in line


def save_cells(path, form="csr", old=False, **changed):
    """Writes SPARSE as AnnData does, beside the coordinates of a plot."""
    groups = SPARSE if form == "csr" else SPARSE.T
    parts = {
        "data": groups[groups != 0],
        "indices": np.nonzero(groups)[1].astype(np.int32),
        "indptr": np.concatenate([[0], (groups != 0).sum(1).cumsum()]),
    }
    with h5py.File(path, "w") as file:
        for name, values in (parts | changed).items():
            file.create_dataset(f"X/{name}", data=values, compression="gzip")
        file["obsm/X_umap"] = ROWS[:, :2]
        if old:
            file["obs"], file["var"] = np.arange(len(ROWS)), np.arange(ROWS.shape[1])
            file["X"].attrs.update(h5sparse_format=form, h5sparse_shape=SPARSE.shape)
        else:
            file.attrs["encoding-type"] = "anndata"
            file["X"].attrs.update({"encoding-type": f"{form}_matrix", "shape": SPARSE.shape})
    return path


@pytest.mark.parametrize("old", [False, True])
@pytest.mark.parametrize("form", ["csr", "csc"])
def test_anndata_gives_its_sparse_cells_and_not_its_plot(tmp_path, form, old):
    path = save_cells(tmp_path / "a.h5ad", form, old)
    assert_array_equal(read(path, folder=tmp_path), SPARSE)
    assert_array_equal(read(path, "--transpose", folder=tmp_path), SPARSE.T)
    assert_array_equal(read(f"{path}:/obsm/X_umap", folder=tmp_path), ROWS[:, :2])
    assert summary("search", path, path, "-k", 1)["distances"] == [[0]] * len(ROWS)
    assert "/X/data" not in run("info", path).stdout


def test_sparse_values_in_one_place_are_added(tmp_path):
    starts = [0] + [3] * len(ROWS)
    path = save_cells(tmp_path / "a.h5ad", data=[1.5, 7, 2], indices=[4, 0, 4], indptr=starts)
    found = read(path, folder=tmp_path)
    assert (found[0].tolist(), found.sum()) == ([7, 0, 0, 0, 3.5, 0], 10.5)


@pytest.mark.parametrize(
    ("changed", "words"),
    [
        ({"indices": [6]}, "row 1 has a value at 6, past its end"),
        ({"indices": [-1]}, "row 1 has a value at -1"),
        ({"indices": [0.5]}, "X/indices is not the one-dimensional array"),
        ({"indices": [1, 2]}, "do not fit its shape"),
        ({"indptr": [0, 1]}, "do not fit its shape"),
        ({"indptr": [0, 1, 0] + [1] * 38}, "row 1 has a start or an end"),
        ({"indptr": [0] + [2] * 40}, "row 0 has a start or an end"),
    ],
)
def test_a_damaged_sparse_matrix_is_named(tmp_path, changed, words):
    parts = {"data": [1.0], "indices": [2], "indptr": [0, 0] + [1] * 39} | changed
    assert words in error("convert", save_cells(tmp_path / "a.h5ad", **parts), tmp_path / "a.npy")


def test_matlab_matrices_that_are_square_or_sparse(tmp_path):
    square = save_with(tmp_path / "a.mat", ROWS[:6], MATLAB_class=np.bytes_("single"))
    assert "--transpose" in run("build", square, "-o", tmp_path / "a.hnn", "--quiet").stderr
    path = save(tmp_path / "b.mat", **{"S/ir": np.uint64([0, 1]), "S/jc": np.uint64([0, 1, 2])})
    with h5py.File(path, "a") as file:
        file["S"].attrs["MATLAB_sparse"] = np.uint64(2)
    for name in (path, f"{path}:/S"):
        assert "b.mat:/S is a sparse matrix" in error("convert", name, tmp_path / "a.npy")


def test_a_dataset_that_halfnn_picks_is_named(sample, tmp_path):
    path = save(tmp_path / "a.h5", embeddings=sample.queries)
    logged = run("search", f"{sample.data}:/train", path, "--truth", sample.data).stderr
    assert f"info: reading {path}:/embeddings (300 x 24 u8)" in logged
    assert f"info: reading {sample.data}:/neighbors" in logged
    assert f"reading {sample.data}:/train" not in logged
