"""Shards answer as one index does."""

import json
import subprocess
from types import SimpleNamespace

import numpy as np
import pytest
from command import error, load, nearest, run, save, save_ids, summary
from ranks import (
    assert_same_hits,
    build_on,
    error_on,
    finish,
    lines_of,
    needs_mpi,
    run_on,
    start,
    summary_on,
)

pytestmark = needs_mpi
CPU = ["--device", "cpu"]


@pytest.fixture(scope="module")
def tied(tmp_path_factory):
    """Rows of few values, so that most ranks are decided by id, in five shards."""
    folder = tmp_path_factory.mktemp("tied")
    values = np.random.default_rng(2).integers(0, 3, (3101, 8), dtype=np.uint8)
    rows, queries = values[:3000], values[3000:]
    data = save(folder / "data.h5", train=rows, test=queries)
    build_on(3, data, folder / "shards", "--shards", 5)
    return SimpleNamespace(data=data, shards=folder / "shards", rows=rows, queries=queries)


@pytest.fixture(params=[[], ["--no-shared-memory"]], ids=["shared", "messages"])
def passing(request):
    """The arguments that choose shared memory, or the messages that separate machines use."""
    return request.param


def oracle(rows, queries, k):
    ids, squared = nearest(rows, queries, k)
    return {"neighbors": ids, "distances": np.sqrt(squared).astype(np.float32)}


@pytest.mark.parametrize("ranks", [1, 2, 3, 4])
def test_any_number_of_ranks_give_the_true_neighbours_and_ties(tied, device, passing, ranks):
    found = summary_on(ranks, "search", tied.shards, tied.data, "-k", 25, *device, *passing)
    assert found["shared_memory"] == (not passing)
    assert_same_hits(found, oracle(tied.rows, tied.queries, 25))
    assert [rank["shards"] for rank in found["ranks"]] == [
        len(range(r, 5, ranks)) for r in range(ranks)
    ]
    assert sum(rank["rows"] for rank in found["ranks"]) == len(tied.rows)
    assert all(rank["device"].startswith(device[1]) for rank in found["ranks"])


def test_one_process_and_replicas_search_the_same_folder(tied, device, passing):
    arguments = ["search", tied.shards, tied.data, "-k", 25, *device]
    replicated = summary_on(3, *arguments, "--replicate", *passing)
    assert [rank["rows"] for rank in replicated["ranks"]] == [len(tied.rows)] * 3
    for found in (summary(*arguments), replicated):
        assert_same_hits(found, oracle(tied.rows, tied.queries, 25))


@pytest.mark.parametrize("how", [[], ["--replicate"]])
def test_data_files_and_plain_indexes_are_searched_too(sample, how):
    expected = run("search", sample.data, sample.data, *CPU).stdout
    assert run_on(3, "search", sample.data, sample.data, *how, *CPU).stdout == expected
    done = run_on(3, "search", sample.index, sample.data, "--recall", 1, *how, *CPU)
    assert done.stdout == expected
    assert len(lines_of("warning", done)) == (0 if how else 1)


def far_rows():
    """Squared distances from zero of 5e7 plus 63 down to 0, of which runs round to one root."""
    rows = np.full((64, 848), 255, np.uint8)
    rows[:, :64] = np.triu(np.ones((64, 64)), 1)
    return rows, np.zeros((3, 848), np.uint8)


def test_rows_that_show_one_distance_keep_their_true_order(tmp_path, device, passing):
    rows, queries = far_rows()
    data = save(tmp_path / "far.h5", train=rows, test=queries)
    build_on(4, data, tmp_path / "far")
    expected = oracle(rows, queries, 40)
    assert list(expected["neighbors"][0]) == list(range(63, 23, -1))
    assert len(set(expected["distances"][0])) < 10
    search = ["search", tmp_path / "far", data, *device, *passing]
    assert_same_hits(summary_on(3, *search, "-k", 40), expected)

    radius = float(expected["distances"][0, 20])
    within = int((oracle(rows, queries, 64)["distances"][0] <= radius).sum())
    found = summary_on(3, *search, "--radius", radius)
    assert found["neighbors"] == list(range(63, 63 - within, -1)) * 3


def test_one_fraction_makes_every_shard_rank_in_floats(tmp_path):
    rows, queries = far_rows()
    rows = rows.astype(np.float32)
    rows[0, 0] = 0.5
    data = save(tmp_path / "far.h5", train=rows, test=queries)
    build_on(4, data, tmp_path / "far")
    expected = summary("search", data, data, "-k", 20, *CPU)
    assert expected["neighbors"][0] != list(range(63, 43, -1))
    for searched in (tmp_path / "far", data):
        assert_same_hits(summary_on(4, "search", searched, data, "-k", 20, *CPU), expected)


@pytest.mark.parametrize(
    ("metric", "built", "searched"),
    [
        ("cosine", ["--lists", 8], []),
        ("ip", ["--lists", 8], ["--originals", "file"]),
        ("sqeuclidean", ["--kind", "ivf-pq"], []),
        ("euclidean", ["--quantize", "i8"], ["--rerank", 4000]),
    ],
)
def test_every_metric_and_kind_at_recall_one(sample, tmp_path, metric, built, searched):
    queries = sample.queries[:40].astype(np.float32)
    queries[::2] += 0.25
    mixed = save(tmp_path / "mixed.h5", test=queries)
    build_on(2, sample.data, tmp_path / "shards", "--metric", metric, "--shards", 3, *built)
    found = summary_on(2, "search", tmp_path / "shards", mixed, "--recall", 1, *searched, *CPU)
    assert_same_hits(found, summary("search", sample.data, mixed, "--metric", metric, *CPU))


def test_reranked_codes_give_true_distances_and_the_recall(sample, tmp_path, device):
    build_on(2, sample.data, tmp_path / "pq", "--kind", "ivf-pq")
    found = summary_on(2, "search", tmp_path / "pq", sample.data, "--truth", sample.data, *device)
    assert found["recall"] >= 0.95
    gaps = sample.rows[found["neighbors"]].astype(float) - sample.queries[:, None]
    np.testing.assert_array_equal(found["distances"], np.float32(np.linalg.norm(gaps, axis=2)))


def test_codes_alone_are_merged_by_distance_but_promise_no_recall(sample, tmp_path):
    build_on(2, sample.data, tmp_path / "pq", "--kind", "ivf-pq")
    search = [sample.data, "--rerank", 0, *CPU]
    each = [summary("search", file, *search, "--probes", 5) for file in tmp_path.glob("pq/*.hnn")]
    ids, distances = (np.hstack([one[name] for one in each]) for name in ("neighbors", "distances"))
    order = np.lexsort((ids, distances))[:, :10]
    expected = {
        "neighbors": np.take_along_axis(ids, order, 1),
        "distances": np.take_along_axis(distances, order, 1),
    }
    assert_same_hits(summary_on(2, "search", tmp_path / "pq", *search, "--probes", 5), expected)
    assert "is not known" in error_on(2, "search", tmp_path / "pq", *search, "--recall", 0.3)
    assert "is not known" in error("search", tmp_path / "pq", *search, "--recall", 0.3)


@pytest.mark.parametrize(
    ("count", "kind"),
    [(0, "exact"), (3, "exact"), (3, "ivf-flat"), (3, "ivf-pq"), (14, "ivf-flat")],
)
def test_empty_shards_and_shards_of_fewer_than_k_rows(sample, tmp_path, passing, count, kind):
    data = save(tmp_path / "few.h5", train=sample.rows[:count], test=sample.queries[:2])
    build_on(4, data, tmp_path / "few", "--kind", kind)
    run("search", data, data, "-o", tmp_path / "one.h5", *CPU)
    run_on(3, "search", tmp_path / "few", data, "-o", tmp_path / "all.h5", *CPU, *passing)
    np.testing.assert_array_equal(load(tmp_path / "all.h5"), load(tmp_path / "one.h5"))


def test_no_queries(tied, tmp_path):
    none = save(tmp_path / "none.h5", test=tied.queries[:0])
    assert summary_on(2, "search", tied.shards, none, *CPU)["neighbors"] == []


def test_many_blocks_of_queries_keep_their_order(tied, tmp_path, device, passing):
    picks = np.random.default_rng(3).integers(0, 101, 400_001 if "cuda" in device else 45_001)
    many = save(tmp_path / "many.h5", test=tied.queries[picks])
    search = ["search", tied.shards, many, "--threads", 2, *device]
    done = run_on(4, *search, "-o", tmp_path / "ranks.h5", *passing)
    assert not lines_of("warning", done)
    run_on(3, *search, "-o", tmp_path / "replicas.h5", "--replicate", *passing)
    run(*search, "-o", tmp_path / "one.h5")
    expected = oracle(tied.rows, tied.queries, 10)
    for name in ("ranks.h5", "replicas.h5", "one.h5"):
        ids, distances = load(tmp_path / name)
        np.testing.assert_array_equal(ids, expected["neighbors"][picks])
        np.testing.assert_array_equal(distances, expected["distances"][picks])


def test_blocks_of_odd_sizes_and_searches_for_ties_between_them(tied, tmp_path, device):
    """At this k a block is 8,184 queries, and its parts end in the middle of pages."""
    k = 1025
    picks = np.random.default_rng(5).integers(0, 101, 8301)
    backwards, _ = nearest(tied.rows[::-1], tied.queries, k)
    expected = oracle(tied.rows, tied.queries, k)
    truth = expected["neighbors"][picks].astype(np.int32)
    truth[::500] = len(tied.rows) - 1 - backwards[picks[::500]]
    many = save(tmp_path / "many.h5", test=tied.queries[picks].astype(np.float16), neighbors=truth)
    search = ["search", tied.shards, many, "-k", k, "--truth", many, "-o", tmp_path / "ranks.h5"]
    assert summary_on(3, *search, *device)["recall"] == 1
    ids, distances = load(tmp_path / "ranks.h5")
    np.testing.assert_array_equal(ids, expected["neighbors"][picks])
    np.testing.assert_array_equal(distances, expected["distances"][picks])


@pytest.mark.parametrize(
    ("rank", "then"),
    [
        (1, "true"),
        (0, "echo 4096 > /proc/sys/kernel/shmmax"),
        ("*", "[ $OMPI_COMM_WORLD_RANK = 0 ] || ipcmk --shmem 4096 > /dev/null"),
    ],
    ids=["one apart", "too large", "another segment of that id"],
)
def test_ranks_that_cannot_share_memory_pass_messages(tied, rank, then):
    """The ranks that match `rank` get an IPC namespace of their own, as in a container."""
    if subprocess.run(["unshare", "--ipc", "sh", "-c", then], capture_output=True).returncode:
        pytest.skip("cannot make an IPC namespace")
    apart = f'exec unshare --ipc sh -c \'{then}; exec "$@"\' sh "$@"'
    script = f'case $OMPI_COMM_WORLD_RANK in {rank}) {apart};; esac; exec "$@"'
    search = ["search", tied.shards, tied.data, "--json", *CPU]
    done = finish(start(2, *search, wrapper=["sh", "-c", script, "sh"]))
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    assert not found["shared_memory"]
    assert_same_hits(found, oracle(tied.rows, tied.queries, 10))


def test_own_ids_order_the_ties_and_name_the_allowed_rows(tied, tmp_path):
    ids = np.random.default_rng(4).permutation(len(tied.rows)) * 2**33
    build_on(2, tied.data, tmp_path / "ids", "--shards", 3, "--ids", save_ids(tmp_path / "a", ids))
    for allowed in (np.argsort(ids), np.argsort(ids)[:2]):
        allow = ["--allow", save_ids(tmp_path / "allowed", ids[allowed])]
        found = summary_on(3, "search", tmp_path / "ids", tied.data, *allow, *CPU)
        expected = np.full((len(tied.queries), 10), -1)
        expected[:, : len(allowed)] = ids[allowed][nearest(tied.rows[allowed], tied.queries, 10)[0]]
        np.testing.assert_array_equal(found["neighbors"], expected)


def test_only_a_filter_that_empties_every_shard_gets_a_warning(tied, tmp_path):
    for id, warnings in ((1234, 0), (99_999, 1)):
        allow = save_ids(tmp_path / "allowed", [id])
        done = run_on(4, "search", tied.shards, tied.data, "--allow", allow, *CPU)
        assert len(lines_of("warning", done)) == warnings


@pytest.mark.parametrize("options", [[], ["-k", 7]])
def test_range_search(tied, passing, options):
    arguments = [tied.data, "--radius", 1.5, *options, *CPU]
    expected = summary("search", tied.data, *arguments)
    assert_same_hits(summary("search", tied.shards, *arguments), expected)
    for how in ([], ["--replicate"]):
        assert_same_hits(summary_on(3, "search", tied.shards, *arguments, *how, *passing), expected)


def test_the_caps_of_range_search_count_all_shards(tied, tmp_path):
    search = ["search", tied.shards, tied.data, "--radius", 1, *CPU]
    hits = summary_on(3, *search)["results"]
    assert summary_on(3, *search, "--max-results", hits)["results"] == hits
    assert f"more than {hits - 1:,} hits" in error_on(3, *search, "--max-results", hits - 1)

    rows, queries = np.zeros((100_001, 1), np.uint8), np.uint8([[9], [0]])
    data = save(tmp_path / "same.h5", train=rows, test=queries)
    line = error_on(2, "search", data, data, "--radius", 1, *CPU)
    assert "row 1 has more than 100,000 rows in range" in line


def test_truth_without_distances_forgives_ties_in_other_shards(tied, tmp_path):
    backwards, _ = nearest(tied.rows[::-1], tied.queries, 10)
    truth = save(tmp_path / "truth.h5", neighbors=len(tied.rows) - 1 - backwards)
    found = summary_on(3, "search", tied.shards, tied.data, "--truth", truth, *CPU)
    assert found["recall"] == 1
