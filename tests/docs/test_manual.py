"""Runs the manual's C++ examples, and the commands of the README and of Getting started."""

import functools
import re
import shlex
import shutil
import subprocess
from pathlib import Path
from string import Template
from typing import NamedTuple

import numpy as np
import pytest
from command import PROGRAM, ROOT, load, nearest, run, save

BUILD = Path(PROGRAM).resolve().parents[1]
INCLUDE = re.compile(r"^#include.*", re.MULTILINE)


class Block(NamedTuple):
    page: str
    line: int
    code: str

    @property
    def needs_gpu(self):
        return "cuda" in self.code

    def __str__(self):
        return f"{self.page}:{self.line}"


def blocks(language, pages):
    fence = re.compile(rf"^ *```{language}\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
    for page in pages:
        text = page.read_text()
        for found in fence.finditer(text):
            line = text.count("\n", 0, found.start(1)) + 1
            yield Block(str(page.relative_to(ROOT)), line, found[1])


EXAMPLES = list(blocks("cpp", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]))


def call(*command, cwd):
    done = subprocess.run(command, capture_output=True, text=True, cwd=cwd, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr


def source_of(needs_gpu):
    """One program for all such examples. The compiler's errors name the page and its line."""
    includes = ["#include <cuda_runtime_api.h>"] if needs_gpu else []
    cases = []
    for number, block in enumerate(EXAMPLES):
        if block.needs_gpu == needs_gpu:
            includes += INCLUDE.findall(block.code)
            code = INCLUDE.sub("", block.code)
            cases.append(f'case {number}: {{\n#line {block.line} "{block.page}"\n{code}}} break;')
    return Template(Path(__file__).with_name("examples.cpp.in").read_text()).substitute(
        includes="\n".join(includes), cases="\n".join(cases), device="cuda" if needs_gpu else "auto"
    )


def cuda_flags():
    nvcc = shutil.which("nvcc") or shutil.which("/usr/local/cuda/bin/nvcc")
    if not nvcc:
        pytest.skip("the CUDA Toolkit is missing")
    toolkit = Path(nvcc).resolve().parents[1]
    folders = [f"-L{toolkit}/lib64", f"-L{toolkit}/lib"]
    return [f"-isystem{toolkit}/include", *folders, "-lcudart_static", "-ldl", "-lrt"]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    @functools.cache
    def compiled(needs_gpu):
        folder = tmp_path_factory.mktemp("examples")
        (folder / "examples.cpp").write_text(source_of(needs_gpu))
        flags = ["-std=c++20", "-pthread", "-Wall", "-Wextra", "-Werror", "-Wno-unused"]
        flags += [f"-I{ROOT}/engine/include", f"-I{ROOT}/datasets/include"]
        flags += [f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-lhalfnn", "-lhalfnn_datasets"]
        call("g++", "examples.cpp", *flags, *(cuda_flags() if needs_gpu else []), cwd=folder)
        return folder / "a.out"

    return compiled


@pytest.fixture
def photos(tmp_path):
    values = np.random.default_rng(1).integers(0, 256, (4200, 128), dtype=np.uint8)
    rows, queries, more = np.split(values, [4000, 4100])
    ids, squared = nearest(rows, queries, 100)
    truth = {"neighbors": ids, "distances": np.sqrt(squared)}
    return save(tmp_path / "photos.h5", "euclidean", train=rows, test=queries, more=more, **truth)


def test_every_cpp_block_is_found():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    fences = [re.findall(r"``` ?(?:cpp|c\+\+)", page.read_text()) for page in pages]
    assert 0 < len(EXAMPLES) == sum(map(len, fences))


@pytest.mark.parametrize("block", EXAMPLES, ids=str)
def test_cpp_example(block, program, photos):
    compiled = program(block.needs_gpu)
    if block.needs_gpu:
        search = [PROGRAM, "search", photos, photos, "--device", "cuda"]
        trial = subprocess.run(search, capture_output=True, text=True)
        if "cannot use cuda" in trial.stderr:
            pytest.skip(f"compiled only; {trial.stderr.strip()}")
    call(compiled, str(EXAMPLES.index(block)), cwd=photos.parent)


def test_the_commands_of_the_readme(photos):
    script = "".join(block.code for block in blocks("sh", [ROOT / "README.md"]))
    commands = re.findall(r"^build/bin/halfnn .*", script.replace("\\\n", ""), re.MULTILINE)
    (photos.parent / "build").symlink_to(BUILD)
    for command in commands:
        call("bash", "-o", "pipefail", "-c", command, cwd=photos.parent)
    found, _ = load(photos.parent / "results.h5")
    assert np.array_equal(found, load(photos)[0][:, : found.shape[1]])


def test_getting_started(photos, monkeypatch):
    """A small file replaces the one from `halfnn demo`, which is slow and has its own test."""
    page = [ROOT / "docs/getting-started.md"]
    script = "".join(block.code for block in blocks("sh", page))
    demo, *commands = re.findall(r"^halfnn .*", script, re.MULTILINE)
    assert demo == "halfnn demo --keep ."
    data = photos.rename(photos.with_name("demo.h5"))
    monkeypatch.chdir(data.parent)
    for command in commands:
        run(*shlex.split(command)[1:])
    (reading,) = blocks("python", page)
    names = {}
    exec(reading.code, names)

    # So few rows get an exact index.
    true_ids, true_distances = (matrix[:, :10] for matrix in load(data))
    assert np.array_equal(names["ids"], true_ids)
    np.testing.assert_allclose(names["distances"], true_distances, rtol=2e-7)
    assert np.array_equal(load("truth.h5")[0], true_ids)
