"""Compiles assign.cu with NVRTC, and runs it on CuPy arrays. Needs `pip install cupy-cuda13x`."""

from pathlib import Path
from typing import Any

import cupy

import halfnn

SOURCE = Path(__file__).with_name("assign.cu")
QUERY_TYPES = ("uint8", "int8", "float16", "float32")
SHARED_BYTES = 48 * 1024
THREADS = 128


def assign(queries: Any, centroids: Any) -> tuple[Any, Any, Any]:
    """Each query's nearest centroid, its squared distance, and the query less that centroid."""
    (count, dim), (centroid_count, centroid_dim) = queries.shape, centroids.shape
    if queries.dtype.name not in QUERY_TYPES or centroids.dtype.name != "float16":
        raise TypeError(f"centroids must be float16, and queries one of {', '.join(QUERY_TYPES)}")
    if dim != centroid_dim or dim % 2:
        raise ValueError(f"the dimensions, {dim} and {centroid_dim}, must be equal and even")
    if not 0 < centroids.nbytes <= SHARED_BYTES:
        raise ValueError(f"the centroids take {centroids.nbytes} bytes, not 1 to {SHARED_BYTES}")

    options = (f"-I{halfnn.include_dir()}", f"-DQUERY={queries.dtype.name}")
    kernel = cupy.RawModule(code=SOURCE.read_text(), options=options).get_function("assign")
    results = (
        cupy.empty(count, cupy.int32),
        cupy.empty(count, cupy.float32),
        cupy.empty((count, dim), cupy.float32),
    )
    inputs = (
        cupy.ascontiguousarray(queries),
        cupy.int32(count),
        centroids.copy(order="C"),  # A view might not be aligned as half2 must be.
        cupy.int32(centroid_count),
        cupy.int32(dim // 2),
    )
    kernel((count // THREADS + 1,), (THREADS,), inputs + results, shared_mem=centroids.nbytes)
    return results


if __name__ == "__main__":
    points = cupy.array([[1, 2], [300, 401]], cupy.float16)
    centres = cupy.array([[0, 0], [600, 800]], cupy.float16)
    results = (result.tolist() for result in assign(points, centres))
    for centre, distance, residual in zip(*results, strict=True):
        print(f"centroid {centre} at squared distance {distance}, residual {residual}")
