"""Another CMake project fetches halfnn from a git URL, and is otherwise as it was."""

import json
import re
import shutil

import pytest
from command import ROOT
from consumer import FIRST_SEARCH_OUTPUT, call

needs_nvcc = pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is missing")


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    """A repository of the working tree, so that what is not yet committed is tested too."""
    folder = tmp_path_factory.mktemp("repository")
    call("git", "init", "--bare", "--initial-branch=main", folder)
    git = ["git", f"--git-dir={folder}", f"--work-tree={ROOT}"]
    call(*git, "add", "--all", cwd=ROOT)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    call(*git, *author, "commit", "--no-gpg-sign", "--no-verify", "-m", "Test", cwd=ROOT)
    return folder.as_uri()


@pytest.fixture
def parent(tmp_path):
    source = shutil.copytree(ROOT / "tests/install/parent", tmp_path / "parent")
    shutil.copy(ROOT / "tools/examples/first_search/main.cpp", source)
    return source


def configure(parent, *options):
    out = parent / "out"
    shutil.rmtree(out, ignore_errors=True)
    absent = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("HDF5", "CLI11", "GTest")]
    call(
        "cmake",
        "-GNinja",
        "-B",
        out,
        "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
        *absent,
        *options,
        cwd=parent,
    )
    return out


def commands_for(out, pattern):
    """The compile command of each source whose path matches `pattern`, by that path."""
    entries = json.loads((out / "compile_commands.json").read_text())
    return {e["file"]: e["command"] for e in entries if re.search(pattern, e["file"])}


def settings(out):
    """The parent's settings, except the C compiler's, which any subproject that uses C adds."""
    cache = (out / "CMakeCache.txt").read_text()
    wanted = r"^(?:CMAKE_(?:BUILD|CXX|INSTALL|PROJECT|\w+_OUTPUT_DIRECTORY)|CPACK|BUILD_).*"
    return re.findall(wanted, cache, re.MULTILINE), (out / "CPackConfig.cmake").read_text()


def test_a_program_builds_and_runs(parent, url):
    """With no build type, the library compiles soonest."""
    out = configure(parent, f"-DURL={url}", "-DHALFNN_CUDA=OFF", "-DFAST_KERNELS=ON")
    call("cmake", "--build", out)
    assert call(out / "first_search", cwd=parent) == FIRST_SEARCH_OUTPUT

    call("cmake", "--install", out, "--prefix", parent / "installed")
    assert [path.name for path in (parent / "installed").rglob("*")] == ["bin", "first_search"]


def test_the_parent_keeps_its_settings_and_its_spdlog(parent, url):
    options = ["-DHALFNN_CUDA=OFF", "-DOWN_SPDLOG=ON", "-DCMAKE_UNITY_BUILD=OFF"]
    alone = settings(configure(parent, *options))
    out = configure(parent, f"-DURL={url}", *options)
    assert settings(out) == alone
    (command,) = commands_for(out, r"parent/main\.cpp$").values()
    assert re.findall(r" (-(?![Ioc])\S+)", command) == ["-std=gnu++20"]
    (uses_spdlog,) = commands_for(out, r"halfnn-src/engine/base/log\.cpp$")
    call("ninja", "-C", out, f"{uses_spdlog}^")


@needs_nvcc
@pytest.mark.parametrize("when", ["before", "after"])
def test_the_parent_keeps_its_gpu_architectures_and_can_call_the_scorer(parent, url, when):
    def architectures(pattern):
        commands = commands_for(out, pattern).values()
        return {" ".join(re.findall(r"arch=compute_(\w+)", command)) for command in commands}

    chosen = ["-DCMAKE_CUDA_ARCHITECTURES=75"] if when == "before" else []
    out = configure(parent, f"-DURL={url}", f"-DOWN_CUDA={when}", *chosen)
    blackwell = " 100 120" if "sm_120" in call("nvcc", "--list-gpu-code") else ""
    assert architectures(r"halfnn-src/.*\.cu$") == {"80 86 90" + blackwell, "90a"}
    assert architectures(r"parent/kernel\.cu$") in ({"75"}, {"52"})  # 52 is CUDA 12's default.
    call("cmake", "--build", out, "--target", "own_kernel")
