"""CSV and TSV as programs and people save them."""

import numpy as np
import pytest
from command import error, read, run, summary
from numpy.testing import assert_array_equal

VALUES = np.float32([[1.5, -2, 300], [0.1, 5e-7, 6]])


@pytest.mark.parametrize(
    "text",
    [
        "1.5,-2,300\n0.1,5e-7,6",
        "\ufeff1.5,-2,300\r\n0.1,5e-7,6\r\n",
        "1.5,-2,300\r0.1,5E-07,+6\r",
        "\n x , y , z \n\n 1.5 , -2 , 300 \n,,\n.1,5e-7,6.\n  \n",
        '"a, b","c","d"\n"1.5","-2","300"\n"0.1","5e-7","6"\n',
        "1.5,-2,300,\n0.1,5e-7,6,\n",
        "sep=;\nx;y;z\n1,5;-2;300\n0,1;5,0E-07;6\n",
        "first x\tsecond y\tthird z\n1.5\t-2\t300\n0.1\t5e-7\t6\n",
        "Vectors for the report,,\nx1,x2,x3\n1.5,-2,300\n0.1,5e-7,6\n",
        "Two words\n\n1.5\t-2\t300\n0.1\t5e-7\t6\n",
        "# made by savetxt\n1.5  -2 300\n 0.1 5e-7   6\n",
        "0,1,2\n1.5,-2.0,300.0\n0.1,5e-07,6.0\n",
        ",0,1,2\n0,1.5,-2.0,300.0\n1,0.1,5e-07,6.0\n",
        '"","V1","V2","V3"\n"a",1.5,-2,300\n"b",0.1,5e-07,6\n',
        "1.5,\u22122,300\n0.1,5e-7,6\n",
        '"first\nx",y,z\n1.5,-2,300\n0.1,5e-7,6\n',
    ],
    ids=range(16),
)
def test_dialects(tmp_path, text):
    (tmp_path / "a.CSV").write_bytes(text.encode())
    found = read(tmp_path / "a.CSV", folder=tmp_path)
    assert found.dtype == np.float32
    assert_array_equal(found, VALUES)


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("0,1,2\n7,8,9\n", ["--header"], [[7, 8, 9]]),
        ("0,1,2\n7,8,9\n", ["--no-header"], [[0, 1, 2], [7, 8, 9]]),
        ("id,x,y\n1,8,9\n", ["--skip-columns", 1], [[8, 9]]),
        ("ID,x,y\n1,8,9\n", ["--skip-columns", 0], [[1, 8, 9]]),
        ("x,y,label\n8,9,1\n", ["--columns", "^label"], [[8, 9]]),
        ("x y\n1 8 9\n", ["--skip-columns", 1], [[8, 9]]),
        ("# id,x,y\n1,8,9\n", ["--skip-columns", 1], [[8, 9]]),
        ("year,2023,2024\n7,8,9\n", ["--header"], [[7, 8, 9]]),
    ],
)
def test_an_unclear_file_names_the_flag_that_settles_it(tmp_path, text, options, expected):
    (tmp_path / "a.csv").write_text(text)
    assert options[0] in error("info", tmp_path / "a.csv")
    assert_array_equal(read(tmp_path / "a.csv", *options, folder=tmp_path), expected)


@pytest.mark.parametrize("field", ["", "n/a", "1.2.3", "12 kg", "1e999", "0x10", "=1+1"])
def test_a_field_that_is_no_number_names_its_place(tmp_path, field):
    (tmp_path / "a.csv").write_text(f"x,y,z\n1,2,3\n\n4,{field},6\n")
    assert f"line 4, column 2 holds '{field}'" in error(
        "convert", tmp_path / "a.csv", tmp_path / "a.npy"
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("1,oops,3\n4,5,6\n", "line 1, column 2"),
        ("NA,NA,NA\n4,5,6\n", "line 1, column 1"),
        ("1,2,3\n#DIV/0!,5,6\n", "line 2, column 1"),
        ("#N/A,#DIV/0!,NULL\n4,5,6\n", "line 1, column 1"),
        ("0,5\t1,5\n", "needs semicolons"),
        ('1,2,3\n4,"5\n",6\n', "line 2, column 2"),
        ('name,x\na,1\n"salt\npepper,3\n', "line 3 opens a quote"),
        ("x,y,z\n1,2,\n4,5,\n", "line 2, column 3"),
        ("x,y,z\n1,2\n4,5\n", "the header names 3 columns"),
        ("1,5;2\n3.000;4\n", "line 2 holds '3.000'"),
    ],
)
def test_no_row_or_column_is_dropped_or_misread_in_silence(tmp_path, text, words):
    (tmp_path / "a.csv").write_text(text)
    assert words in error("convert", tmp_path / "a.csv", tmp_path / "a.npy")


def test_one_column_with_decimal_commas(tmp_path):
    (tmp_path / "a.csv").write_text("1,5;\n2,25;\n")
    assert_array_equal(read(tmp_path / "a.csv", folder=tmp_path), [[1.5], [2.25]])


def test_utf16_is_named(tmp_path):
    (tmp_path / "a.tsv").write_text("1\t2\n", "utf-16")
    assert "UTF-16" in error("info", tmp_path / "a.tsv")


def test_pandas_and_numpy_give_the_index_of_a_clean_file(sample, tmp_path):
    pandas = pytest.importorskip("pandas")
    pandas.DataFrame(sample.rows).to_csv(tmp_path / "a.csv")
    np.savetxt(tmp_path / "a.txt", sample.rows, header="rows", newline="\r\n")
    for name in ("a.csv", "a.txt"):
        run("build", tmp_path / name, "--format", "csv", "-o", tmp_path / "a.hnn", "--lists", 32)
        assert (tmp_path / "a.hnn").read_bytes() == sample.index.read_bytes()


def warnings(*arguments):
    return run(*arguments, "--quiet").stderr


@pytest.mark.parametrize(
    ("text", "options", "rows", "words"),
    [
        ("x,y\n5,6\n,\n7,8\n,\n,\n9,9\n", [], 3, "skipped line 3 and 2 more"),
        (",\n5,6\n", [], 1, "skipped line 1 for"),
        ('x\n5\n""\n7\n', [], 2, "skipped line 3 for"),
        ("a,5,6\n# b,7,8\nc,9,9\n", ["--skip-columns", 1], 2, "line 2 starts with '# '"),
        ("1,2,3\n.5,.5,.5\n", [], 2, "line 1 counts up"),
        ("0,1\n5,6\n", [], 2, "line 1 counts up"),
        ("5,7\n8,9\n", ["--header"], 1, "line 1 holds only numbers"),
        ("".join(f"{i},.5,.5\n" for i in range(3, 9)), [], 6, "the first column counts up"),
    ],
)
def test_a_guess_that_changes_the_rows_gets_a_warning(tmp_path, text, options, rows, words):
    (tmp_path / "a.csv").write_text(text)
    assert words in warnings("convert", tmp_path / "a.csv", tmp_path / "a.npy", *options)
    assert len(np.load(tmp_path / "a.npy")) == rows


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("Title,\n,\nx,y\n5,6\n\n# 1,2\n7,8\n,\n,\n", []),
        ("0,1\n5.0,6.0\n7.0,8.0\n", []),
        ("Two words\n0,1\n5.0,6.0\n7.0,8.0\n", []),
        ("Sales\nyear,2023\n5,6\n7,8\n", ["--header"]),
        ("Sales\n0,1\n5,6\n7,8\n", ["--header"]),
        ("Sales\n5,6\n7,8\n", ["--header"]),
        ("2 2\nthe 5 6\n# a remark\nof 7 8\n", ["--header", "--skip-columns", 1]),
        ('# 5 6\n" 7 8\n', ["--skip-columns", 1]),
        ("a 5 6\n# 7 8\n", ["--skip-columns", 1]),
    ],
)
def test_a_plain_case_gets_none(tmp_path, text, options):
    (tmp_path / "a.csv").write_text(text)
    assert not warnings("convert", tmp_path / "a.csv", tmp_path / "a.npy", *options)
    assert_array_equal(np.load(tmp_path / "a.npy"), [[5, 6], [7, 8]])


@pytest.mark.parametrize("delimiter", [" ", ",", ";", "\t"])
@pytest.mark.parametrize("label", [",", ";", "salt;pepper", "salt,pepper", "salt\tpepper"])
def test_a_first_label_may_hold_another_delimiter(tmp_path, delimiter, label):
    label = f'"{label}"' if delimiter in label else label
    lines = [[label, "0.5", "6"], ["of", "7", "8"], ["the", "9", "1"]]
    (tmp_path / "a.csv").write_text("".join(delimiter.join(line) + "\n" for line in lines))
    found = read(tmp_path / "a.csv", "--skip-columns", 1, folder=tmp_path)
    assert_array_equal(found, [[0.5, 6], [7, 8], [9, 1]])


@pytest.mark.parametrize(
    ("header", "row", "words"),
    [
        ("movieId,a,b\n", "{},.5,1.5\n", "column 1 ('movieId') holds whole numbers"),
        ("", ".5\t2.5\t{}\n", "column 3 holds whole numbers"),
        ("", ".5,{}.0,1e-3\n", "column 2 holds whole numbers"),
    ],
)
def test_whole_numbers_among_fractions_may_be_labels(tmp_path, header, row, words):
    (tmp_path / "a.csv").write_text(header + "".join(map(row.format, [31, 7, 950, 12, 400])))
    convert = ["convert", tmp_path / "a.csv", tmp_path / "a.npy"]
    assert words in warnings(*convert)
    assert not warnings(*convert, "--skip-columns", 0)


def test_each_file_can_have_its_own_layout(tmp_path):
    files = {
        "data": "id,x,y\n70,0,0\n80,9,9\n",
        "queries": "0,1\n8,8\n",
        "truth": "query,first\n0,0\n1,1\n",
    }
    for name, text in files.items():
        (tmp_path / f"{name}.csv").write_text(text)
    data, queries, truth = (tmp_path / f"{name}.csv" for name in files)
    search = ["search", data, queries, "-k", 1, "--truth", truth, "--no-header-queries"]
    assert "--skip-columns-truth 1" in error(*search, "--skip-columns-data", 1)
    for labels in (["--skip-columns-data", 1], ["--skip-columns", 1, "--skip-columns-queries", 0]):
        found = summary(*search, *labels, "--skip-columns-truth", 1)
        assert (found["neighbors"], found["recall"]) == ([[0], [1]], 1)


def test_a_whole_number_that_a_double_rounds_is_not_converted(tmp_path):
    convert = ["convert", tmp_path / "a.csv", tmp_path / "a.npy", "--type", "i64"]
    (tmp_path / "a.csv").write_text(f"5,{2**60}\n")
    run(*convert)
    assert np.load(tmp_path / "a.npy").tolist() == [[5, 2**60]]
    (tmp_path / "a.csv").write_text(f"5,6\n7,{2**53 + 1}\n")
    assert f"line 2 holds {2**53 + 1}" in error(*convert)
    run(*convert, "--lossy")


@pytest.mark.parametrize(
    ("first", "last", "words"),
    [
        ("5,6", "7", "line 2001 has 1 values"),
        ("5,6", f"7,{2**53 + 1}", f"line 2001 holds {2**53 + 1}"),
        ("5,0;6", "3.000;4", "line 2001 holds '3.000'"),
    ],
)
def test_a_fault_far_down_a_file_is_found(tmp_path, first, last, words):
    (tmp_path / "a.csv").write_text(f"{first}\n" * 2000 + last)
    assert words in error("convert", tmp_path / "a.csv", tmp_path / "a.npy", "--type", "i64")
