"""Every experiment's whole code path, and one step of every published schedule."""

import json
import math
import shutil
from dataclasses import replace

import pytest
import torch
from conftest import PICTURE, cli

from ocl_nb.core.errors import InputError
from ocl_nb.experiments.claims import EXPERIMENTS
from ocl_nb.experiments.runner.budgets import BUDGETS
from ocl_nb.experiments.runner.psgnet_runs import psgnet_runs
from ocl_nb.experiments.runner.results import PUBLISHED
from ocl_nb.experiments.runner.slotaug_runs import slotaug_runs
from ocl_nb.experiments.runner.store import RunStore
from ocl_nb.training.step import Stepper
from ocl_nb.training.storage import CHECKPOINT, load_tensors, save_tensors
from ocl_nb.zoo.recipes import build


def test_listing_shows_the_published_budgets():
    lines = cli("reproduce").stdout.splitlines()
    assert [line.split()[0] for line in lines] == list(EXPERIMENTS)
    assert {line.split()[-1] for line in lines} <= {"laptop", "gpu", "long", "paper"}


def test_a_lower_budget_leaves_a_higher_result_alone(tmp_path):
    results = shutil.copytree(PUBLISHED, tmp_path / "results")
    before = {path: path.read_bytes() for path in results.iterdir()}
    done = cli("reproduce", "discovery", "--results", results, "--runs", tmp_path / "runs")
    assert "already" in done.stdout and not (tmp_path / "runs").exists()
    assert {path: path.read_bytes() for path in results.iterdir()} == before


@pytest.mark.slow
def test_every_experiment_at_smoke(tmp_path):
    done = cli("reproduce", "all", "--budget", "smoke", "--runs", tmp_path)
    assert done.returncode == 0, done.stderr
    for name, experiment in EXPERIMENTS.items():
        result = experiment.result(tmp_path / "smoke" / "results")
        assert set(result.entries) == {*experiment.variants, *experiment.costly}
        assert f"{name}: " in done.stdout
        values = [v for seeds in result.entries.values() for v in seeds["0"]["values"].values()]
        assert values and all(map(math.isfinite, values))


@pytest.mark.slow
def test_an_experiment_on_a_folder_of_real_pictures(tmp_path):
    (tmp_path / "data").mkdir()
    for copy in range(10):
        for ending in (".png", "_mask.png", ".json"):
            for number in ("000", "002"):
                target = tmp_path / "data" / f"{copy}-{number}{ending}"
                shutil.copy(PICTURE.with_name(number + ending), target)
    options = "--budget", "smoke", "--runs", tmp_path, "--data", tmp_path / "data"
    done = cli("reproduce", "discovery", "properties", *options)
    assert done.returncode == 0, done.stderr
    stored = json.loads((tmp_path / "smoke" / "results" / "discovery.smoke.json").read_text())
    entry = stored["entries"]["slotaug-clevr"]["0"]
    assert entry["data"] == str(tmp_path / "data") and entry["values"]["ari"] > 0.95


def one_of_each_network(runs):
    """The names of runs whose weights differ in shape."""
    with torch.device("meta"):
        networks = {name: build(run.settings) for name, run in runs.items()}
    by_shape = {tuple(p.shape for p in net.parameters()): name for name, net in networks.items()}
    return by_shape.values()


@pytest.mark.slow
@pytest.mark.parametrize("budget", ["laptop", "long", "paper"])
def test_every_run_takes_a_step(tmp_path, budget):
    """A step at the published size is slow, and the other budgets try each loss and data set."""
    store = RunStore(BUDGETS[budget], tmp_path, device=torch.device("cpu"))
    store.runs = {
        name: replace(run, scenes=1, plan=replace(run.plan, steps=1, batch_size=1))
        for name, run in slotaug_runs(BUDGETS[budget]).items()
    }
    for name in one_of_each_network(store.runs) if budget == "paper" else store.runs:
        folder, header = store.train(name, seed=0)
        assert 0 < header["losses"][0]["loss"] < 100
        if not name.startswith("mae"):  # the published sizes are hundreds of megabytes each
            shutil.rmtree(folder)


@pytest.mark.slow
@pytest.mark.parametrize(
    "variant",
    [f"{model}-on-playroom" for model in ("monet", "iodine", "op3", "psgnet-m")]
    + ["ablation-NoAll"],
)
def test_psgnets_published_runs_take_a_step(tmp_path, variant):
    store = RunStore(BUDGETS["paper"], tmp_path, device=torch.device("cpu"))
    run = psgnet_runs(BUDGETS["paper"])[variant]
    plan = replace(run.plan, steps=1, batch_size=1)
    store.runs[variant] = replace(run, scenes=1, plan=plan, watched=False)
    assert math.isfinite(store.train(variant, seed=0)[1]["losses"][0]["loss"])


def test_equal_time_is_turned_into_steps_once_for_all_seeds(tmp_path, monkeypatch):
    paces = iter([99, 0.5, 99, 0.25])  # the first of each pair only warms up
    monkeypatch.setattr(Stepper, "seconds_per_step", lambda self, patience: next(paces))
    variants = ["monet-on-primitives", "psgnet-s-on-primitives"] * 2
    steps = [RunStore(BUDGETS["laptop"], tmp_path).plan(variant).steps for variant in variants]
    assert steps == [240, 480, 240, 480]


def test_a_run_from_before_a_setting_existed_is_still_that_run(tmp_path):
    store = RunStore(BUDGETS["smoke"], tmp_path)
    folder, first = store.train("v3", seed=0)
    tensors, header = load_tensors(folder / CHECKPOINT)
    del header["settings"]["pretrained"], header["request"]["settings"]["pretrained"]
    save_tensors(folder / CHECKPOINT, tensors, header)
    assert store.train("v3", seed=0)[1]["seconds"] == first["seconds"]

    store.runs["v3"] = store.runs["v1"]
    with pytest.raises(InputError, match="was started with settings"):
        store.train("v3", seed=0)
