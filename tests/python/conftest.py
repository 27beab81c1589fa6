"""These tests need only numpy, pytest and the library. Those of a framework skip without it."""

import importlib
import os
import sys
from pathlib import Path

import pytest
from frameworks import Cupy, Torch
from sample import ROOT, ROWS

os.environ.setdefault("HALFNN_LIBRARY", str(ROOT / "build/lib/libhalfnn.so"))
# JAX would otherwise take most of the GPU's memory from the other frameworks.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
halfnn = importlib.import_module("halfnn")


@pytest.fixture(scope="session")
def cuda():
    try:
        halfnn.Index.build(ROWS[:1], device="cuda")
    except halfnn.DeviceError as error:
        if "cannot use cuda" not in str(error):
            raise
        pytest.skip(str(error))
    return "cuda"


@pytest.fixture(scope="session", params=["cpu", "cuda"])
def device(request):
    return "cpu" if request.param == "cpu" else request.getfixturevalue("cuda")


@pytest.fixture(scope="session")
def index(device):
    """An index of `ROWS` in 16 lists. Tests share it, so none may change it."""
    return halfnn.Index.build(ROWS, metric="sqeuclidean", lists=16, device=device)


@pytest.fixture(scope="session")
def exact(device):
    return halfnn.Index.build(ROWS, metric="sqeuclidean", kind="exact", device=device)


@pytest.fixture(params=[Torch, Cupy], ids=lambda kind: kind.name)
def gpu(request, cuda):
    return request.param(pytest.importorskip(request.param.name))


@pytest.fixture
def passed(monkeypatch):
    """The arguments of the latest call of each function of the library, by its name.

    Only calls through ctypes can be seen, so this turns off the compiled module.
    """
    monkeypatch.setattr(halfnn._compiled, "native", None)
    functions = halfnn._library._FUNCTIONS
    latest = {}

    def recording(name, function):
        def call(*arguments):
            latest[name] = arguments
            return function(*arguments)

        return call

    for name, function in functions.items():
        monkeypatch.setitem(functions, name, recording(name, function))
    return latest


@pytest.fixture
def python(monkeypatch):
    """An interpreter that imports the same package."""
    monkeypatch.setenv("PYTHONPATH", str(Path(halfnn.__file__).parents[1]), prepend=os.pathsep)
    return sys.executable
