"""Builds ask nvcc only for architectures that it knows, and for code that each GPU can run."""

import os
import re
import shutil

import pytest
from command import ROOT
from consumer import call

CUDA_12_0 = "50 75 80 86 87 89 90"
CUDA_12_8 = "50 75 80 86 87 89 90 100 101 120"
CUDA_13_0 = "75 80 86 87 88 89 90 100 110 103 120 121"


def write_program(path, script):
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


def listing(known):
    """The shell command that answers as `nvcc --list-gpu-code` does."""
    return f"printf 'sm_%s\\n' {known}"


@pytest.mark.parametrize(
    ("known", "gpus", "expected"),
    [
        (CUDA_13_0, "9.0 9.0", "90-real"),
        (CUDA_13_0, "8.6 12.0", "120-real;86-real"),
        (CUDA_13_0, "10.3", "103-real"),
        (CUDA_13_0, "7.5 8.0", "80-real"),
        (CUDA_13_0, "7.5", "90-real"),
        (CUDA_13_0, "13.0", "121-virtual"),
        (CUDA_12_8, "12.1", "120-real"),
        (CUDA_12_0, "12.0", "90-virtual"),
        (CUDA_12_0, "8.9 10.0", "89-real;90-virtual"),
    ],
)
def test_a_development_build_suits_the_gpus_and_nvcc(tmp_path, known, gpus, expected):
    programs = {
        "nvidia-smi": f"printf '%s\\n' {gpus}",
        "nvcc": listing(known),
        "cmake": f'echo "$@" >>{tmp_path}/arguments',
        "dpkg-query": "echo installed",
        "apt-cache": "",
    }
    for name, script in programs.items():
        write_program(tmp_path / name, script)
    call(ROOT / "tools/dev", "build", env=os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"})
    arguments = (tmp_path / "arguments").read_text()
    assert re.findall(r"CMAKE_CUDA_ARCHITECTURES=(\S*)", arguments) == [expected]


@pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is missing")
def test_the_release_preset_leaves_out_blackwell_if_nvcc_does_not_know_it(tmp_path):
    nvcc = tmp_path / "nvcc"
    write_program(
        nvcc, f'if [ "$1" = --list-gpu-code ]; then {listing(CUDA_12_0)}; else exec nvcc "$@"; fi'
    )
    options = [f"-DCMAKE_CUDA_COMPILER={nvcc}", "-DHALFNN_TOOLS=OFF"]
    call("cmake", "--preset", "release", "-B", tmp_path / "out", *options, cwd=ROOT)
    cache = (tmp_path / "out/CMakeCache.txt").read_text()
    assert "CMAKE_CUDA_ARCHITECTURES:STRING=80-real;86-real;90\n" in cache
