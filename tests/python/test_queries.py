"""Searches, filters and range searches against the oracle."""

import gc

import numpy as np
import pytest
from sample import MORE, QUERIES, ROWS, assert_same, distances, oracle, oracle_within, range_oracle

import halfnn

RADIUS = 35_000
THIRDS = np.arange(0, len(ROWS), 3)
MASK = np.arange(len(ROWS)) % 3 == 0


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cosine", "ip"])
@pytest.mark.parametrize("kind", ["exact", "ivf-flat"])
def test_every_metric(device, kind, metric):
    values = np.random.default_rng(2).standard_normal((1020, 17), np.float32)
    rows, queries = np.split(values, [1000])
    index = halfnn.Index.build(rows, kind=kind, metric=metric, device=device)
    ids, found = index.search(queries, recall=1)
    true_ids, true_distances = oracle(queries, rows=rows, metric=metric)
    assert_same([ids], [true_ids])
    np.testing.assert_allclose(found, true_distances, rtol=1e-6)
    assert (index.info().kind, index.info().metric) == (kind, metric)


def test_effort_reaches_the_index(index):
    assert_same(index.search(QUERIES, probes=16), oracle())
    assert not np.array_equal(index.search(QUERIES, probes=1)[0], oracle()[0])
    efforts = index.info().efforts
    assert len({effort.probes for effort in efforts}) > 1
    for k, recall, probes, rerank in efforts:
        assert rerank == 0
        by_recall = index.search(QUERIES, k, recall=recall)
        assert_same(by_recall, index.search(QUERIES, k, probes=probes))


def test_too_few_rows(device):
    index = halfnn.Index.build(ROWS[:3], metric="sqeuclidean", device=device)
    assert_same(index.search(QUERIES, np.int8(5)), oracle(k=5, rows=ROWS[:3]))


ALLOWED = {
    "array": lambda: {"allow_ids": THIRDS},
    "reversed big-endian": lambda: {"allow_ids": THIRDS.astype(">u2")[::-1]},
    "whole floats": lambda: {"allow_ids": THIRDS.astype(float)},
    "objects": lambda: {"allow_ids": THIRDS.astype(object)},
    "list with repeats and strangers": lambda: {"allow_ids": [*THIRDS, 0, 2**62]},
    "set": lambda: {"allow_ids": set(THIRDS.tolist())},
    "range": lambda: {"allow_ids": range(0, len(ROWS), 3)},
    "generator": lambda: {"allow_ids": (i for i in THIRDS)},
    "mask": lambda: {"allow_mask": MASK},
    "strided mask": lambda: {"allow_mask": MASK.repeat(2)[::2]},
    "list of 0 and 1": lambda: {"allow_mask": MASK.astype(int).tolist()},
}


@pytest.mark.parametrize("form", ALLOWED)
def test_filters(index, form):
    expected = oracle_within(THIRDS)
    assert_same(index.search(QUERIES, recall=1, **ALLOWED[form]()), expected)
    assert_same(index.search(QUERIES, recall=1, filter=index.prepare(**ALLOWED[form]())), expected)


@pytest.mark.parametrize("allowed", [[], [1999], [3, 14, 15]])
def test_a_filter_of_few_ids(index, allowed):
    assert_same(index.search(QUERIES, allow_ids=allowed), oracle_within(allowed))


def test_a_prepared_filter_follows_updates(device):
    index = halfnn.Index.build(ROWS, metric="sqeuclidean", lists=16, device=device)
    allowed = index.prepare(allow_ids=[1, 2, 5000])
    index.remove(1)
    index.add(MORE[:2], ids=[5000, 5001])
    expected = oracle(rows=[ROWS[2], MORE[0]], ids=[2, 5000])
    assert_same(index.search(QUERIES, filter=allowed), expected)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"allow_mask": MASK[:-1]}, "1999"),
        ({"allow_mask": THIRDS}, "give ids as allow_ids"),
        ({"allow_mask": MASK[None]}, r"shape \(1, 2000\)"),
        ({"allow_ids": MASK}, "give a mask as allow_mask"),
        ({"allow_ids": [1, True]}, "mixes bools"),
        ({"allow_ids": [1, -7]}, "-7"),
        ({"allow_ids": [1.5]}, "holds 1.5"),
        ({"allow_ids": np.float32([2**24])}, "whole number below 16777216"),
        ({"allow_ids": [1, 2**63]}, "past the range of int64"),
        ({"allow_ids": np.uint64([2**63])}, "past the range of int64"),
        ({"allow_ids": "123"}, "integers, not str"),
        ({"allow_ids": [1], "allow_mask": MASK}, "only one of"),
        ({"filter": [1]}, "a Filter from Index.prepare, not list"),
    ],
)
def test_wrong_filters_are_refused(index, options, cause):
    with pytest.raises(halfnn.InvalidArgumentError, match=cause):
        index.search(QUERIES, **options)


@pytest.mark.parametrize("radius", [-1, RADIUS, distances(ROWS[:1], QUERIES[0]).item(), np.inf])
def test_range_search(index, radius):
    assert_same(index.range_search(QUERIES, radius, recall=1), range_oracle(radius))


def test_range_search_with_a_limit_and_filters(index):
    assert_same(index.range_search(QUERIES, RADIUS, probes=16, limit=3), range_oracle(RADIUS, 3))
    for options in ({"allow_ids": THIRDS}, {"filter": index.prepare(allow_mask=MASK)}):
        hits = index.range_search(QUERIES, RADIUS, recall=1, **options)
        assert_same(hits, range_oracle(RADIUS, allowed=THIRDS))


def test_the_cap_on_a_range_search(exact):
    count = len(range_oracle(RADIUS)[1])
    assert len(exact.range_search(QUERIES, RADIUS, max_results=count).ids) == count
    with pytest.raises(halfnn.TooManyResultsError, match=str(count - 1)):
        exact.range_search(QUERIES, RADIUS, max_results=count - 1)


def test_results_outlive_their_index(device):
    with halfnn.Index.build(ROWS, metric="sqeuclidean", device=device) as index:
        kept = index.range_search(QUERIES, RADIUS).ids[1:], index.ids()[1:]
    gc.collect()
    halfnn.Index.build(MORE, device=device).range_search(QUERIES, np.inf)  # Reuses freed memory.
    assert_same(kept, (range_oracle(RADIUS)[1][1:], np.arange(1, len(ROWS))))


def test_hamming_counts_the_bits_of_packed_rows_and_of_booleans(device):
    bits = np.random.default_rng(1).random((60, 24)) < 0.5
    table = (bits[:5, None] != bits).sum(2)
    for rows in (np.packbits(bits, axis=1), bits):
        index = halfnn.Index.build(rows, metric="hamming", device=device)
        ids, found = index.search(rows[:5])
        np.testing.assert_array_equal(ids, np.argsort(table, kind="stable")[:, :10])
        np.testing.assert_array_equal(found, np.sort(table)[:, :10])
