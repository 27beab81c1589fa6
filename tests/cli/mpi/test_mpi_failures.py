"""A failure on any rank ends the whole job, with one message and no output."""

import contextlib
import json
import os
import shutil
import signal
import time
from pathlib import Path

import numpy as np
import pytest
from command import error, run, save
from ranks import (
    build_on,
    contents,
    error_on,
    finish,
    lines_of,
    needs_mpi,
    rank_processes,
    run_on,
    shard_files,
    start,
)

pytestmark = needs_mpi
CPU = ["--device", "cpu"]


@pytest.fixture(scope="module")
def built(sample, tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    build_on(3, sample.data, folder)
    return folder


@pytest.fixture
def shards(built, tmp_path):
    return shutil.copytree(built, tmp_path / "shards")


@pytest.fixture
def output(tmp_path):
    """An earlier output, which must be left as it is, with nothing beside it."""
    folder = tmp_path / "out"
    folder.mkdir()
    (folder / "results.h5").write_text("earlier")
    yield folder / "results.h5"
    assert contents(folder) == {"results.h5": b"earlier"}


def wait_until(condition, job):
    deadline = time.monotonic() + 60
    while not condition():
        assert job.poll() is None
        assert time.monotonic() < deadline
        time.sleep(0.005)


def zero_the_middle(file, _):
    with file.open("r+b") as stream:
        stream.seek(file.stat().st_size - 20_000)
        stream.write(bytes(100))


@pytest.mark.parametrize(
    ("harm", "words"),
    [
        (lambda file, _: file.unlink(), "is missing"),
        (lambda file, other: shutil.copy(other, file), "does not match its checksum"),
        (lambda file, _: os.truncate(file, 30_000), "truncated"),
        (zero_the_middle, "corrupt"),
    ],
)
def test_a_bad_shard_is_named(sample, shards, output, harm, words):
    other, _, file = shard_files(shards)
    harm(file, other)
    search = ["search", shards, sample.data, "-o", output, *CPU]
    on_ranks = error_on(3, *search)
    assert "(rank 2 on " in on_ranks
    for line in (on_ranks, error(*search), error("info", shards)):
        assert str(file) in line
        assert words in line


def test_damage_that_shows_only_during_the_search(sample, shards, output):
    zero_the_middle(shard_files(shards)[1], None)
    line = error_on(3, "search", shards, sample.data, "-o", output, "--originals", "file", *CPU)
    assert f"{shard_files(shards)[1]} is corrupt" in line


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda fields: fields["shards"].pop(), "do not add up"),
        (lambda fields: fields["shards"].append(fields["shards"][0]), "twice"),
        (lambda fields: fields["shards"][0].update(file="../a.hnn"), "impossible"),
        (lambda fields: fields.pop("dim"), "is damaged"),
        (lambda fields: fields.update(metric="ip"), "differs from the manifest"),
        (lambda fields: fields.update(version=2), "needs a newer halfnn"),
        (lambda fields: fields.clear(), "not a manifest"),
    ],
)
def test_a_bad_manifest_is_refused(sample, shards, edit, words):
    fields = json.loads((shards / "manifest.json").read_text())
    edit(fields)
    (shards / "manifest.json").write_text(json.dumps(fields))
    assert words in error_on(2, "search", shards, sample.data, *CPU)


@pytest.mark.parametrize(
    "how",
    [
        [],
        ["--replicate"],
        ["--radius", 20],
        ["--no-shared-memory"],
        ["--replicate", "--no-shared-memory"],
    ],
)
def test_a_bad_query_in_a_later_block_is_named(sample, built, tmp_path, output, how):
    queries = np.tile(sample.queries, (120, 1)).astype(np.float32)
    queries[15_000, 3] = np.inf
    bad = save(tmp_path / "bad.h5", test=queries)
    search = ["search", built, bad, "-o", output, *CPU]
    assert error_on(3, *search, *how) == error(*search)


def test_wrong_arguments_read_as_on_one_machine(sample, built, tmp_path, output):
    narrow = save(tmp_path / "narrow.h5", test=sample.queries[:, :5])
    for arguments in (
        [built, narrow],
        [sample.data, narrow],
        [built, tmp_path / "absent.h5"],
        [built, sample.data, "--metric", "ip"],
        [built, sample.data, "--rerank", 3],
        [built, sample.data, "--truth", tmp_path / "absent.h5"],
    ):
        search = ["search", *arguments, "-o", output, *CPU]
        assert error_on(3, *search).startswith(error(*search))


def test_usage_and_help_are_given_once():
    assert "see 'halfnn-mpi search --help'" in error_on(3, "search", "a", "b", "-k", 0, code=2)
    assert run_on(3, "build", "--help").stdout.count("Usage: halfnn-mpi build") == 1
    assert "--replicate" not in run("search", "--help").stdout


@pytest.fixture
def searching(sample, built, tmp_path, output):
    """A job that has begun to write its results."""
    many = save(tmp_path / "many.h5", test=np.tile(sample.queries, (3000, 1)))
    job = start(3, "search", built, many, "-o", output, "--threads", 1, *CPU)

    def writes():
        with contextlib.suppress(FileNotFoundError):  # The job first tries the folder with a file.
            return any(file.stat().st_size > 2**16 for file in output.parent.glob(".*"))

    wait_until(writes, job)
    return job


def makers_of_shared_memory():
    names, *segments = map(str.split, Path("/proc/sysvipc/shm").read_text().splitlines())
    return [int(segment[names.index("cpid")]) for segment in segments]


@pytest.mark.parametrize("rank", [0, 2])
def test_a_killed_rank_ends_a_search(searching, output, rank):
    processes = rank_processes(searching)
    assert processes[0] in makers_of_shared_memory()
    os.kill(processes[rank], signal.SIGKILL)
    done = finish(searching, timeout=15)
    # mpirun does not wait for the other ranks, whose memory goes when they have died.
    deadline = time.monotonic() + 15
    while processes[0] in makers_of_shared_memory():
        assert time.monotonic() < deadline
        time.sleep(0.05)
    assert done.returncode == 128 + signal.SIGKILL
    assert f"rank {rank} " in done.stderr
    assert len(lines_of("error", done)) <= 1
    for unfinished in output.parent.glob(".halfnn-*.tmp"):
        unfinished.unlink()


def test_an_interrupted_search_leaves_nothing(searching):
    for process in rank_processes(searching).values():
        os.kill(process, signal.SIGTERM)
    done = finish(searching, timeout=15)
    assert done.returncode == 128 + signal.SIGTERM
    assert lines_of("error", done) == ["error: interrupted; no output was changed"]


def test_a_killed_build_goes_on_from_the_shards_that_it_finished(sample, shards, tmp_path):
    before = contents(shards)
    rows = np.tile(sample.rows, (4, 1))
    data = save(tmp_path / "more.h5", train=rows)
    options = ["--shards", 12, "--lists", 16]
    job = start(2, "build", data, "-o", shards, *options, *CPU)
    wait_until(lambda: len(list(shards.glob("*.hnn"))) >= 3 + 2, job)
    os.kill(rank_processes(job)[1], signal.SIGKILL)
    assert finish(job, timeout=15).returncode != 0
    assert before.items() <= contents(shards).items()

    finished = len(list(shards.glob("*.hnn"))) - 3
    assert build_on(2, data, shards, *options)["kept_shards"] == finished < 12
    assert {file.name for file in shards.iterdir()} == {
        ".lock",
        "manifest.json",
        *(file.name for file in shard_files(shards)),
    }


def test_a_bad_row_does_not_wait_for_the_other_ranks(tmp_path):
    rows = np.random.default_rng(8).random((400_000, 32), np.float32)
    rows[-1, 0] = np.inf
    data = save(tmp_path / "bad.h5", train=rows)
    line = error_on(2, "build", data, "-o", tmp_path / "a", "--lists", 4000, "--threads", 1, *CPU)
    assert "row 399999 holds inf" in line
    assert not list(tmp_path.glob("a/*.hnn"))
