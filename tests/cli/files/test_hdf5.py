"""Files as h5py writes them give the results of a plain one."""

import subprocess
import sys

import h5py
import numpy as np
import pytest
from command import error, load, nearest, read, run, save, summary


@pytest.mark.parametrize(
    "options",
    [
        {"dtype": "f4"},
        {"dtype": ">f8"},
        {"dtype": "f2"},
        {"dtype": "i8"},
        {"dtype": "f4", "compression": "gzip", "shuffle": True},
        {"dtype": "u1", "chunks": (999, 2), "fletcher32": True},
    ],
    ids=str,
)
def test_whole_numbers_in_any_type_give_the_same_index(sample, tmp_path, options):
    with h5py.File(tmp_path / "a.h5", "w", userblock_size=512) as file:
        file.create_dataset("train", data=sample.rows, **options)
    run("build", tmp_path / "a.h5", "-o", tmp_path / "a.hnn", "--lists", 32)
    assert (tmp_path / "a.hnn").read_bytes() == sample.index.read_bytes()


def test_queries_are_neither_rounded_nor_clamped(sample, device, tmp_path):
    queries = sample.queries[:9].astype(np.float32)
    queries[4:] += [[0.5], [-200], [300], [0], [0.25]]
    file = save(tmp_path / "queries.h5", test=queries)
    run("search", sample.index, file, "--recall", 1, "-o", tmp_path / "out.h5", *device)
    expected = np.sqrt(nearest(sample.rows, queries, 10)[1])
    np.testing.assert_allclose(load(tmp_path / "out.h5")[1], expected, rtol=1e-6)


def test_a_bad_value_in_a_later_block_names_its_row(tmp_path):
    rows = np.ones((5000, 1000), np.float32)
    rows[4321, 7] = np.nan
    line = error("build", save(tmp_path / "a.h5", train=rows), "-o", tmp_path / "a.hnn")
    assert "a.h5:/train: row 4321 holds nan in column 7" in line


def test_a_dataset_is_picked_or_the_choices_are_listed(sample, tmp_path):
    file = tmp_path / "with spaces, {} and é.h5"
    save(file, **{"a/rows": sample.rows, "a/queries": sample.queries, "labels": np.arange(9)})
    line = error("search", file, sample.data)
    assert f"{file}:/a/queries (300 x 24 u8), {file}:/a/rows (4000 x 24 u8)" in line
    assert "no matrix at /rows" in error("search", f"{file}:/rows", sample.data)
    assert "one-dimensional" in error("search", f"{file}:/labels", sample.data)
    found = summary("search", f"{file}:/a/rows", f"{file}:/a/queries")
    assert found["neighbors"] == sample.ids[:, :10].tolist()


@pytest.mark.parametrize("attribute", ["sqeuclidean", np.bytes_("sqeuclidean"), ["sqeuclidean"]])
def test_the_metric_comes_from_the_file_unless_given(sample, tmp_path, attribute):
    file = save(tmp_path / "a.h5", attribute, train=sample.rows)
    arguments = ["build", file, "-o", tmp_path / "a.hnn"]
    assert summary(*arguments)["metric"] == "sqeuclidean"
    assert summary(*arguments, "--metric", "euclidean")["metric"] == "euclidean"


def test_text_from_a_file_stays_text(sample, tmp_path):
    file = save(tmp_path / "a.h5", "ham\nming\x1b[2J{}", **{"x\x1b[2J": sample.rows})
    assert "'ham?ming?[2j{}' is not supported" in error("search", file, sample.data)
    assert "\x1b" not in run("info", file).stdout


@pytest.mark.parametrize("dtype", ["u1", "i1", ">i2", "<u4", ">i8", "<f2", ">f2", ">f4", "<f8"])
@pytest.mark.parametrize(
    "layout",
    [
        {},
        {"chunks": (7, 3)},
        {"compression": "gzip", "chunks": (50, 2)},
        {"compression": "gzip", "shuffle": True, "chunks": (33, 5)},
        {"compression": "szip"},
        {"compression": "lzf", "shuffle": True},
    ],
    ids=lambda layout: "-".join(map(str, layout.values())),
)
def test_every_type_and_layout(tmp_path, dtype, layout):
    values = (np.random.default_rng(1).normal(size=(120, 11)) * 9 + 60).astype(dtype)
    with h5py.File(tmp_path / "a.h5", "w", userblock_size=1024) as file:
        file.create_dataset("deep/down/vectors", data=values, **layout)
    found = read(tmp_path / "a.h5", folder=tmp_path)
    assert found.dtype == values.dtype.newbyteorder("=")
    np.testing.assert_array_equal(found, values)
    np.testing.assert_array_equal(read(tmp_path / "a.h5", "--transpose", folder=tmp_path), values.T)


def test_automatic_chunks_that_blocks_cut_through(sample, tmp_path):
    queries = np.tile(sample.queries, (100, 1))
    with h5py.File(tmp_path / "a.h5", "w") as file:
        assert file.create_dataset("test", data=queries, compression="gzip").chunks[1] < 24
    found = summary("search", sample.index, tmp_path / "a.h5", "-k", 1, "--recall", 1)
    assert found["neighbors"] == np.tile(sample.ids[:, :1], (100, 1)).tolist()


@pytest.mark.parametrize("library", [None, "blosc"])
def test_a_pandas_frame(sample, tmp_path, library):
    pandas = pytest.importorskip("pandas")
    pytest.importorskip("tables")
    options = {"complib": library, "complevel": 5} if library else {}
    pandas.DataFrame(sample.rows).to_hdf(tmp_path / "a.h5", key="frame", **options)
    np.testing.assert_array_equal(read(tmp_path / "a.h5", folder=tmp_path), sample.rows)


def test_a_missing_filter_is_named_with_its_package(sample, tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("train", data=sample.rows, compression="lzf")
    line = error("search", tmp_path / "a.h5", sample.data, env={"HDF5_PLUGIN_PRELOAD": "::"})
    assert "filter lzf" in line
    assert "hdf5-plugin-lzf" in line


def test_matlab_files_name_transpose(sample, tmp_path):
    path = tmp_path / "a.mat"
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, values in (("X", sample.rows), ("Q", sample.queries), ("T", sample.ids + 1)):
            file[name] = values.T.astype("f8")
            file[name].attrs["MATLAB_class"] = np.bytes_("double")
    rows, queries = f"{path}:/X", f"{path}:/Q"
    assert "--transpose" in run("build", rows, "-o", tmp_path / "a.hnn", "--quiet").stderr
    for files in ([sample.index, queries], [rows, sample.data], [rows, queries]):
        assert "--transpose" in run("search", *files, code=1).stderr.splitlines()[-1]
    for arguments in (
        [rows, queries, "--transpose"],
        [sample.data, queries, "--transpose-queries"],
        [rows, sample.data, "--transpose-data"],
    ):
        found = summary("search", *arguments, "--truth", f"{path}:/T")
        assert (found["neighbors"], found["recall"]) == (sample.ids[:, :10].tolist(), 1)


@pytest.mark.parametrize(
    ("attribute", "metric"), [("normalized", "cosine"), ("ip", "ip"), ("Angular", "cosine")]
)
def test_other_words_for_a_metric(sample, tmp_path, attribute, metric):
    data = save(tmp_path / "a.h5", attribute, train=sample.rows[:9], test=sample.queries[:1])
    assert summary("search", data, data)["metric"] == metric


@pytest.mark.parametrize(
    "opening",
    ["f = h5py.File(p, 'r+')", "f = h5py.File(p, 'r+', libver='latest'); f.swmr_mode = True"],
)
def test_a_file_that_another_program_holds_open(sample, tmp_path, opening):
    path = tmp_path / "a.h5"
    with h5py.File(path, "w", libver="latest" if "swmr" in opening else "earliest") as file:
        file["train"] = sample.rows
    script = f"import h5py, sys; p = sys.argv[1]; {opening}; print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, path], **pipes) as holder:
        holder.stdout.readline()
        np.testing.assert_array_equal(read(path, folder=tmp_path), sample.rows)
        holder.communicate(b"\n")


def test_reading_changes_nothing_in_a_read_only_folder(sample, tmp_path):
    folder = tmp_path / "kept"
    folder.mkdir()
    path = save(folder / "a.h5", train=sample.rows)
    path.chmod(0o444)
    folder.chmod(0o555)
    before = (folder.stat().st_mtime_ns, path.stat().st_mtime_ns)
    np.testing.assert_array_equal(read(path, folder=tmp_path), sample.rows)
    assert (folder.stat().st_mtime_ns, path.stat().st_mtime_ns) == before
    folder.chmod(0o755)


def test_links_and_virtual_datasets(sample, tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["linked"] = h5py.ExternalLink(str(sample.data), "/train")
        file["broken"] = h5py.ExternalLink("absent.h5", "/train")
        layout = h5py.VirtualLayout(sample.rows.shape, "u1")
        layout[:] = h5py.VirtualSource(str(sample.data), "train", sample.rows.shape)
        file.create_virtual_dataset("virtual", layout)
    for name in ("linked", "virtual"):
        np.testing.assert_array_equal(
            read(f"{tmp_path}/a.h5:/{name}", folder=tmp_path), sample.rows
        )
    assert "cannot be opened" in error("info", f"{tmp_path}/a.h5:/broken")


def test_what_was_never_written_does_not_pass_for_zeros(sample, tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("train", (10**9, 24), "u1")
        file.create_dataset("part", (300, 24), "u1", chunks=(100, 24), compression="gzip")[:100] = 7
        file["images"] = np.ones((5, 28, 28))
    assert "none was ever written" in error("search", tmp_path / "a.h5", sample.data)
    assert "shape (5, 28, 28)" in error("search", f"{tmp_path}/a.h5:/images", sample.data)
    done = run("convert", f"{tmp_path}/a.h5:/part", tmp_path / "a.npy")
    assert "only 1 of its 3 chunks" in done.stderr
    assert np.load(tmp_path / "a.npy").sum() == 7 * 2400


def test_a_damaged_chunk_is_an_error(sample, tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        dataset = file.create_dataset("train", data=sample.rows, compression="gzip")
        place = dataset.id.get_chunk_info(1).byte_offset + 50
    with open(tmp_path / "a.h5", "r+b") as file:
        file.seek(place)
        file.write(bytes(20))
    assert "cannot read" in error("search", tmp_path / "a.h5", sample.data)


@pytest.mark.parametrize("absolute", [False, True])
def test_a_virtual_dataset_needs_its_sources(tmp_path, absolute):
    part, view = tmp_path / "part.h5", tmp_path / "view.h5"
    layout = h5py.VirtualLayout((4, 2), "u1")
    name = str(tmp_path / "moved" / "part.h5") if absolute else "part.h5"
    layout[:3] = h5py.VirtualSource(name, "train", (3, 2))
    with h5py.File(view, "w") as file:
        file.create_virtual_dataset("train", layout)
    convert = ["convert", view, tmp_path / "a.npy"]
    assert f"{name}, which is missing" in error(*convert)
    save(part, other=np.ones((3, 2)))
    assert f"the dataset train, which {part} lacks" in error(*convert)

    save(part, train=np.full((3, 2), 7))
    assert "only 6 of its 8 values" in run(*convert).stderr
    assert np.load(tmp_path / "a.npy").sum() == 42
    (tmp_path / "elsewhere").mkdir()
    part.rename(tmp_path / "elsewhere" / "part.h5")
    run(*convert, env={"HDF5_VDS_PREFIX": str(tmp_path / "elsewhere")})
    assert np.load(tmp_path / "a.npy").sum() == 42


def test_a_pandas_table_is_not_taken_for_its_index(sample, tmp_path):
    pytest.importorskip("tables")
    pandas = pytest.importorskip("pandas")
    pandas.DataFrame(sample.rows).to_hdf(tmp_path / "a.h5", key="rows", format="table")
    assert "format='fixed'" in error("convert", tmp_path / "a.h5", tmp_path / "a.npy")
