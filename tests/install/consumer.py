"""Builds programs against halfnn as its users do, outside the checkout."""

import shutil
import subprocess

from command import ROOT

FIRST_SEARCH_OUTPUT = """id 258 at 0.25
id 259 at 0.75
error: each query has 1 values, but the index holds 2-dimensional vectors
"""


def call(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def copy_example(name, folder):
    return shutil.copytree(ROOT / "tools/examples" / name, folder / name)


def build_example(name, prefix, folder):
    """The program, built by its own CMake project."""
    source = copy_example(name, folder)
    options = [f"-DCMAKE_PREFIX_PATH={prefix}", "-DCMAKE_CXX_FLAGS=-Wall -Wextra -Werror"]
    call("cmake", "-GNinja", "-B", "out", *options, cwd=source)
    call("cmake", "--build", "out", cwd=source)
    return source / "out" / name
