"""Arrays of torch, CuPy and JAX on a GPU, and their streams."""

import contextlib

import numpy as np
import pytest
from sample import MORE, QUERIES, ROWS, assert_same, oracle, oracle_within, range_oracle

import halfnn


def blank_results(gpu):
    return [gpu.array(np.zeros((40, 10), dtype)) for dtype in (np.int64, np.float32)]


@pytest.mark.parametrize("dtype", ["u1", "i1", "f2", "f4"])
def test_only_an_index_on_the_gpu_gets_the_addresses(gpu, device, passed, dtype):
    # Leaving out a row of 25 values spoils any alignment beyond that of the type.
    rows, more, queries = (
        gpu.array(np.vstack([ROWS[:1], values]), dtype)[1:] for values in (ROWS, MORE, QUERIES)
    )
    out = blank_results(gpu)
    index = halfnn.Index.build(rows, metric="sqeuclidean", lists=16, device=device)
    index.add(more)
    index.search(queries, recall=1, out=out)
    assert_same(gpu.to_host(out), oracle(rows=np.vstack([ROWS, MORE])))

    _, view, _, _, *results, _ = passed["index_search"]
    given = [passed["index_build"][0].data, passed["index_add"][1].data, view.data, *results]
    own = [gpu.address(array) for array in (rows, more, queries, *out)]
    assert [a == b for a, b in zip(given, own, strict=True)] == [device == "cuda"] * 5


@pytest.mark.parametrize("dtype", ["u1", "i4", "f2", "f8"])
def test_any_layout_and_type(gpu, exact, dtype):
    for queries in (
        gpu.array(QUERIES.T.copy(), dtype).T,
        gpu.array(QUERIES.repeat(2, 1), dtype)[:, ::2],
    ):
        assert_same(gpu.to_host(exact.search(queries)), oracle())
        assert_same(gpu.to_host(exact.search(queries[3])), oracle(QUERIES[3]))
        assert_same(gpu.to_host(exact.search(queries[:0])), oracle(QUERIES[:0]))


def test_queries_and_results_on_different_sides(gpu, exact):
    assert_same(gpu.to_host(exact.search(QUERIES, out=blank_results(gpu))), oracle())
    out = np.zeros((40, 10), np.int64), np.zeros((40, 10), np.float32)
    assert_same(exact.search(gpu.array(QUERIES), out=out), oracle())


def test_filters_range_search_and_the_batcher(gpu, exact):
    queries, mask = gpu.array(QUERIES), np.arange(len(ROWS)) % 3 == 0
    for options in ({"allow_mask": gpu.array(mask)}, {"allow_ids": gpu.array(mask.nonzero()[0])}):
        assert_same(gpu.to_host(exact.search(queries, **options)), oracle_within(mask))
    for radius in (-1, 35_000):
        assert_same(gpu.to_host(exact.range_search(queries, radius)), range_oracle(radius))
    assert_same(gpu.to_host(halfnn.Batcher(exact).search(queries[1])), oracle(QUERIES[1]))


def test_rows_on_a_gpu_choose_it(gpu):
    ids = np.arange(len(ROWS)) * 2
    index = halfnn.Index.build(
        gpu.array(ROWS),
        metric="sqeuclidean",
        lists=8,
        ids=gpu.array(ids),
        tune_with=gpu.array(MORE),
    )
    assert index.info().device == "cuda:0"
    assert index.remove(gpu.array(ids[:500])) == 500
    assert_same(index.search(QUERIES, recall=1), oracle(rows=ROWS[500:], ids=ids[500:]))


def test_wrong_arrays_are_refused(gpu, exact):
    for value, dtype, cause in [(np.nan, "f4", "query 7 holds nan"), (1e39, "f8", r"queries\[7\]")]:
        queries = QUERIES.astype(dtype)
        queries[7, 3] = value
        with pytest.raises(halfnn.BadValueError, match=cause):
            exact.search(gpu.array(queries))
    ids, distances = blank_results(gpu)
    with pytest.raises(TypeError, match="must be int64, not float32"):
        exact.search(QUERIES, out=(distances, ids))
    with pytest.raises(ValueError, match="contiguous"):
        exact.search(QUERIES, 5, out=(ids[:, :5], distances[:, :5]))


def written_late(gpu, stream, values, dtype):
    """An array of zeros that gets its values only after long work on the stream."""
    source, target = gpu.array(values, dtype), gpu.array(np.zeros_like(values), dtype)
    gpu.synchronize()
    with gpu.using(stream):
        gpu.spin()
        target[...] = source
    return target, source  # The source's memory must not be reused meanwhile.


@pytest.mark.parametrize("dtype", ["f4", "f8"], ids=["in place", "converted"])
@pytest.mark.parametrize("how", ["current", "object", "handle"])
def test_calls_wait_for_the_stream(gpu, device, how, dtype):
    stream = gpu.new_stream()
    options = {"stream": {"current": None, "object": stream, "handle": gpu.handle(stream)}[how]}
    both = np.vstack([ROWS, MORE])
    # Loading a kernel can wait for the whole GPU, which would hide a fault the first time.
    for _ in range(2):
        with gpu.using(stream) if how == "current" else contextlib.nullcontext():
            current = gpu.current_handle()
            rows, _source = written_late(gpu, stream, ROWS, dtype)
            index = halfnn.Index.build(rows, metric="sqeuclidean", device=device, **options)
            more, _source = written_late(gpu, stream, MORE, dtype)
            index.add(more, **options)
            queries, _source = written_late(gpu, stream, QUERIES, dtype)
            found = index.search(queries, **options)
            queries, _source = written_late(gpu, stream, QUERIES, dtype)
            near = index.range_search(queries, np.inf, limit=10, **options)
            assert gpu.current_handle() == current
        assert_same(gpu.to_host(found), oracle(rows=both))
        assert_same(gpu.to_host(near[1:]), [part.ravel() for part in oracle(rows=both)])


def test_calls_wait_for_the_default_stream(gpu, exact):
    source = gpu.array(QUERIES)
    for _ in range(2):
        queries = gpu.array(np.zeros_like(QUERIES))
        gpu.spin()
        queries[...] = source
        assert_same(gpu.to_host(exact.search(queries)), oracle())


def test_tensors_of_bfloat16_that_need_gradients(cuda, exact):
    torch = pytest.importorskip("torch")
    queries = torch.tensor(QUERIES, dtype=torch.bfloat16, device=cuda, requires_grad=True)
    assert_same([part.cpu().numpy() for part in exact.search(queries)], oracle())


def test_bfloat16_is_read_in_place(gpu, cuda, passed):
    rows, queries = (gpu.bfloat16(values / 4) for values in (ROWS, QUERIES))
    index = halfnn.Index.build(rows, metric="sqeuclidean", kind="exact")
    assert index.info().storage == "bf16"
    assert_same(gpu.to_host(index.search(queries)), oracle(QUERIES / 4, rows=ROWS / 4))
    given = [passed["index_build"][0].data, passed["index_search"][1].data]
    assert given == [gpu.address(rows), gpu.address(queries)]


def test_a_stream_of_the_other_framework(cuda, exact):
    torch, cupy = pytest.importorskip("torch"), pytest.importorskip("cupy")
    tensor, array = torch.tensor(QUERIES, device=cuda), cupy.asarray(QUERIES)
    torch.cuda.synchronize()
    ours, theirs = torch.cuda.Stream(), cupy.cuda.Stream(non_blocking=True)
    assert_same([part.cpu().numpy() for part in exact.search(tensor, stream=theirs)], oracle())
    assert_same([part.get() for part in exact.search(array, stream=ours)], oracle())
    out = cupy.empty((40, 10), "i8"), cupy.empty((40, 10), "f4")
    assert_same([part.get() for part in exact.search(tensor, out=out)], oracle())


def test_plain_searches_need_no_ctypes(gpu, cuda, monkeypatch):
    index = halfnn.Index.build(ROWS, metric="sqeuclidean", kind="exact", device=cuda)
    queries, out = gpu.array(QUERIES, "f4"), tuple(blank_results(gpu))
    if gpu.name == "torch" and not hasattr(queries, "__dlpack_c_exchange_api__"):
        pytest.skip("this torch has no DLPack table")
    monkeypatch.delitem(halfnn._library._FUNCTIONS, "index_search")
    stream = gpu.new_stream()
    assert_same(gpu.to_host(index.search(queries)), oracle())
    assert_same(gpu.to_host(index.search(queries[3], 4)), oracle(QUERIES[3], 4))
    assert_same(gpu.to_host(index.search(queries, out=out, stream=stream)), oracle())
    with gpu.using(stream):
        assert_same(gpu.to_host(index.search(queries, stream=stream)), oracle())


class OnlyInterface:
    def __init__(self, array):
        self.array, self.__cuda_array_interface__ = array, array.__cuda_array_interface__


class OnlyDlpack:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


@pytest.mark.parametrize("dtype", ["f4", "i4"], ids=["in place", "converted"])
@pytest.mark.parametrize("wrap", [OnlyInterface, OnlyDlpack])
def test_arrays_of_an_unknown_framework(gpu, device, wrap, dtype):
    if (gpu.name, wrap) == ("torch", OnlyInterface):
        pytest.skip("torch's interface names no stream")
    stream = gpu.new_stream()
    for _ in range(2):
        with gpu.using(stream):
            rows, _source = written_late(gpu, stream, ROWS, dtype)
            index = halfnn.Index.build(wrap(rows), metric="sqeuclidean", device=device)
            queries, _source = written_late(gpu, stream, QUERIES, dtype)
            assert_same(index.search(wrap(queries)), oracle())
    out = blank_results(gpu)
    index.search(wrap(queries[::-1] if gpu.name == "cupy" else queries.flip(0)), out=out)
    assert_same(gpu.to_host(out), oracle(QUERIES[::-1]))


@pytest.fixture
def jax(cuda):
    jax = pytest.importorskip("jax")
    if jax.default_backend() != "gpu":
        pytest.skip("JAX has no GPU back end")
    return jax


def assert_in_numpy(found, expected):
    for one, other in zip(found, expected, strict=True):
        assert isinstance(one, np.ndarray)
        np.testing.assert_array_equal(one, other)


@pytest.mark.parametrize("dtype", ["uint8", "float32", "bfloat16", "int32"])
def test_jax_arrays(jax, device, passed, dtype):
    rows, more, queries = (jax.numpy.asarray(values, dtype) for values in (ROWS, MORE, QUERIES))
    index = halfnn.Index.build(rows, metric="sqeuclidean", device=device)
    assert_in_numpy(index.range_search(queries, 35_000), range_oracle(35_000))
    index.add(more, jax.numpy.arange(len(MORE)) + len(ROWS))
    assert_in_numpy(index.search(queries), oracle(rows=np.vstack([ROWS, MORE])))
    if dtype != "int32":
        is_in_place = passed["index_search"][1].data == queries.unsafe_buffer_pointer()
        assert is_in_place == (device == "cuda")


def test_calls_wait_for_jax(jax, exact):
    @jax.jit
    def late(queries, matrix):
        matrix = jax.lax.fori_loop(0, 50, lambda _, m: m @ m, matrix)
        return queries * matrix[0, 0]

    queries, identity = jax.numpy.asarray(QUERIES, "float32"), jax.numpy.eye(4096)
    for order in (slice(None), slice(None, None, -1)):
        found = exact.search(late(queries[order], identity))
        assert_in_numpy(found, oracle(QUERIES[order]))


def test_jax_arrays_choose_their_gpu_and_are_never_written(jax):
    index = halfnn.Index.build(jax.numpy.asarray(ROWS))
    assert index.info().device == "cuda:0"
    with pytest.raises(halfnn.InvalidArgumentError, match="distances must be .* writable"):
        index.search(QUERIES, out=(np.zeros((40, 10), np.int64), jax.numpy.zeros((40, 10))))
