"""A program that links halfnn::datasets leaves HDF5's locks on, and may use HDF5 itself."""

import shlex
from pathlib import Path

import h5py
import numpy as np
import pytest
from consumer import call


@pytest.fixture(scope="module")
def program(prefix, tmp_path_factory):
    made = tmp_path_factory.mktemp("own_hdf5") / "a.out"
    hdf5 = shlex.split(call("pkg-config", "--cflags", "--libs", "hdf5"))
    ours = [f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib"]
    source = Path(__file__).with_name("own_hdf5.cpp")
    call("g++", "-std=c++20", source, "-o", made, *ours, "-lhalfnn_datasets", *hdf5)
    return made


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.delenv("HDF5_USE_FILE_LOCKING", raising=False)
    with h5py.File(tmp_path / "source.h5", "w") as file:
        file.create_dataset("train", data=np.ones((3, 2)), compression="gzip")
    layout = h5py.VirtualLayout((3, 2), "f8")
    layout[:] = h5py.VirtualSource("source.h5", "train", (3, 2))
    with h5py.File(tmp_path / "view.h5", "w") as file:
        file.create_virtual_dataset("train", layout)
    return tmp_path


def test_its_own_file_is_whole_after_it_exits(program, folder):
    assert call(program, "source.h5", cwd=folder) == "6\n"
    with h5py.File(folder / "own.h5") as file:
        assert file["answer"][()] == 42


def test_a_view_beside_its_source_is_read_or_refused(program, folder):
    assert call(program, "view.h5", "source.h5", cwd=folder) == "6\n6\n"
    printed = call(program, "source.h5", "view.h5", cwd=folder)
    assert printed == "6\n6\n" or "set HDF5_USE_FILE_LOCKING=FALSE" in printed
