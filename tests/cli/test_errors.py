"""Bad input gets one line that names the cause, and harms no earlier output."""

import shutil

import pytest
from command import error, run, save


def test_missing_and_foreign_files(sample, tmp_path):
    absent, text, out = tmp_path / "absent.h5", tmp_path / "text.h5", tmp_path / "out.hnn"
    text.write_text("1,2,3\n")
    for arguments in (
        ["build", absent, "-o", out],
        ["search", absent, sample.data],
        ["search", sample.index, absent],
        ["search", sample.index, sample.data, "--truth", absent],
        ["info", absent],
        ["bench", absent],
    ):
        assert error(*arguments) == f"error: cannot read {absent}: No such file or directory"
    assert "not an HDF5 file" in error("build", text, "-o", out)
    out.write_text("something else")
    assert "not a halfnn index" in error("search", out, sample.data)
    out.unlink()
    assert "is an index" in error("search", sample.data, sample.index)
    assert "it is a folder" in error("build", tmp_path, "-o", out)
    assert "No such file" in error("build", sample.data, "-o", absent / "out.hnn")
    text.write_bytes(sample.data.read_bytes()[:50_000])
    assert "truncated" in error("build", text, "-o", out)
    assert not out.exists()


def test_a_wrong_width_names_both_files(sample, tmp_path):
    narrow = save(tmp_path / "narrow.h5", test=sample.queries[:, :20])
    assert error("search", sample.index, narrow) == (
        f"error: {narrow}:/test has 20 columns, but {sample.index} holds 24-dimensional vectors"
    )
    assert "20 columns" in error("build", sample.data, "-o", tmp_path / "a", "--tune-with", narrow)
    wide = save(tmp_path / "wide.h5", train=sample.rows.reshape(1, -1))
    assert "1 to 16,384 values" in error("build", wide, "-o", tmp_path / "a")


def test_a_value_that_the_storage_cannot_hold(tmp_path):
    data = save(tmp_path / "a.h5", train=[[1.0], [200], [-200], [0.4]])
    line = error("build", data, "-o", tmp_path / "a.hnn", "--storage", "i8")
    assert "a.h5:/train: row 1 holds 200" in line
    assert "--quantize" in line


def test_truth_that_does_not_fit(sample, tmp_path):
    arguments = ["search", sample.index, sample.data, "--truth"]
    assert "too few to measure recall at k = 21" in error(*arguments, sample.data, "-k", 21)
    assert "of 5 queries" in error(*arguments, save(tmp_path / "a.h5", neighbors=sample.ids[:5]))
    other = save(tmp_path / "a.h5", "angular", ids=sample.ids)
    assert "holds neighbours by cosine distance" in run(*arguments, other).stderr


def test_a_corrupt_index_leaves_earlier_results(sample, device, tmp_path):
    good = sample.index.read_bytes()
    index, results = tmp_path / "a.hnn", tmp_path / "results.h5"
    results.write_text("earlier")
    for damaged, words in ((good[:-9], "truncated"), (good[:-9] + bytes(9), "checksum")):
        index.write_bytes(damaged)
        assert words in error("search", index, sample.data, "-o", results, *device)
        assert words in error("info", index)
    assert results.read_text() == "earlier"


@pytest.mark.parametrize(
    ("name", "limit"),
    [("a.h5", 0), ("a.h5", 1000), ("a.h5", 10_000), ("a.h5", 37_000), ("a.npy", 9), ("a.csv", 999)],
)
def test_a_full_disk_leaves_earlier_output(sample, tmp_path, name, limit):
    earlier = tmp_path / name
    earlier.write_text("earlier")
    for arguments in (
        ["build", sample.data],
        ["search", sample.index, sample.data],
        ["convert", sample.data],
    ):
        output = [earlier] if arguments[0] == "convert" else ["-o", earlier]
        line = error(*arguments, *output, "--device", "cpu", file_limit=limit)
        assert line == f"error: cannot write {earlier}: File too large"
        assert (earlier.read_text(), list(tmp_path.iterdir())) == ("earlier", [earlier])


def test_a_full_stdout_is_a_failure(sample):
    with open("/dev/full", "w") as full:
        assert "No space left" in error("search", sample.index, sample.data, stdout=full)


def test_an_input_is_never_overwritten(sample, tmp_path):
    data = shutil.copy(sample.data, tmp_path / "a.h5")
    assert "also an input" in error("build", f"{data}:/train", "-o", data)
    assert "also an input" in error("search", sample.index, data, "-o", tmp_path / "." / "a.h5")
    assert data.read_bytes() == sample.data.read_bytes()


def test_options_that_cannot_be_met(sample, tmp_path):
    arguments = ["search", sample.index, sample.data]
    assert "cannot use cuda:99" in error(*arguments, "--device", "cuda:99")
    assert "built for euclidean" in error(*arguments, "--metric", "sqeuclidean")
    assert "--format" in error(*arguments, "-o", tmp_path / "results.xlsx")
    assert "cannot hold ids" in error(*arguments, "-o", tmp_path / "results.fvecs")


@pytest.mark.parametrize(
    "options",
    [
        ["-k", "0"],
        ["-k", "100001"],
        ["-k", "ten"],
        ["--recall", "95"],
        ["--recall", "nan"],
        ["--recall", "0.9", "--probes", "3"],
        ["--metric", "manhattan"],
        ["--device", "gpu"],
        ["--output", ""],
        ["--nprobe", "3"],
        ["--radius", "nan"],
        ["--radius", "1,5"],
        ["--radius", "5", "--truth", "a.h5"],
        ["--max-results", "5"],
        ["--rerank", "-1"],
        ["--rerank", "20", "--radius", "5"],
        ["--originals", "gpu"],
        ["--gpu-memory", "0"],
        ["--gpu-memory", "G"],
        ["--host-memory", "1.5G"],
        ["--host-memory", "8X"],
        ["--host-memory", "8E"],
        ["--temp-dir", "absent"],
    ],
    ids=" ".join,
)
def test_wrong_usage_exits_with_2(sample, options):
    line = error("search", sample.index, sample.data, *options, code=2)
    assert options[0] in line
    assert "halfnn search --help" in line


def test_no_command_shows_the_help():
    assert "Subcommands" in run(code=2).stderr
