"""The check of the sources' layers finds each kind of fault."""

import runpy

import pytest
from command import ROOT

layers = runpy.run_path(ROOT / "tools/layers.py")
SOUND = {"low/a.hpp": [], "low/a.cpp": ["low/a.hpp"], "high/b.hpp": ["low/a.hpp"]}


def faults(root, files):
    for name, includes in files.items():
        path = root / "engine" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f'#include "{header}"\n' for header in includes))
    return list(layers["faults"](root, ["engine/low", "engine/high"]))


def test_includes_that_run_one_way_pass(tmp_path):
    assert faults(tmp_path, SOUND) == []


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"low/a.cpp": ["high/b.hpp"]}, "engine/high/b.hpp, which is in a later layer"),
        ({"low/a.cpp": ["a.hpp"]}, '"a.hpp" must be written from engine/'),
        ({"low/a.cpp": ["low/../high/b.hpp"]}, "must be written from engine/"),
        ({"low/a.cpp": ["low/c.hpp"], "low/c.hpp": ["low/a.hpp"]}, "include each other"),
        ({"other/c.cpp": []}, "not among the LAYERS"),
        ({f"high/{i}.cpp": [] for i in range(16)}, "engine/high: it holds 17 modules"),
    ],
)
def test_a_fault_is_named(tmp_path, files, words):
    (fault,) = faults(tmp_path, SOUND | files)
    assert words in fault
