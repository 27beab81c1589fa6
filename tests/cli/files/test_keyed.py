"""HDF5 files with a dataset or a group for each key."""

import numpy as np
import pytest
from command import error, read, run, save
from numpy.testing import assert_array_equal

ROWS = np.random.default_rng(0).normal(size=(4, 6)).astype(np.float32)


@pytest.mark.parametrize(
    ("path", "pattern"), [("P{}", "/*"), ("all/P{}", "/all/*"), ("day{0}/{0}.jpg/v", "/*/v")]
)
def test_each_key_gives_a_row(tmp_path, path, pattern):
    file = save(tmp_path / "a.h5", **{path.format(i): ROWS[i] for i in (2, 0, 3, 1)})
    assert f"reading {file}:{pattern} (4 x 6" in run("convert", file, tmp_path / "b.h5").stderr
    for location in (f"{file}:{pattern}", f"{tmp_path}/b.h5:/train"):
        assert_array_equal(read(location, folder=tmp_path), ROWS)


def test_one_dataset_is_picked_from_each_group(tmp_path):
    datasets = {"a/image": ROWS[0], "a/text": ROWS[1], "b/c/image": ROWS[2].astype("f8")}
    file = save(tmp_path / "a.h5", **datasets, **{"d/text": ROWS[3]})
    assert f"choose one as in {file}:/*/image" in error("convert", file, tmp_path / "a.npy")
    assert (
        "the group /d has no image" in run("convert", f"{file}:/*/image", tmp_path / "a.npy").stderr
    )
    assert_array_equal(np.load(tmp_path / "a.npy"), ROWS[[0, 2]])
    assert "matches no dataset" in error("info", f"{file}:/*/sound")


@pytest.mark.parametrize(
    ("value", "words"),
    [
        (ROWS[1, :5], "has 5 values, but /a has 6"),
        (ROWS, "is 4 x 6, but each key needs a single vector"),
        ("words", "does not hold plain numbers"),
    ],
)
def test_a_key_that_is_no_row_is_named(tmp_path, value, words):
    file = save(tmp_path / "a.h5", a=ROWS[0], b=value)
    assert f"{file}:/b {words}" in error("info", f"{file}:/*")
