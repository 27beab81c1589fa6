"""An index on the CPU is never given a device address. A mock of CuPy shows that without a GPU."""

import contextlib
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from sample import MORE, QUERIES, ROWS, assert_same, oracle, range_oracle

import halfnn


class OnGpu:
    """A mock of a GPU array. Asking for its address fails the test."""

    device = SimpleNamespace(id=0)

    def __init__(self, values):
        self.values = np.array(values)
        self.shape, self.dtype, self.flags = self.values.shape, self.values.dtype, self.values.flags

    @property
    def data(self):
        pytest.fail("the address of an array on a GPU was taken")

    __cuda_array_interface__ = data

    def __array__(self, *arguments, **options):
        raise TypeError("an array on a GPU must be downloaded")

    def get(self):
        return self.values.copy()

    def set(self, values):
        self.values[...] = values


@pytest.fixture(autouse=True)
def _mock_cupy(monkeypatch):
    stream = SimpleNamespace(ptr=0, synchronize=lambda: None)
    cuda = SimpleNamespace(Device=contextlib.nullcontext, get_current_stream=lambda *_: stream)
    cupy = SimpleNamespace(
        __name__="cupy", ndarray=OnGpu, cuda=cuda, empty=lambda *shape: OnGpu(np.empty(*shape))
    )
    monkeypatch.setitem(sys.modules, "cupy", cupy)


def downloaded(arrays):
    return [array.get() for array in arrays]


def test_every_array_goes_through_the_host():
    index = halfnn.Index.build(
        OnGpu(ROWS), metric="sqeuclidean", lists=4, tune_with=OnGpu(MORE), device="cpu"
    )
    queries, new_ids = OnGpu(QUERIES), OnGpu(np.arange(len(MORE)) + len(ROWS))
    assert_same(downloaded(index.range_search(queries, 35_000, recall=1)), range_oracle(35_000))
    assert_same(downloaded(index.search(queries, recall=1)), oracle())
    batcher = halfnn.Batcher(index, recall=1)
    assert_same(downloaded(batcher.search(OnGpu(QUERIES[0]))), oracle(QUERIES[0]))

    index.add(OnGpu(MORE), new_ids)
    out = OnGpu(np.zeros((40, 10), np.int64)), OnGpu(np.zeros((40, 10), np.float32))
    index.search(QUERIES, allow_ids=new_ids, out=out)
    assert_same(downloaded(out), oracle(rows=MORE, ids=new_ids.get()))
