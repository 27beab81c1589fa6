"""Published files are read rightly, and exact search gives their true distances."""

import gzip
import os
from pathlib import Path

import h5py
import numpy as np
import pytest
from command import load, nearest, read, run, save, summary


def public_file(name):
    if "HALFNN_TEST_FILES" not in os.environ:
        pytest.skip("HALFNN_TEST_FILES is not set")
    return Path(os.environ["HALFNN_TEST_FILES"]) / name


def read_u8bin(path):
    return np.fromfile(path, np.uint8, offset=8).reshape(np.fromfile(path, np.uint32, 2))


def test_bigann(device, tmp_path):
    rows = read_u8bin(public_file("bigann10k/base.u8bin"))
    queries = read_u8bin(public_file("bigann10k/query.u8bin"))
    truth = public_file("bigann10k/groundtruth.ibin")
    count, k = np.fromfile(truth, np.uint32, 2).tolist()
    true_ids = np.fromfile(truth, np.int32, offset=8).reshape(count, k)
    published = np.square(rows[true_ids].astype(int) - queries[:, None]).sum(2)

    files = [public_file(f"bigann10k/{name}.u8bin") for name in ("base", "query")]
    options = ["-k", k, "--metric", "sqeuclidean", "--truth", truth, "-o", tmp_path / "out.h5"]
    assert summary("search", *files, *options, *device)["recall"] == 1
    ids, distances = load(tmp_path / "out.h5")
    np.testing.assert_array_equal(distances, published)
    np.testing.assert_array_equal(ids, nearest(rows, queries, k)[0])


@pytest.mark.parametrize(
    "name",
    [
        "jhdf/fletcher32_datasets_latest.hdf5",
        "jhdf/test_compressed_chunked_datasets_latest.hdf5",
        "matlab/array.mat",
        "matlab/partial.mat",
        "opensearch/data.hdf5",
        "pytables/smpl_f64be.h5",
        "pytables/smpl_f64le.h5",
        "pytables/test_szip.h5",
    ],
)
def test_each_matrix_reads_as_in_h5py(tmp_path, name):
    path = public_file(name)
    matrices = summary("info", path)["matrices"]
    assert matrices
    with h5py.File(path) as file:
        for matrix in matrices:
            found = read(f"{path}:{matrix['name']}", folder=tmp_path)
            np.testing.assert_array_equal(found, file[matrix["name"]][:])


def test_matlab_strings_and_empty_arrays_are_no_matrices():
    matrices = summary("info", public_file("matlab/array.mat"))["matrices"]
    assert [matrix["name"] for matrix in matrices] == ["/a1x2", "/a2x1", "/a2x2"]


def test_floats_of_every_width(tmp_path):
    for name in ("float16", "float32", "float64", "longdouble", "quadprecision"):
        found = read(f"{public_file('pytables/float.h5')}:/{name}", folder=tmp_path)
        np.testing.assert_array_equal(found, np.add.outer(range(5), range(6)))


def test_lz4(tmp_path):
    path = public_file("jhdf/lz4_datasets.hdf5")
    matrices = summary("info", path)["matrices"]
    assert len(matrices) == 20
    for matrix in matrices:
        np.testing.assert_array_equal(
            read(f"{path}:{matrix['name']}", folder=tmp_path), [range(20)]
        )


@pytest.mark.parametrize(
    ("name", "dtype", "offset", "skip", "width"),
    [
        ("siftsmall/siftsmall_query.fvecs", "f4", 0, 1, 128),
        ("siftsmall/siftsmall_groundtruth.ivecs", "i4", 0, 1, 100),
        ("diskann/siftsmall_learn_256pts.fbin", "f4", 8, 0, 128),
        ("bigann10k/groundtruth.ibin", "i4", 8, 0, 100),
    ],
)
def test_flat_files(tmp_path, name, dtype, offset, skip, width):
    expected = np.fromfile(public_file(name), dtype, offset=offset).reshape(-1, skip + width)
    np.testing.assert_array_equal(read(public_file(name), folder=tmp_path), expected[:, skip:])


def test_opensearch(device, tmp_path):
    data = public_file("opensearch/data.hdf5")
    run("search", data, data, "-k", 600, "-o", tmp_path / "out.h5", *device)
    np.testing.assert_allclose(load(tmp_path / "out.h5")[1], load(data)[1], rtol=3e-7)


def test_fashion_mnist(device, tmp_path):
    folder = Path(os.environ.get("HALFNN_FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))
    if not folder.is_dir():
        pytest.skip("Debian's dataset-fashion-mnist is not installed")

    def images(part):
        unpacked = gzip.decompress((folder / f"{part}-images-idx3-ubyte.gz").read_bytes())
        return np.frombuffer(unpacked, np.uint8, offset=16).reshape(-1, 784)

    rows, queries = images("train"), images("t10k")
    data = save(tmp_path / "fashion.h5", train=rows.astype(np.float32), test=queries[:4000])
    truth, index = tmp_path / "truth.h5", tmp_path / "fashion.hnn"
    run("search", data, data, "-k", 100, "-o", truth, *device)
    ids, distances = load(truth)
    true_ids, squared = nearest(rows, queries[:4000:40], 100)
    np.testing.assert_array_equal(ids[::40], true_ids)
    np.testing.assert_array_equal(distances[::40], np.sqrt(squared.astype(np.float32)))

    run("build", data, "-o", index, *device)
    for k in (1, 10, 100):
        assert summary("search", index, data, "-k", k, "--truth", truth, *device)["recall"] >= 0.94
