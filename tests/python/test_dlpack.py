"""Arrays of other libraries in host memory."""

import weakref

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
    jax = pytest.importorskip("jax")
    jnp, host = jax.numpy, jax.devices("cpu")[0]
    for dtype in ("uint8", "float32", "bfloat16"):
        assert_same(exact.search(jnp.asarray(QUERIES, dtype, device=host)), oracle())
    rows = jnp.asarray(ROWS, "float32", device=host)
    index = halfnn.Index.build(rows, metric="sqeuclidean", device="cpu")
    _, distances = index.search(QUERIES)
    np.testing.assert_array_equal(jnp.from_dlpack(distances), oracle()[1])


def test_results_are_written_through_dlpack(exact):
    ids, distances = np.zeros((40, 10), np.int64), np.zeros((40, 10), np.float32)
    if np.lib.NumpyVersion(np.__version__) < "2.1.0":
        pytest.skip("this numpy's DLPack cannot say that an array is writable")
    exact.search(QUERIES, out=(OnlyDlpack(ids), OnlyDlpack(distances)))
    assert_same((ids, distances), oracle())
    ids.flags.writeable = False
    with pytest.raises(halfnn.InvalidArgumentError, match="ids must be contiguous and writable"):
        exact.search(QUERIES, out=(OnlyDlpack(ids), distances))


@pytest.fixture(params=["table", "capsule"])
def torch_and_kind(request):
    """torch and a type of tensor, which for capsules lacks a table, as in an older torch."""
    torch = pytest.importorskip("torch")
    hidden = {"__dlpack_c_exchange_api__": None} if request.param == "capsule" else {}
    return torch, type("Kind", (torch.Tensor,), hidden)


def test_tensors_that_mean_more_than_their_memory(exact, torch_and_kind):
    torch, kind = torch_and_kind
    queries = torch.tensor(QUERIES, dtype=torch.float32).as_subclass(kind)
    assert_same(exact.search((-queries)._neg_view()), oracle())
    assert_same(exact.search(queries.clone().requires_grad_()), oracle())
    rounded = queries.to(torch.float8_e4m3fn)
    assert_same(exact.search(rounded), oracle(rounded.float().numpy()))
    ids, distances = (torch.zeros(40, 10, dtype=t).as_subclass(kind) for t in (torch.long, None))
    for wrong in (distances._neg_view(), distances.clone().requires_grad_()):
        with pytest.raises(halfnn.InvalidArgumentError, match="need no gradient"):
            exact.search(queries, out=(ids, wrong))
    exact.search(queries, out=(ids, distances))
    assert_same((ids.numpy(), distances.numpy()), oracle())
    with pytest.raises(halfnn.ArgumentTypeError, match="queries cannot be read.*meta"):
        exact.search(queries.to("meta"))


def test_the_allocator_of_a_table():
    torch = pytest.importorskip("torch")
    if not (table := halfnn._dlpack.table_of(torch.Tensor)):
        pytest.skip("this torch has no DLPack table")
    made = halfnn._dlpack.allocate(table, None, (3, 4), "int64")
    assert (made.shape, made.dtype) == ((3, 4), torch.int64)
    watched = weakref.ref(made)
    del made
    assert watched() is None
    with pytest.raises(halfnn.OutOfMemoryError, match="allocating results"):
        halfnn._dlpack.allocate(table, None, (2**40, 2**20), "float32")
