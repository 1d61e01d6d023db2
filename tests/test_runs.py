"""Training as a process: budgets, and being killed."""

import json
import subprocess
import sys
import time

import pytest
import torch
from conftest import ROOT, cli

import ocl_nb
from ocl_nb.zoo.recipes import RECIPES


def step_of(run):
    return json.loads((run / "run.json").read_text())["step"] if (run / "run.json").exists() else 0


@pytest.mark.slow
def test_a_killed_run_resumes_to_the_same_weights(tmp_path):
    arguments = ["train", "slotaug-tetrominoes", "--steps", "150", "-o"]
    assert cli(*arguments, tmp_path / "whole").returncode == 0

    killed = tmp_path / "killed"
    with subprocess.Popen(
        [sys.executable, "-m", "ocl_nb", *arguments, killed], cwd=ROOT
    ) as process:
        while step_of(killed) == 0 and process.poll() is None:
            time.sleep(0.05)
        process.kill()
    assert 0 < step_of(killed) < 150
    assert cli(*arguments, killed).returncode == 0

    whole, resumed = (ocl_nb.load(tmp_path / name).state_dict() for name in ("whole", "killed"))
    torch.testing.assert_close(resumed, whole, atol=0, rtol=0)


@pytest.mark.slow
@pytest.mark.parametrize("recipe", RECIPES)
def test_every_recipe_takes_a_step_and_loads(tmp_path, recipe):
    trained = ocl_nb.train(recipe, tmp_path, steps=1)
    torch.testing.assert_close(ocl_nb.load(tmp_path).state_dict(), trained.state_dict())
    assert 0 < json.loads((tmp_path / "run.json").read_text())["losses"][0]["loss"] < 1e4


@pytest.mark.slow
def test_minutes_become_steps_that_finish(tmp_path):
    assert cli("train", "slotaug-tetrominoes", "--minutes", "0.1", "-o", tmp_path).returncode == 0
    header = json.loads((tmp_path / "run.json").read_text())
    assert header["step"] == header["plan"]["steps"] < RECIPES["slotaug-tetrominoes"].cpu.plan.steps

    before = (tmp_path / "checkpoint.safetensors").read_bytes()
    other = cli("train", "slotaug-tetrominoes", "--minutes", "0.2", "-o", tmp_path)
    assert other.returncode == 1 and "minutes=0.1" in other.stderr
    assert (tmp_path / "checkpoint.safetensors").read_bytes() == before
