"""The example that compiles halfnn/scorer.cuh through CuPy's RawModule."""

import runpy

import numpy as np
import pytest
from sample import ROOT, distances

import halfnn

SCRIPT = str(ROOT / "tools/examples/cupy_scorer/assign.py")


@pytest.fixture
def cupy(cuda):
    return pytest.importorskip("cupy")


@pytest.fixture
def assign(cupy):
    return runpy.run_path(SCRIPT)["assign"]


@pytest.mark.parametrize("dtype", ["uint8", "int8", "float16", "float32"])
@pytest.mark.parametrize(("count", "dim"), [(1, 2), (300, 128)])
def test_the_kernel_equals_the_oracle(cupy, assign, dtype, count, dim):
    """Sums of these whole numbers pass half's range, and are exact in float."""
    random = np.random.default_rng(3)
    low = 0 if dtype == "uint8" else -128
    queries = random.integers(low, low + 256, (count, dim)).astype(dtype)
    centroids = random.integers(low, low + 256, (37, dim)).astype(np.float16)
    nearest, squared, residuals = assign(cupy.asarray(queries), cupy.asarray(centroids))

    table = distances(centroids, queries)
    np.testing.assert_array_equal(nearest.get(), table.argmin(1))
    np.testing.assert_array_equal(squared.get(), table.min(1))
    np.testing.assert_array_equal(residuals.get(), np.float64(queries) - centroids[table.argmin(1)])


def test_the_script(cupy, capsys):
    runpy.run_path(SCRIPT, run_name="__main__")
    assert capsys.readouterr().out.splitlines() == [
        "centroid 0 at squared distance 5.0, residual [1.0, 2.0]",
        "centroid 1 at squared distance 249201.0, residual [-300.0, -399.0]",
    ]


def test_wrong_arrays_are_refused(cupy, assign):
    for queries, centroids, cause in [
        (cupy.zeros((1, 2), "f2"), cupy.zeros((1, 2), "f4"), "must be float16"),
        (cupy.zeros((1, 3), "f2"), cupy.zeros((1, 3), "f2"), "equal and even"),
        (cupy.zeros((1, 2), "f2"), cupy.zeros((20_000, 2), "f2"), "80000 bytes"),
    ]:
        with pytest.raises((TypeError, ValueError), match=cause):
            assign(queries, centroids)


def test_the_package_knows_where_the_header_is():
    header = (halfnn.include_dir() / "halfnn/scorer.cuh").read_text()
    assert header == (ROOT / "kernels/device/halfnn/scorer.cuh").read_text()
