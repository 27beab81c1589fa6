import shutil
import subprocess
from types import SimpleNamespace

import numpy as np
import pytest
from command import PROGRAM, nearest, run, save


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """A small file in the ann-benchmarks layout, and an index of it."""
    folder = tmp_path_factory.mktemp("sample")
    random = np.random.default_rng(1)
    points = random.normal(size=(4300, 6)) @ random.normal(size=(6, 24))
    values = np.clip(128 + 15 * points, 0, 255).astype(np.uint8)
    rows, queries = values[:4000], values[4000:]
    ids, squared = nearest(rows, queries, 20)
    distances = np.sqrt(squared).astype(np.float32)
    data = save(
        folder / "data.h5",
        "euclidean",
        train=rows,
        test=queries,
        neighbors=ids.astype(np.int32),
        distances=distances,
    )
    index = folder / "data.hnn"
    run("build", data, "-o", index, "--lists", 32, "--device", "cpu")
    return SimpleNamespace(
        data=data, index=index, rows=rows, queries=queries, ids=ids, distances=distances
    )


@pytest.fixture
def index(sample, tmp_path):
    """A copy of the sample's index, which a test may change."""
    return shutil.copy(sample.index, tmp_path / "a.hnn")


@pytest.fixture(scope="session", params=["cpu", "cuda"])
def device(request, sample):
    """The arguments that choose a back end."""
    arguments = ["--device", request.param]
    trial = subprocess.run(
        [PROGRAM, "search", sample.index, sample.data, *arguments], capture_output=True, text=True
    )
    if "cannot use cuda" in trial.stderr:
        pytest.skip(trial.stderr.strip())
    return arguments
