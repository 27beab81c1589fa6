"""Building from matrices that are read a slice at a time."""

import signal
import threading

import numpy as np
import pytest
from sample import DIM, ROWS

import halfnn


class Sliced:
    """Has nothing but a shape, a dtype and slices, which pass through `change`."""

    def __init__(self, values, change=lambda block: block):
        self.shape, self.dtype = values.shape, values.dtype
        self._values, self._change = values, change

    def __getitem__(self, rows):
        assert isinstance(rows, slice)
        assert threading.current_thread() is threading.main_thread()
        return self._change(self._values[rows])


def in_hdf5(values, folder):
    file = pytest.importorskip("h5py").File(folder / "rows.h5", "w")
    return file.create_dataset("train", data=values, compression="gzip")


def mapped(values, folder):
    np.save(folder / "rows.npy", np.asfortranarray(values))
    return np.load(folder / "rows.npy", mmap_mode="r")


SOURCES = {"h5py": in_hdf5, "memmap": mapped, "slices": lambda values, _: Sliced(values)}


@pytest.mark.parametrize("dtype", ["u1", ">f8"])
@pytest.mark.parametrize("source", SOURCES)
def test_the_index_is_that_of_the_array(device, tmp_path, passed, source, dtype):
    options = {"lists": 8, "ids": np.arange(len(ROWS)) * 3, "device": device}
    halfnn.Index.build(SOURCES[source](ROWS.astype(dtype), tmp_path), **options).save(
        tmp_path / "a"
    )
    assert "index_build" not in passed
    halfnn.Index.build(ROWS, **options).save(tmp_path / "b")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_no_rows(device):
    index = halfnn.Index.build(Sliced(ROWS[:0]), device=device)
    assert (len(index), index.dim) == (0, DIM)


def with_value(value):
    rows = ROWS.astype(np.float64)
    rows[1234, 5] = value
    return Sliced(rows)


@pytest.mark.parametrize(
    ("rows", "error", "cause"),
    [
        (with_value(np.nan), halfnn.BadValueError, "row 1234 holds nan in column 5"),
        (with_value(1e39), halfnn.BadValueError, r"rows\[1234\] holds 1e\+39 in column 5"),
        (Sliced(ROWS, lambda block: block[1:]), halfnn.InvalidArgumentError, "has the shape"),
        (Sliced(ROWS, np.float32), halfnn.InvalidArgumentError, "float32, but rows.dtype is uint8"),
        (Sliced(ROWS + 0j), halfnn.ArgumentTypeError, "not complex128"),
        (Sliced(ROWS[:, :0]), halfnn.InvalidArgumentError, "0 values"),
        (Sliced(ROWS, lambda _: 1 / 0), ZeroDivisionError, "division"),
    ],
)
def test_a_failure_reaches_the_caller(device, rows, error, cause):
    before = threading.active_count()
    with pytest.raises(error, match=cause):
        halfnn.Index.build(rows, device=device)
    assert threading.active_count() == before


def test_ctrl_c_ends_the_build(device):
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    rows = Sliced(ROWS, lambda block: signal.raise_signal(signal.SIGINT) or block)
    try:
        with pytest.raises(KeyboardInterrupt):
            halfnn.Index.build(rows, device=device)
    finally:
        signal.signal(signal.SIGINT, earlier)
