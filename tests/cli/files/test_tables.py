"""Parquet, Arrow IPC and JSON Lines."""

import json
import shutil
import subprocess

import numpy as np
import pyarrow as pa
import pytest
from command import PROGRAM, ROOT, error, load, read, run, summary
from numpy.testing import assert_array_equal
from pyarrow import feather, parquet

ROWS = np.random.default_rng(0).normal(size=(5000, 24)).astype(np.float32)


def table_of(rows, kind=None):
    text = [f"text {i}" for i in range(len(rows))]
    return pa.table({"id": np.arange(len(rows)), "emb": pa.array(rows, kind), "text": text})


def write(path, table, group=700):
    if path.suffix == ".parquet":
        parquet.write_table(table, path, row_group_size=group)
    elif path.suffix == ".feather":
        feather.write_feather(table, path, chunksize=group)
    elif path.suffix == ".arrow":
        with pa.ipc.new_stream(path, table.schema) as stream:
            stream.write_table(table, group)
    else:
        path.write_text("".join(json.dumps(row) + "\n" for row in table.to_pylist()))
    return path


@pytest.fixture(params=["a.parquet", "a.feather", "a.arrow", "a.jsonl"])
def file(request, tmp_path):
    return tmp_path / request.param


@pytest.mark.parametrize(
    "kind", [pa.list_(pa.float32()), pa.large_list(pa.float64()), pa.list_(pa.float32(), 24)]
)
def test_the_column_of_lists_is_taken_and_named(file, tmp_path, kind):
    said = run("convert", write(file, table_of(ROWS.tolist(), kind)), tmp_path / "a.npy").stderr
    assert f"reading {file}:emb (5000 x 24" in said
    assert "set aside columns id, text" in said
    assert_array_equal(np.load(tmp_path / "a.npy"), ROWS)


def test_a_column_for_each_dimension(file, tmp_path):
    columns = {"name": ["a"] * 5000, "year": np.arange(5000)} | {
        f"d{i}": ROWS[:, i] for i in range(24)
    }
    write(file, pa.table(columns))
    assert "column 'year' holds whole numbers" in run("convert", file, tmp_path / "a.npy").stderr
    assert_array_equal(np.load(tmp_path / "a.npy"), np.c_[np.arange(5000), ROWS])
    assert_array_equal(read(file, "--columns", "^year", folder=tmp_path), ROWS)
    assert_array_equal(read(file, "--columns", "d9,d2:d3", folder=tmp_path), ROWS[:, [9, 2, 3]])
    assert "neither numbers nor lists" in error("info", f"{file}:name")


def test_one_of_several_lists_is_picked_by_name(file, tmp_path):
    write(file, pa.table({"meta": [{"a": 1, "b": "c"}], "x": [[1, 2]], "y": [[3, 4, 5]]}))
    assert f"choose one: {file}:x, {file}:y" in error("info", file)
    assert_array_equal(read(f"{file}:y", "--transpose", folder=tmp_path), [[3], [4], [5]])


@pytest.mark.parametrize("row", [0, 901])
@pytest.mark.parametrize(
    ("value", "words"), [(None, "has a null"), ([1.5, None], "has a null"), ([], "list")]
)
def test_a_bad_row_is_named(file, tmp_path, row, value, words):
    rows = ROWS[:1000, :2].tolist()
    rows[row] = value
    line = error("convert", write(file, table_of(rows)), tmp_path / "a.npy")
    assert f"{file}:emb: row {row} " in line
    assert words in line


def test_a_damaged_file_is_an_error_and_never_a_crash(file, tmp_path):
    whole = write(file, table_of(ROWS[:20, :3].tolist()), 7).read_bytes()
    file.write_bytes(whole[:-20])
    assert str(file) in error("convert", file, tmp_path / "a.npy")
    random = np.random.default_rng(1)
    for _ in range(8):
        damaged = np.frombuffer(whole, np.uint8).copy()
        damaged[random.integers(len(whole), size=2)] = random.integers(256, size=2)
        file.write_bytes(damaged)
        done = subprocess.run([PROGRAM, "convert", file, tmp_path / "a.npy"], capture_output=True)
        assert done.returncode == 0 or (done.returncode == 1 and bytes(file) in done.stderr)


def test_json_lines_as_people_save_them(tmp_path):
    file = tmp_path / "a.jsonl"
    lines = ['\ufeff{"v": [1, 2], "note": 1}', "", '{"note": "x", "v": [0.5, 4e0], "new": {}}']
    file.write_bytes("\r\n".join(lines).encode())
    assert_array_equal(read(file, folder=tmp_path), [[1, 2], [0.5, 4]])
    file.write_text("[1, 2]\n[0.5,4]\n")
    assert_array_equal(read(file, folder=tmp_path), [[1, 2], [0.5, 4]])
    for bad in ('{"v": [1, "2"]}', '{"v": [1, 2', '{"v": [1, 2]} {"v": [1, 2]}'):
        file.write_text('{"v": [1, 2]}\n' * 3 + bad + '\n{"v": [1, 2]}\n')
        assert "from row 3 on" in error("convert", file, tmp_path / "a.npy")


def test_a_folder_of_parts_gives_the_index_of_one_file(sample, tmp_path):
    folder, kind = tmp_path / "parts", pa.list_(pa.uint8())
    (folder / "_temporary").mkdir(parents=True)
    parts = {"part-0": slice(0), "part-9": slice(1500), "part-10": slice(1500, None)}
    for name, rows in (parts | {"_temporary/part": slice(9)}).items():
        write(folder / f"{name}.parquet", table_of(sample.rows[rows].tolist(), kind))
    assert summary("info", folder)["matrices"][0]["rows"] == 4000
    index = tmp_path / "a.hnn"
    run("build", folder, "-o", index, "--lists", 32, "--device", "cpu")
    assert index.read_bytes() == sample.index.read_bytes()
    found = summary("search", f"{folder}:emb", sample.data, "-k", 20)
    assert_array_equal(found["neighbors"], sample.ids)
    write(folder / "copy.jsonl", table_of([[1, 2]]))
    assert "several formats" in error("info", folder)


@pytest.mark.parametrize("wanted", [["-k", 5], ["--radius", 60]])
def test_results_in_parquet_are_those_in_hdf5(sample, tmp_path, wanted):
    search = ["search", sample.index, sample.data, "--recall", 1]
    for name in ("a.h5", "a.csv", "a.parquet"):
        run(*search, *wanted, "-o", tmp_path / name)
    found = parquet.read_table(tmp_path / "a.parquet")
    assert found.column_names == ["query", "rank", "id", "distance"]
    lines = np.loadtxt(tmp_path / "a.csv", delimiter=",", skiprows=1)
    expected = [lines[:, 0], lines[:, 1], *load(tmp_path / "a.h5")]
    for column, values in zip(found.columns, expected, strict=True):
        assert_array_equal(column, values.ravel())
    if "-k" in wanted:
        assert summary(*search, *wanted, "--truth", tmp_path / "a.parquet")["recall"] == 1


def test_a_build_without_arrow_names_it(tmp_path):
    for library in (ROOT / "build/lib").glob("libhalfnn_datasets.so.*"):
        shutil.copy(library, tmp_path)
    file = write(tmp_path / "a.parquet", table_of([[1, 2]]))
    assert "needs Apache Arrow" in error("info", file, env={"LD_LIBRARY_PATH": str(tmp_path)})
