"""Compressed indexes, reranking and the memory options."""

import numpy as np
import pytest
from sample import MORE, QUERIES, ROWS, assert_same, distances, oracle

import halfnn


@pytest.fixture(scope="module")
def path(device, tmp_path_factory):
    path = tmp_path_factory.mktemp("compressed") / "codes.hnn"
    options = {"kind": "ivf-pq", "code_bytes": 4, "lists": 8, "metric": "sqeuclidean"}
    halfnn.Index.build(ROWS, device=device, **options).save(path)
    return path


@pytest.fixture
def reopen(path, device):
    return lambda **options: halfnn.Index.open(path, device=device, **options)


def test_info(path, index):
    info = halfnn.inspect(path)
    assert (info.kind, info.code_bytes, info.quantize) == ("ivf-pq", 4, None)
    assert info.originals == "file"
    assert 0 < info.code_recall < 0.9
    assert info.efforts
    assert all(effort.rerank >= effort.k for effort in info.efforts)
    flat = index.info()
    assert (flat.code_bytes, flat.code_recall, flat.originals) == (0, None, "device")
    assert (flat.streamed, flat.host_bytes) == (False, 0)


@pytest.mark.parametrize("originals", ["device", "host", "file"])
def test_reranking_is_the_same_wherever_the_originals_lie(reopen, originals):
    index = reopen(originals=originals)
    assert_same(index.search(QUERIES, recall=1), oracle())
    assert_same(index.search(QUERIES, probes=8, rerank=len(ROWS)), oracle())
    assert_same(index.search(QUERIES), reopen().search(QUERIES))


def test_without_reranking_distances_are_to_the_decoded_rows(reopen):
    whole, bare = reopen(), reopen(originals="dropped")
    assert bare.info().originals == "dropped"
    table = distances(bare.fetch(range(len(ROWS))), QUERIES)
    expected = np.sort(table)[:, :10]
    ids, found = whole.search(QUERIES, probes=8, rerank=0)
    np.testing.assert_allclose(found, expected, rtol=1e-3)
    np.testing.assert_allclose(found, np.take_along_axis(table, ids, 1), rtol=1e-3)
    assert_same(bare.search(QUERIES, probes=8), (ids, found))
    batched = halfnn.Batcher(whole, probes=8, rerank=0).search(QUERIES[0])[1]
    np.testing.assert_allclose(batched, expected[0], rtol=1e-3)


def test_what_needs_the_originals_is_refused_without_them(reopen, caplog):
    bare = reopen(originals="dropped")
    with pytest.raises(halfnn.UnreachableRecallError, match="recall"):
        bare.search(QUERIES, recall=0.99)
    with pytest.raises(halfnn.UnreachableRecallError, match="recall"):
        reopen().search(QUERIES, recall=0.99, rerank=0)
    with pytest.raises(halfnn.InvalidArgumentError, match="original rows"):
        bare.compact(retrain=True)
    for _ in range(2):
        bare.search(QUERIES)
    assert [record.levelname for record in caplog.records] == ["WARNING"]


def test_quantized_floats_can_be_updated(device):
    rows, more, queries = ROWS / 8, MORE / 8, QUERIES / 8
    index = halfnn.Index.build(rows, quantize="i8", lists=8, metric="sqeuclidean", device=device)
    assert index.info().quantize == "i8"
    index.add(more)
    index.remove(range(50))
    left = np.vstack([rows, more])[50:]
    assert_same(index.search(queries, recall=1), oracle(queries, 10, left, np.arange(50, 2100)))


def test_lists_in_a_temporary_file(device, tmp_path):
    options = {"metric": "sqeuclidean", "lists": 16, "device": device, "originals": "file"}
    wide = np.tile(ROWS, 8)  # Very small lists stay in memory.
    with pytest.raises(halfnn.FileError, match="absent"):
        halfnn.Index.build(wide, temp_dir=tmp_path / "absent", **options)
    mapped = halfnn.Index.build(wide, temp_dir=tmp_path, **options)
    assert (mapped.info().originals, mapped.info().streamed) == ("file", True)
    assert mapped.info().host_bytes >= wide.nbytes
    queries = np.tile(QUERIES, 8)
    assert_same(mapped.search(queries, recall=1), oracle(queries, rows=wide))
    assert not list(tmp_path.iterdir())


def test_the_limits_reach_the_library(index, tmp_path, passed):
    index.save(tmp_path / "a.hnn")
    opened = halfnn.Index.open(tmp_path / "a.hnn", device="cpu", host_memory=1000, gpu_memory=2**33)
    assert passed["index_open"][1].memory.gpu_bytes == 2**33
    assert opened.info().streamed
    assert_same(opened.search(QUERIES, recall=1), oracle())


def test_bit_codes_serve_a_built_index_and_a_created_one(device):
    built = halfnn.Index.build(ROWS, code_bits=2, lists=8, metric="sqeuclidean", device=device)
    created = halfnn.Index.create(ROWS.shape[1], code_bits=2, metric="sqeuclidean", device=device)
    created.add(ROWS)
    for index in (built, created):
        assert (index.info().code_bits, index.info().second_lists) == (2, False)
        assert_same(index.search(QUERIES, probes=8, rerank=len(ROWS)), oracle())
    with pytest.raises(halfnn.InvalidArgumentError, match="must be 1, 2 or 4"):
        halfnn.Index.build(ROWS, code_bits=8)
