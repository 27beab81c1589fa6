"""Files of ids, as people and programs save them."""

import h5py
import numpy as np
import pytest
from command import error, run, save, summary, texmex

SMALL = [7, 0, 1200, 123457]
LARGE = [2**53 + 1, 0, 2**63 - 1, 123456789012345678]


@pytest.fixture(scope="module")
def four(tmp_path_factory):
    """Rows that are each their own nearest."""
    return save(tmp_path_factory.mktemp("four") / "four.h5", rows=np.eye(4, dtype="u1"))


def ids_in(file, four):
    index = four.with_suffix(".hnn")
    run("build", four, "-o", index, "--ids", file, "--device", "cpu")
    return [id for (id,) in summary("search", index, four, "-k", 1, "--device", "cpu")["neighbors"]]


def refusal(file, sample):
    return error("search", sample.index, sample.data, "--allow", file, "--device", "cpu")


@pytest.mark.parametrize(
    "layout",
    [
        "{}\n{}\n{}\n{}",
        "\ufeff{}\r\n{}\r\n{}\r\n{}\r\n",
        "{}\r{}\r{}\r{}\r",
        "\n {} \n\n\t{}\n# the rest\n00{}\n+{}\n\n",
        '\ufeff"Photo ID"\r\n"{}"\r\n"{}"\r\n"{}"\r\n"{}"\r\n',
        "Deleted photos;;\n;;\nid;;\n{};;\n{};;\n{};;\n{};;\n",
        ',id\n0,{}\n1,{}\n2,{}\n3,"{}"\n',
        'name,ID,note\n"a, b",{},5\nc,{}\n,{},\n7,{},x\n',
        'id,note\n{},"a\n2"\n{}\n{}\n{}\n',
        ",0\n0,{}\n1,{}\n2,{}\n3,{}\n",
        '"","x"\n"1",{}\n"2",{}\n"3",{}\n"4",{}\n',
        '\'{}\n="{}"\n"=""{}"""\n\'{}\'\n',
    ],
)
def test_text_gives_every_id_exactly(four, tmp_path, layout):
    (tmp_path / "ids.txt").write_bytes(layout.format(*LARGE).encode())
    assert ids_in(tmp_path / "ids.txt", four) == LARGE


@pytest.mark.parametrize("form", ["%.18e", "%.1f", '"%.2f"'])
def test_whole_floats_with_all_their_digits_are_ids(four, tmp_path, form):
    np.savetxt(tmp_path / "ids", SMALL, form, header="id")
    assert ids_in(tmp_path / "ids", four) == SMALL


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("1.5", "a whole number"),
        ("-3", "a whole number"),
        ("−3", "a whole number"),  # noqa: RUF001
        ("12x", "a whole number"),
        ("#N/A", "a whole number"),
        ("NaN", "a whole number"),
        ("1.5e-3", "a whole number"),
        (str(2**63), "from 0 to 2^63 - 1"),
        ("1.23457E+17", "may have been rounded"),
        ("1e5", "may have been rounded"),
        ("1.234567890123456800e+17", "may have been rounded"),
        (f"{2**53}.0", "may have been rounded"),
        ("12.000", "a fraction or thousands"),
        ("1,234", "one id"),
        ("1 2 3", "one id"),
    ],
)
def test_a_bad_id_names_its_line(sample, tmp_path, text, words):
    file = tmp_path / "ids.csv"
    for before, number in (("", 1), ("id\r\n\r\n5\r\n", 4)):
        file.write_bytes(f"{before}{text}\n6\n".encode())
        line = refusal(file, sample)
        assert line.startswith(f"error: {file}: line {number} holds '{text}'")
        assert words in line


def test_names_are_not_taken_for_headings(sample, tmp_path):
    file = tmp_path / "ids.txt"
    for names in ("doc-1\n", "cat\ndog\n"):
        file.write_text(names)
        assert f"line 1 holds '{names.split()[0]}'" in refusal(file, sample)
    file.write_text("5\nid\n6\n")
    assert "line 2 holds 'id'" in refusal(file, sample)
    file.write_text("O17\n5\n")
    warned = run("search", sample.index, sample.data, "--allow", file, "--quiet").stderr
    assert warned == f"warning: {file}: line 1 holds 'O17', which was skipped as a heading\n"
    for table in ("id,note\n1,200,x\n", "name,id\n5\n", 'id,note\n1,"a\n2\n', ",0\n,5\n"):
        file.write_text(table)
        assert "line 2 holds" in refusal(file, sample)
    file.write_text("5\n", "utf-16")
    assert "UTF-16" in refusal(file, sample)


@pytest.mark.parametrize("shape", [(4,), (4, 1), (1, 4)])
@pytest.mark.parametrize(("dtype", "ids"), [("<i8", LARGE), (">u8", LARGE), ("f8", SMALL)])
def test_arrays_of_ids(four, tmp_path, shape, dtype, ids):
    array = np.array(ids, dtype).reshape(shape)
    np.save(tmp_path / "a.npy", array)
    assert ids_in(tmp_path / "a.npy", four) == ids
    assert ids_in(save(tmp_path / "a.h5", keys=array), four) == ids


def test_ids_beside_other_datasets(four, sample, tmp_path):
    file = save(tmp_path / "a.h5", train=np.eye(4), labels=[1, 2, 3, 4])
    assert f"{file}:/labels" in refusal(file, sample)
    with h5py.File(file, "a") as both:
        both["ids"] = LARGE
        both.create_dataset("old/ids", data=SMALL, compression="gzip", chunks=(3,))
    assert ids_in(file, four) == LARGE
    assert ids_in(f"{file}:/old/ids", four) == SMALL
    (tmp_path / "a.ivecs").write_bytes(texmex(np.array([SMALL], "i4")))
    assert ids_in(tmp_path / "a.ivecs", four) == SMALL


@pytest.mark.parametrize(
    ("array", "words"),
    [
        (np.array([4, -1]), "row 1 holds -1, but an id is a whole number"),
        (np.array([[4], [2**63]], "u8"), f"row 1 holds {2**63}, but"),
        (np.array([4, 0.5]), "row 1 holds 0.5, but"),
        (np.array([4, np.nan]), "row 1 holds nan, but"),
        (np.array([4, 2**53 + 1], "f8"), "f64 may have rounded"),
        (np.array([4, 2**24 + 1], "f4"), "f32 may have rounded"),
        (np.array([True, False]), "flatnonzero"),
        (np.zeros((3, 2), "i8"), "is 3 x 2; ids need"),
    ],
)
def test_arrays_that_are_not_ids(sample, tmp_path, array, words):
    np.save(tmp_path / "a.npy", array)
    line = refusal(tmp_path / "a.npy", sample)
    assert line.startswith(f"error: {tmp_path}/a.npy")
    assert words in line


def test_an_empty_file_is_an_empty_set(sample, tmp_path):
    files = [tmp_path / "a.npy", save(tmp_path / "a.h5", ids=np.zeros(0, "i8"))]
    np.save(files[0], [])
    for i, text in enumerate(["", "\ufeff", "\r\n", "id\n"]):
        files.append(tmp_path / f"{i}.txt")
        files[-1].write_bytes(text.encode())
    for file in files:
        done = run("search", sample.index, sample.data, "--allow", file, "--radius", 1e6)
        assert done.stdout == "query\trank\tid\tdistance\n"
        assert f"warning: {file}" in done.stderr


def test_rows_need_one_id_each(four, sample, tmp_path):
    file = tmp_path / "ids.txt"
    arguments = ["build", four, "-o", tmp_path / "a.hnn", "--ids", file]
    assert "No such file" in error(*arguments)
    file.write_text("1\n2\n3\n")
    assert error(*arguments) == f"error: {file} holds 3 ids, but {four}:/rows has 4 rows"
    file.write_text("0\n1\n2\n3\n4\n")
    assert "pandas" in error(*arguments)
    file.write_text("id\n1\n2\n\n3\n2\n")
    assert f"{file}: line 3 and line 6 both hold 2" in error(*arguments)
    file.write_text("1\n2\n3\n4\n")
    assert "also an input" in error("build", four, "-o", file, "--ids", file)
    assert "is an index" in refusal(sample.index, sample)
    assert list(tmp_path.iterdir()) == [file]


def test_large_ids_in_results_and_truth(four, tmp_path):
    np.save(tmp_path / "ids.npy", LARGE)
    run("build", four, "-o", tmp_path / "a.hnn", "--ids", tmp_path / "ids.npy")
    arguments = ["search", tmp_path / "a.hnn", four, "-k", 1]
    assert f"cannot hold the id {LARGE[0]}" in error(*arguments, "-o", tmp_path / "a.ivecs")
    run(*arguments, "-o", tmp_path / "a.h5")
    assert summary(*arguments, "--truth", tmp_path / "a.h5")["recall"] == 1
    run(*arguments, "-o", tmp_path / "a.csv")
    assert np.loadtxt(tmp_path / "a.csv", "i8", delimiter=",", skiprows=1)[:, 2].tolist() == LARGE
    assert "HDF5 or npy" in error(*arguments, "--truth", tmp_path / "a.csv")
