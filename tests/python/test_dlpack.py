"""Arrays of other libraries in host memory."""

import numpy as np
import pytest
from sample import QUERIES, ROWS, assert_same, oracle

import halfnn


class OnlyDlpack:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


def test_host_arrays_are_read_in_place_through_dlpack(device, passed):
    rows, queries = ROWS.copy(), QUERIES.copy()
    ids = OnlyDlpack(np.arange(len(rows)))
    index = halfnn.Index.build(OnlyDlpack(rows), metric="sqeuclidean", ids=ids, device=device)
    assert_same(index.search(OnlyDlpack(queries)), oracle())
    assert passed["index_search"][1].data == queries.ctypes.data
    with pytest.raises(halfnn.ArgumentTypeError, match="queries cannot be read through DLPack"):
        index.search(OnlyDlpack(queries.astype(">f4")))


def test_jax_arrays(exact):
    jnp = pytest.importorskip("jax.numpy")
    for dtype in ("uint8", "float32", "bfloat16"):
        assert_same(exact.search(jnp.asarray(QUERIES, dtype)), oracle())
    index = halfnn.Index.build(jnp.asarray(ROWS, "float32"), metric="sqeuclidean", device="cpu")
    _, distances = index.search(QUERIES)
    np.testing.assert_array_equal(jnp.from_dlpack(distances), oracle()[1])
