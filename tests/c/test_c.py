"""C programs, built with plain gcc against the installed package, outside the checkout."""

import ctypes
import functools
import os
import re
import runpy
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from command import ROOT
from consumer import build_example, call

HERE = Path(__file__).parent
PROGRAMS = sorted(path.stem for path in HERE.glob("*.c"))
SKIPPED = 77


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = shutil.copytree(HERE, tmp_path_factory.mktemp("c") / "consumer")
    call("cmake", "--install", ROOT / "build", "--prefix", folder / "prefix")
    return folder


@pytest.fixture(scope="module")
def compiled(folder):
    def pkg_config(*arguments):
        env = os.environ | {"PKG_CONFIG_PATH": str(folder / "prefix/lib/pkgconfig")}
        return shlex.split(call("pkg-config", *arguments, "halfnn", env=env))

    flags = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-pthread"]
    flags += [*pkg_config("--cflags", "--libs"), f"-Wl,-rpath,{folder}/prefix/lib"]
    flags += ['-DPACKAGE_VERSION="{}"'.format(*pkg_config("--modversion"))]

    @functools.cache
    def program(name):
        call("gcc", f"{name}.c", "-o", name, *flags, cwd=folder)
        return folder / name

    return program


@pytest.fixture
def header(folder):
    return (folder / "prefix/include/halfnn/halfnn.h").read_text()


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("name", PROGRAMS)
def test_program(compiled, name, device, tmp_path):
    done = subprocess.run(
        [compiled(name), device], capture_output=True, text=True, cwd=tmp_path, timeout=600
    )
    if done.returncode == SKIPPED:
        pytest.skip(done.stderr)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr


def test_the_programs_call_every_function(compiled, header):
    needed = call("nm", "--undefined-only", *map(compiled, PROGRAMS))
    assert set(re.findall(r"halfnn_\w+", needed)) == set(re.findall(r"(halfnn_\w+)\(", header))


def test_options_have_no_padding(folder):
    """A later field in what had been padding would read an older caller's junk."""
    header = folder / "prefix/include/halfnn/halfnn.h"
    (folder / "padding.c").write_text(f'#include "{header}"\n')
    command = ["gcc", "-fsyntax-only", "-Wpadded", "-fno-diagnostics-show-caret", "padding.c"]
    warnings = subprocess.run(command, capture_output=True, text=True, cwd=folder).stderr
    lines = header.read_text().splitlines(keepends=True)
    padded = {
        re.search(r"\} (\w+);", "".join(lines[int(line) - 1 :]))[1]
        for line in re.findall(r"halfnn\.h:(\d+):\d+: warning", warnings)
    }
    assert padded == {"halfnn_view", "halfnn_row_source", "halfnn_info"}


def test_python_lays_the_structs_out_as_c_does(folder, compiled):
    lines = ['#include "check.h"', "int main(void) {"]
    for name, struct in runpy.run_path(ROOT / "engine/python/halfnn/_abi.py").items():
        if not hasattr(struct, "_fields_") or name == "Options":
            continue
        c_name = "halfnn" + re.sub("([A-Z])", r"_\1", name).lower()
        for field, kind in struct._fields_:
            lines += [
                f"CHECK(offsetof({c_name}, {field}) == {getattr(struct, field).offset});",
                f"CHECK(sizeof((({c_name}*)0)->{field}) == {ctypes.sizeof(kind)});",
            ]
    assert len(lines) > 100
    (folder / "layout.c").write_text("\n".join([*lines, "}\n"]))
    call(compiled("layout"))


def test_the_example_with_find_package(folder, tmp_path):
    program = build_example("c_search", folder / "prefix", tmp_path)
    assert call(program, cwd=tmp_path).splitlines() == [
        "id 66 at 0.25",
        "id 67 at 0.75",
        "id 4096 at 0",
        "id 67 at 0.75",
    ]


def test_the_manual(folder, compiled, tmp_path):
    """Each program in docs/c.md is followed by what it prints."""
    page = (ROOT / "docs/c.md").read_text()
    examples = re.findall(r"```c\n(.*?)```.*?```text\n(.*?)```", page, re.DOTALL)
    assert 0 < len(examples) == page.count("```c\n")
    for number, (code, output) in enumerate(examples):
        (folder / f"manual{number}.c").write_text(code)
        assert call(compiled(f"manual{number}"), cwd=tmp_path) == output
