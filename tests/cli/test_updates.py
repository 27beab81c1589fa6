"""add, remove and compact, one at a time."""

import os

import numpy as np
import pytest
from command import assert_holds, error, nearest, run, save, save_ids, summary


def test_a_seeded_run_of_updates_agrees_with_a_dictionary(sample, device, tmp_path):
    random = np.random.default_rng(5)
    index, data, ids_file = tmp_path / "a.hnn", tmp_path / "a.npy", tmp_path / "ids.txt"

    def given(ids):
        rows = sample.rows[random.choice(4000, len(ids))]
        np.save(data, rows)
        save_ids(ids_file, ids)
        model.update(zip(map(int, ids), rows, strict=True))

    model = {}
    given(2**60 + random.choice(10**6, 600, replace=False))
    run("build", data, "-o", index, "--ids", ids_file, "--lists", 8, *device)
    next_id = max(model) + 1
    for _ in range(2):
        gone = [max(model), *random.choice(sorted(model)[:-1], 149, replace=False)]
        done = summary("remove", index, save_ids(ids_file, gone), *device)
        assert (done["removed"], done["missing"], done["next_id"]) == (150, 0, next_id)
        for id in gone:
            del model[id]

        given(range(next_id, next_id + 70))
        done = summary("add", index, data, *device)
        assert (done["first_id"], done["last_id"]) == (next_id, next_id + 69)
        next_id += 70

        given([*random.choice(list(model), 40, replace=False), *gone[:10]])
        done = summary("add", index, data, "--ids", ids_file, "--upsert", *device)
        assert (done["added"], done["replaced"], done["rows"]) == (10, 40, len(model))
        assert_holds(index, model, sample, device)
        run("compact", index, "--retrain", *device)
    assert_holds(index, model, sample, device)
    assert f"next id  {next_id}\n" in run("info", index).stdout


def test_add_takes_shards_and_a_lone_vector_and_reports_their_ids(sample, index, tmp_path):
    shards = [tmp_path / "a.npy", tmp_path / "b.csv"]
    np.save(shards[0], sample.queries[:100])
    np.savetxt(shards[1], sample.queries[100:], "%d", ",")
    done = run("add", index, *shards)
    assert done.stdout == ""
    assert done.stderr.endswith(f"300 rows, with ids 4000 to 4299; {index} holds 4,300 rows\n")
    np.save(shards[0], sample.rows[0])
    assert "added 1 row, with id 4300;" in run("add", index, shards[0]).stderr
    assert_holds(index, dict(enumerate([*sample.rows, *sample.queries, sample.rows[0]])), sample)


def test_fractions_widen_the_storage(sample, index, device, tmp_path):
    halves = sample.queries[:50] + 0.5
    done = summary("add", index, save(tmp_path / "a.h5", train=halves), *device)
    assert done["storage"] in {"f16", "f32"}
    assert_holds(index, dict(enumerate([*sample.rows, *halves])), sample, device)


def test_an_index_may_be_emptied_and_filled_again(sample, index, device, tmp_path):
    run("remove", index, save_ids(tmp_path / "ids.txt", range(4000)), *device)
    assert set(np.ravel(summary("search", index, sample.data, *device)["neighbors"])) == {-1}
    run("add", index, f"{sample.data}:/test", *device)
    assert_holds(index, dict(enumerate(sample.queries, 4000)), sample, device)


def test_remove_warns_of_ids_that_the_index_lacks(index, tmp_path):
    ids = save_ids(tmp_path / "ids.txt", [3, 9000, 3, 5000, 9000, 4])
    warned = run("remove", index, ids, "--quiet").stderr
    assert warned == f"warning: {index} lacks id 9000 (line 2 of {ids}) and 1 more\n"
    before = os.stat(index)
    done = summary("remove", index, ids)
    assert (done["removed"], done["missing"], done["rows"]) == (0, 4, 3998)
    assert summary("add", index, save(tmp_path / "a.h5", a=np.zeros((0, 24))))["added"] == 0
    assert os.stat(index).st_mtime_ns == before.st_mtime_ns


def test_retraining_follows_drift(sample, device, tmp_path):
    index = tmp_path / "a.hnn"
    corner = save(tmp_path / "a.h5", train=sample.rows[:1100] // 16)
    run("build", corner, "-o", index, "--lists", 16, *device)
    drifted = summary("add", index, sample.data, *device)
    assert summary("compact", index, *device)["longest_list"] == drifted["longest_list"]
    retrained = summary("compact", index, "--retrain", *device)
    assert retrained["longest_list"] < drifted["longest_list"] / 2
    assert summary("compact", index, "--lists", 40, *device)["lists"] == 40

    rows = np.concatenate([sample.rows[:1100] // 16, sample.rows])
    assert_holds(index, dict(enumerate(rows)), sample, device)
    found = np.square(summary("search", index, sample.data, *device)["distances"])
    assert (found < nearest(rows, sample.queries, 10)[1][:, 9:] + 0.5).mean() >= 0.93


def test_a_refused_update_names_the_cause_and_changes_nothing(sample, index, device, tmp_path):
    rows = sample.rows[:3].astype("f4")
    data, ids = (
        save(tmp_path / "a.h5", train=rows),
        save_ids(tmp_path / "ids.txt", [4000, 17, 4001]),
    )
    assert error("add", index, data, "--ids", ids, *device) == (
        f"error: {index} already holds id 17 (line 2 of {ids}); give --upsert to replace its row"
    )
    save_ids(ids, [5, 6, 5])
    assert "line 1 and line 3 both hold 5" in error("add", index, data, "--ids", ids, "--upsert")
    assert "line 2 holds '1.5'" in error("remove", index, save_ids(ids, [5, 1.5]))
    assert "--ids" in error("add", index, data, "--upsert", code=2)
    assert error("add", index, save(data, train=rows.T), *device).endswith(
        f"has 3 columns, but {index} holds 24-dimensional vectors; if each column is a vector, "
        "give --transpose"
    )
    rows[2, 5] = np.nan
    line = error("add", index, save(data, train=rows), *device)
    assert f"{data}:/train: row 2 holds nan in column 5" in line
    assert index.read_bytes() == sample.index.read_bytes()
    assert sorted(os.listdir(tmp_path)) == ["a.h5", "a.hnn", "ids.txt"]


@pytest.mark.parametrize("command", ["add", "remove", "compact"])
def test_only_an_index_is_changed(sample, tmp_path, command):
    data = save(tmp_path / "a.h5", ids=np.arange(24))
    before, rest = data.read_bytes(), [] if command == "compact" else [data]
    assert "not a halfnn index" in error(command, data, *rest)
    assert "Is a directory" in error(command, tmp_path, *rest)
    absent = tmp_path / "absent.hnn"
    assert error(command, absent, *rest).endswith(f"{absent}: No such file or directory")
    assert (data.read_bytes(), list(tmp_path.iterdir())) == (before, [data])
