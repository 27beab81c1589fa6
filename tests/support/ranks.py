"""Runs halfnn-mpi on this machine alone."""

import contextlib
import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
from command import PROGRAM

MPI_PROGRAM = Path(PROGRAM).with_name("halfnn-mpi")
needs_mpi = pytest.mark.skipif(not MPI_PROGRAM.exists(), reason="halfnn-mpi was not built")

LAUNCHER = [
    *("mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "--stdin", "none"),
    *("--mca", "pml", "ob1", "--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo"),
    *("--mca", "mpi_yield_when_idle", "1"),
    *("--mca", "odls_base_sigkill_timeout", "0"),  # Spares a pause of seconds after each failure.
]


def start(ranks, *arguments, wrapper=()):
    return subprocess.Popen(
        [*LAUNCHER, "-n", str(ranks), *wrapper, MPI_PROGRAM, *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(job, timeout=120):
    try:
        stdout, stderr = job.communicate(timeout=timeout)
    finally:
        job.terminate()
    return subprocess.CompletedProcess(job.args, job.returncode, stdout, stderr)


def run_on(ranks, *arguments, code=0):
    done = finish(start(ranks, *arguments))
    assert done.returncode == code, done.stderr
    return done


def summary_on(ranks, *arguments):
    return json.loads(run_on(ranks, *arguments, "--json").stdout)


def lines_of(level, done):
    return [line for line in done.stderr.splitlines() if line.startswith(f"{level}: ")]


def error_on(ranks, *arguments, code=1):
    """The one error that a failing job logs."""
    done = run_on(ranks, *arguments, code=code)
    assert not done.stdout
    (line,) = lines_of("error", done)
    return line


def build_on(ranks, data, folder, *options):
    """Builds shards on the CPU, where a job starts far sooner than on a GPU."""
    return summary_on(ranks, "build", data, "-o", folder, "--device", "cpu", *options)


def shard_files(folder):
    manifest = json.loads((folder / "manifest.json").read_text())
    return [folder / shard["file"] for shard in manifest["shards"]]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def children_of(job):
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):  # The process may have ended meanwhile.
            if int(stat.read_text().rpartition(")")[2].split()[1]) == job.pid:
                yield stat.parent


def rank_processes(job):
    """The process id of each rank."""
    return {
        int(entry.partition(b"=")[2]): int(child.name)
        for child in children_of(job)
        for entry in (child / "environ").read_bytes().split(b"\0")
        if entry.startswith(b"OMPI_COMM_WORLD_RANK=")
    }


def assert_same_hits(found, expected):
    for name in ("neighbors", "distances", "offsets"):
        np.testing.assert_array_equal(found.get(name), expected.get(name), err_msg=name)
