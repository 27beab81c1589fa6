"""Runs the command line, and makes and checks its files."""

import json
import os
import resource
import subprocess
from pathlib import Path

import h5py
import numpy as np

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = os.environ.get("HALFNN_PROGRAM", str(ROOT / "build/bin/halfnn"))
LIMITS = {
    "file_limit": resource.RLIMIT_FSIZE,
    "files_limit": resource.RLIMIT_NOFILE,
    "memory_limit": resource.RLIMIT_AS,
}


def run(*arguments, code=0, stdout=subprocess.PIPE, env=None, **limits):
    def limit():
        for name, value in limits.items():
            resource.setrlimit(LIMITS[name], (value, value))

    done = subprocess.run(
        [PROGRAM, *map(str, arguments)],
        stdout=stdout,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=limit,
        env=os.environ | (env or {}),
        timeout=600,
    )
    assert done.returncode == code, done.stderr
    return done


def summary(*arguments):
    return json.loads(run(*arguments, "--json").stdout)


def error(*arguments, code=1, **options):
    """The one line that a failing command logs."""
    done = run(*arguments, "--quiet", code=code, **options)
    assert not done.stdout
    (line,) = done.stderr.splitlines()
    assert line.startswith("error: ")
    return line


def read(file, *options, folder):
    """The matrix that halfnn finds in a file."""
    run("convert", file, folder / "read.npy", *options)
    return np.load(folder / "read.npy")


def big_ann(*matrices):
    return np.uint32(matrices[0].shape).tobytes() + b"".join(m.tobytes() for m in matrices)


def texmex(matrix):
    return b"".join(np.int32(len(row)).tobytes() + row.tobytes() for row in matrix)


def bfloat_bits(values):
    """The bits of each value as a bfloat16, rounded towards zero."""
    return (np.float32(values).view("u4") >> 16).astype("u2")


def bfloat_values(bits):
    return (bits.astype("u4") << 16).view("f4")


def save(path, metric=None, **matrices):
    with h5py.File(path, "w") as file:
        for name, values in matrices.items():
            file[name] = values
        if metric is not None:
            file.attrs["distance"] = metric
    return path


def load(path):
    with h5py.File(path, "r") as file:
        return file["neighbors"][:], file["distances"][:]


def nearest(rows, queries, k):
    """Ids and squared distances in float64, which is exact for bytes. Ties go to the lower id."""
    rows, queries = rows.astype(np.float64), queries.astype(np.float64)
    squared = (queries**2).sum(1)[:, None] - 2 * queries @ rows.T + (rows**2).sum(1)
    ids = np.argsort(squared, axis=1, kind="stable")[:, :k]
    return ids, np.take_along_axis(squared, ids, 1)


def topics(seed, topic_count, count, spread):
    """Rows of 16 floats around random centres. Queries on other topics need many more probes."""
    random = np.random.default_rng(seed)
    centres = random.normal(size=(topic_count, 16))
    noise = spread * random.normal(size=(count, 16))
    return (centres[random.integers(topic_count, size=count)] + noise).astype(np.float32)


def save_ids(path, ids):
    path.write_text("".join(f"{id}\n" for id in ids))
    return path


def assert_holds(index, rows_by_id, sample, device=()):
    """The index has just these rows, as its size and exact searches show."""
    ids = np.array(sorted(rows_by_id))
    places, squared = nearest(np.array([rows_by_id[id] for id in ids]), sample.queries, 30)
    found = summary("search", index, sample.data, "-k", 30, "--recall", 1, *device)
    np.testing.assert_array_equal(found["neighbors"], ids[places])
    np.testing.assert_allclose(found["distances"], np.sqrt(squared), rtol=2e-7)
    assert summary("info", index)["rows"] == len(ids)
