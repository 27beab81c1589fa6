"""The service benchmarks run to the end. Their timings are not judged."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
from command import PROGRAM, save

BENCH = Path(PROGRAM).with_name("halfnn_service_bench")
LAST_LINES = {
    "latency": "batch of 1000: median",
    "batcher": "256 threads, direct:",
    "filters": "0.1% allowed:",
    "updates": "afterwards: recall 1.000",
    "soak": "0 s: GPU",
}


@pytest.mark.parametrize("case", LAST_LINES)
def test_each_case_reports(case, tmp_path):
    values = np.random.default_rng(1).integers(0, 256, (1100, 8), dtype=np.uint8)
    data = save(tmp_path / "data.h5", train=values[:1000], test=values[1000:])
    done = subprocess.run([BENCH, data, case, "0.02"], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines()[-1].startswith(LAST_LINES[case])
