"""Exact search of published datasets gives their true distances."""

import gzip
import os
from pathlib import Path

import numpy as np
import pytest
from command import load, nearest, run, save, summary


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

    data = save(tmp_path / "bigann.h5", "sqeuclidean", train=rows, test=queries)
    run("search", data, data, "-k", k, "-o", tmp_path / "out.h5", *device)
    ids, distances = load(tmp_path / "out.h5")
    np.testing.assert_array_equal(distances, published)
    np.testing.assert_array_equal(ids, nearest(rows, queries, k)[0])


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
