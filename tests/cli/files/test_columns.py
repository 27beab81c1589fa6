"""Text whose vectors lie among words, in lists or in chosen columns."""

import csv
import json

import numpy as np
import pandas
import pytest
from command import error, read, run
from numpy.testing import assert_array_equal

ROWS = np.round(np.random.default_rng(0).normal(size=(1100, 30)), 3).astype(np.float32)
WORDS = [",", "the", '"', "#", "1984", "nan", ". . .", '""', 'a"b', "naïve"]
TEXTS = ["plain", 'say "hi", then\r\n\r\n# leave', "", "a;b\tc", "\nlate"]


@pytest.mark.parametrize(
    ("name", "first", "end"), [("a.txt", "", "\n"), ("a.vec", "1100 30", " \r\n")]
)
def test_word_vectors_need_no_flags(tmp_path, name, first, end):
    lines = [" ".join([WORDS[i % 10], *map(str, row)]) for i, row in enumerate(ROWS)]
    (tmp_path / name).write_bytes(end.join([first, *lines]).lstrip().encode())
    said = run("convert", tmp_path / name, tmp_path / "a.npy").stderr
    assert "set aside column 1" in said
    assert "warning" not in said
    assert_array_equal(np.load(tmp_path / "a.npy"), ROWS)


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize(
    "show",
    [
        str,
        repr,
        lambda row: json.dumps(row.tolist(), separators=",:"),
        lambda row: tuple(row.tolist()),
        lambda row: [row.tolist()],
        lambda row: "[" + ", ".join(f"np.float32({value!s})" for value in row) + "]",
    ],
)
def test_a_list_in_a_cell(tmp_path, delimiter, show):
    file = tmp_path / "a.csv"
    with open(file, "w", newline="", encoding="utf-8-sig") as text:
        lines = [[i, TEXTS[i % 5], show(row), TEXTS[i % 3 - 3]] for i, row in enumerate(ROWS)]
        csv.writer(text, delimiter=delimiter).writerows([["id", "text", "emb", "note"], *lines])
    assert f"reading {file}:emb" in run("convert", file, tmp_path / "a.npy").stderr
    assert_array_equal(np.load(tmp_path / "a.npy"), ROWS)


@pytest.mark.parametrize("width", [3, 30])
@pytest.mark.parametrize("header", [True, False])
def test_a_column_of_arrays_alone(tmp_path, width, header):
    frame = pandas.DataFrame({"emb": list(ROWS[:9, :width])})
    frame.to_csv(tmp_path / "a.csv", index=False, header=header)
    assert_array_equal(read(tmp_path / "a.csv", folder=tmp_path), ROWS[:9, :width])


def test_a_frame_whose_last_column_is_text(tmp_path):
    pandas.DataFrame(ROWS).assign(note=TEXTS * 220).to_csv(tmp_path / "a.csv", index=False)
    assert_array_equal(read(tmp_path / "a.csv", folder=tmp_path), ROWS)


def test_one_of_several_lists_is_picked_by_name(tmp_path):
    file = tmp_path / "a.csv"
    file.write_text('a,b\n"[1, 2]","[3, 4, 5]"\n')
    assert f"choose one: {file}:a, {file}:b" in error("info", file)
    assert "no column 'c'; its columns are: a, b" in error("info", f"{file}:c")
    assert_array_equal(read(f"{file}:b", folder=tmp_path), [[3, 4, 5]])


@pytest.mark.parametrize(
    ("columns", "expected"),
    [("z,x", [7, 5]), ("x:z", [5, 6, 7]), ("4:", [6, 7]), ("^id", [5, 6, 7]), ("3:5,^y", [5, 7])],
)
def test_columns_by_name_or_range(tmp_path, columns, expected):
    (tmp_path / "a.csv").write_text("id,name,x,y,z\n1,cat,5,6,7\n")
    assert_array_equal(read(tmp_path / "a.csv", "--columns", columns, folder=tmp_path), [expected])


@pytest.mark.parametrize(
    ("cell", "words"),
    [
        ("[1, 2]", "line 3 has a list of 2 values"),
        ("", "line 3 holds '', which is no list"),
        ("[1, None, 3]", "line 3, column 2 holds 'None'"),
        ("[1,,3]", "line 3, column 2 holds ''"),
        ("[1 ... 3]", "numpy left values out"),
    ],
)
def test_a_bad_list_names_its_line(tmp_path, cell, words):
    (tmp_path / "a.csv").write_text(f'name,emb\na,"[1, 2, 3]"\nb,"{cell}"\n')
    assert words in error("convert", tmp_path / "a.csv", tmp_path / "a.npy")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("3 2\na 1 2\nb 3 4\n", "promises 3 rows, but it has 2"),
        ('a\t5\t6\n"b\t3\t4\nc"\t5\t6\n', "line 2 could be a row"),
        ("cat,0,1\ndog,5,6\n", "line 1 counts 0, 1"),
    ],
)
def test_a_row_that_may_be_lost_gets_a_warning(tmp_path, text, words):
    (tmp_path / "a.txt").write_text(text)
    assert words in run("convert", tmp_path / "a.txt", tmp_path / "a.npy", "--quiet").stderr


def test_a_column_of_formatted_numbers_is_not_set_aside_as_words(tmp_path):
    (tmp_path / "a.csv").write_text("x;y\n1,5;3\u00a0000,5\n2,5;4\u202f000,5\n")
    assert "line 2, column 2 holds" in error("info", tmp_path / "a.csv")
