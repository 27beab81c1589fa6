"""bfloat16 in host memory, from every source."""

import subprocess

import numpy as np
import pytest
from sample import MORE, QUERIES, ROWS, assert_same, oracle
from test_dlpack import OnlyDlpack

import halfnn


def from_ml_dtypes(values):
    array = values.astype(pytest.importorskip("ml_dtypes").bfloat16)
    return array, array.ctypes.data


def from_torch(values):
    tensor = pytest.importorskip("torch").tensor(values).bfloat16()
    return tensor, tensor.data_ptr()


def from_dlpack(values):
    tensor, address = from_torch(values)
    return OnlyDlpack(tensor), address


def from_jax(values):
    jax = pytest.importorskip("jax")
    array = jax.numpy.asarray(values, "bfloat16", device=jax.devices("cpu")[0])
    return array, array.unsafe_buffer_pointer()


@pytest.mark.parametrize("make", [from_ml_dtypes, from_torch, from_dlpack, from_jax])
def test_rows_and_queries_are_read_in_place(device, passed, make):
    (rows, _), (more, more_at), (queries, at) = (make(v / 4) for v in (ROWS, MORE, QUERIES))
    index = halfnn.Index.build(rows, metric="sqeuclidean", device=device)
    index.add(more)
    both = np.vstack([ROWS, MORE]) / 4
    assert_same(index.search(queries), oracle(QUERIES / 4, rows=both))
    views = passed["index_add"][1], passed["index_search"][1]
    assert [(view.data, view.element) for view in views] == [(more_at, 5), (at, 5)]
    assert index.info().storage == "bf16"
    assert_same([index.fetch(index.ids())], [both.astype(np.float32)])


@pytest.mark.parametrize("make", [from_ml_dtypes, from_torch])
def test_any_layout_and_the_compiled_module(exact, make, monkeypatch):
    assert_same(exact.search(make(QUERIES.T.copy())[0].T), oracle())
    assert_same(exact.search(make(QUERIES.repeat(2, 1))[0][3, ::2]), oracle(QUERIES[3]))
    queries, _ = make(QUERIES)
    with pytest.raises(halfnn.ArgumentTypeError, match="must hold integers, not .*bfloat16"):
        exact.fetch(queries[0])
    if make is from_ml_dtypes or hasattr(queries, "__dlpack_c_exchange_api__"):
        monkeypatch.delitem(halfnn._library._FUNCTIONS, "index_search")
    assert_same(exact.search(queries), oracle())


def test_storage_rounds_other_rows(device):
    index = halfnn.Index.build([[1 + 2**-9, 1 + 2**-7, 2.0**40]], storage="bf16", device=device)
    assert_same([index.fetch(0)], [np.float32([1, 1 + 2**-7, 2**40])])


def test_bytes_of_no_type_are_not_taken_for_bfloat16(exact):
    with pytest.raises(halfnn.ArgumentTypeError, match="void16; if they are bfloat16, use view"):
        exact.search(QUERIES.astype(np.uint16).view("V2"))


def test_ml_dtypes_is_not_needed(python):
    pytest.importorskip("torch")
    script = (
        "import sys; sys.modules['ml_dtypes'] = None; import halfnn, torch;"
        "print(halfnn.Index.build(torch.full((3, 2), 0.5).bfloat16().T).info().storage)"
    )
    assert subprocess.check_output([python, "-c", script], text=True) == "bf16\n"
