"""The installed library serves a program that has only g++."""

import shutil
import subprocess

import numpy as np
import pytest
from command import ROOT, load

EXPECTED = """id 258 at 0.25
id 259 at 0.75
error: each query has 1 values, but the index holds 2-dimensional vectors
"""


def call(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Moved after installing, so that no path to the checkout or the first place can work."""
    folder = tmp_path_factory.mktemp("install")
    call("cmake", "--install", ROOT / "build", "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture
def source(tmp_path):
    return shutil.copytree(ROOT / "tools/examples/first_search", tmp_path / "source")


def test_find_package(prefix, source):
    call("cmake", "-B", "out", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=source)
    call("cmake", "--build", "out", cwd=source)
    assert call(source / "out/first_search", cwd=source) == EXPECTED


def test_plain_compiler(prefix, source):
    flags = ["-std=c++20", "-Wall", "-Wextra", "-Werror", f"-I{prefix}/include"]
    libraries = [f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lhalfnn"]
    call("g++", *flags, "main.cpp", *libraries, cwd=source)
    assert call(source / "a.out", cwd=source) == EXPECTED


def test_the_datasets_library(prefix, tmp_path):
    source = shutil.copytree(ROOT / "tools/examples/search_files", tmp_path / "source")
    call("cmake", "-B", "out", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=source)
    call("cmake", "--build", "out", cwd=source)
    (source / "rows.csv").write_text("x,y\n0,0\n3,4\n9,9\n")
    np.save(source / "queries.npy", np.array([3, 3.5]))
    call(source / "out/search_files", "rows.csv", "queries.npy", "results.h5", cwd=source)
    ids, distances = load(source / "results.h5")
    assert (ids[0, :4].tolist(), distances[0, 0]) == ([1, 0, 2, -1], 0.5)


def test_the_library_needs_no_cuda_or_hdf5_and_exports_only_its_own_names(prefix):
    library = prefix / "lib/libhalfnn.so"
    needed = call("ldd", library)
    assert "cuda" not in needed
    assert "hdf5" not in needed
    exported = call("nm", "--dynamic", "--defined-only", "--demangle", library).splitlines()
    assert exported
    assert [name for name in exported if " halfnn::" not in name or "kernels" in name] == []


def test_the_installed_command_finds_its_library(prefix):
    assert str(prefix) in call("ldd", prefix / "bin/halfnn")
    assert call(prefix / "bin/halfnn", "--version").startswith("halfnn 0.")
