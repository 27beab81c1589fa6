"""Drives the plug-in with the calls that the ann-benchmarks runner makes, in their order."""

import itertools
import runpy
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from command import ROOT

FOLDER = ROOT / "tools/ann_benchmarks"
ROWS, QUERIES = np.split(np.random.default_rng(3).normal(size=(4230, 12)).astype("f4"), [4200])


@pytest.fixture
def plug_in(monkeypatch):
    """The plug-in's globals. Its base class is empty, so every method called is its own."""
    base = SimpleNamespace(BaseANN=type("BaseANN", (), {}))
    monkeypatch.setitem(sys.modules, "ann_benchmarks.algorithms.base.module", base)
    return runpy.run_path(str(FOLDER / "module.py"))


def oracle(metric, rows, count):
    rows, queries = rows.astype(float), QUERIES.astype(float)
    if metric == "angular":
        return np.argsort(-queries @ rows.T / np.linalg.norm(rows, axis=1))[:, :count].tolist()
    return np.argsort(np.linalg.norm(queries[:, None] - rows, axis=2))[:, :count].tolist()


def answers(algorithm, count):
    """The ids found, which must be the same singly, in a prepared batch and in a plain batch."""
    singly = [algorithm.query(query, count).tolist() for query in QUERIES]
    algorithm.prepare_batch_query(QUERIES, count)
    algorithm.run_batch_query()
    assert algorithm.get_batch_results().tolist() == singly
    algorithm.batch_query(QUERIES[::-1], count)
    assert algorithm.get_batch_results().tolist() == singly[::-1]
    return singly


@pytest.mark.parametrize("metric", ["euclidean", "angular"])
def test_every_list_gives_the_true_neighbours(plug_in, metric):
    algorithm = plug_in["Halfnn"](metric, {"kind": "ivf-flat", "lists": 32})
    algorithm.fit(ROWS)
    algorithm.set_query_arguments(1)
    assert answers(algorithm, 10) != oracle(metric, ROWS, 10)
    algorithm.set_query_arguments(32)
    assert answers(algorithm, 10) == oracle(metric, ROWS, 10)
    assert str(algorithm) == "halfnn(kind=ivf-flat, lists=32, probes=32)"
    assert algorithm.get_additional()["device_bytes"] >= ROWS.nbytes


def test_short_results_have_no_padding(plug_in):
    algorithm = plug_in["Halfnn"]("euclidean", {"kind": "exact"})
    algorithm.fit(ROWS[:4])
    assert answers(algorithm, 10) == oracle("euclidean", ROWS[:4], 10)


def test_each_group_of_the_configuration_runs(plug_in):
    yaml = pytest.importorskip("yaml")
    (definition,) = yaml.safe_load((FOLDER / "config.yml").read_text())["float"]["any"]
    assert definition["base_args"] == ["@metric"]
    for group in definition["run_groups"].values():
        options = {name: v[0] if isinstance(v, list) else v for name, v in group["args"].items()}
        algorithm = plug_in[definition["constructor"]]("angular", options)
        algorithm.fit(ROWS)
        for arguments in itertools.product(*group.get("query_args", [])):
            if arguments:
                algorithm.set_query_arguments(*arguments)
            algorithm.batch_query(QUERIES, 1)
        assert algorithm.get_batch_results().tolist() == oracle("angular", ROWS, 1)
