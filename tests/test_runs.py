"""Training as a process: budgets, being killed, a full disk, and what goes wrong with files."""

import errno
import json
import os
import shutil
import subprocess
import sys
import time

import pytest
import safetensors.torch
import skimage.data
import torch
from conftest import PICTURE, ROOT, cli
from PIL import Image

import ocl_nb
from ocl_nb.core.pictures import to_image
from ocl_nb.training import loop
from ocl_nb.training.storage import CHECKPOINT
from ocl_nb.zoo.cards import WEIGHTS
from ocl_nb.zoo.recipes import RECIPES


def step_of(run):
    return json.loads((run / "run.json").read_text())["step"] if (run / "run.json").exists() else 0


SAVING_AT_ONCE = """
from ocl_nb.cli.commands import main
from ocl_nb.training import loop
loop.LEAST_SECONDS_BETWEEN_PAUSES = 0
main()
"""


@pytest.mark.slow
def test_a_killed_run_resumes_to_the_same_weights(tmp_path):
    """The run that is killed saves its first step, so that no machine finishes it unsaved."""
    options = "--data", PICTURE.parent, "--steps", "40", "--set", "batch_size=2"
    arguments = ["train", "slotaug-tetrominoes", *options, "-o"]
    assert cli(*arguments, tmp_path / "whole").returncode == 0

    killed = tmp_path / "killed"
    command = [sys.executable, "-c", SAVING_AT_ONCE, *arguments, killed]
    with subprocess.Popen(command, cwd=ROOT) as process:
        while step_of(killed) == 0 and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    assert 0 < step_of(killed) < 40
    assert cli(*arguments, killed).returncode == 0

    whole, resumed = (ocl_nb.load(tmp_path / name).state_dict() for name in ("whole", "killed"))
    torch.testing.assert_close(resumed, whole, atol=0, rtol=0)


@pytest.mark.slow
@pytest.mark.parametrize("recipe", RECIPES)
def test_every_recipe_takes_a_step_and_loads(tmp_path, monkeypatch, recipe):
    monkeypatch.setattr("ocl_nb.zoo.own_data.VALIDATION_PICTURES", 1)
    trained = ocl_nb.train(recipe, tmp_path, steps=1, settings={"batch_size": 1})
    torch.testing.assert_close(ocl_nb.load(tmp_path).state_dict(), trained.state_dict())
    loss = json.loads((tmp_path / "run.json").read_text())["losses"][0]["loss"]
    assert 0 < abs(loss) < 1e4  # a negative log-likelihood may be below zero


@pytest.mark.slow
def test_minutes_become_steps_that_finish(tmp_path):
    assert cli("train", "slotaug-tetrominoes", "--minutes", "0.1", "-o", tmp_path).returncode == 0
    header = json.loads((tmp_path / "run.json").read_text())
    assert header["step"] == header["plan"]["steps"] < RECIPES["slotaug-tetrominoes"].cpu.plan.steps

    before = (tmp_path / "checkpoint.safetensors").read_bytes()
    other = cli("train", "slotaug-tetrominoes", "--minutes", "0.2", "-o", tmp_path)
    assert other.returncode == 1 and "minutes=0.1" in other.stderr
    assert (tmp_path / "checkpoint.safetensors").read_bytes() == before


def train(run, data=PICTURE.parent, **options):
    options = {"steps": 3, "settings": {"batch_size": 2}, "device": "cpu"} | options
    return ocl_nb.train("slotaug-tetrominoes", run, data, **options).state_dict()


@pytest.fixture
def eager_pauses(monkeypatch):
    """A checkpoint after every step, with no time spent on scores or figures."""
    monkeypatch.setattr(loop, "LEAST_SECONDS_BETWEEN_PAUSES", 0)
    monkeypatch.setattr(loop, "PAUSE_SHARE", float("inf"))
    monkeypatch.setattr(loop, "evaluate_model", lambda *_: {})
    for name in ("draw_history", "draw_examples"):
        monkeypatch.setattr(loop, name, lambda *_: Image.new("RGB", (1, 1)))


def failing_at(number, monkeypatch, error):
    """Make the `number`th flush to disk from now fail, with half of its file written."""
    calls = iter(range(1000))

    def fsync(file):
        if next(calls) == number:
            os.ftruncate(file, os.fstat(file).st_size // 2)
            raise error

    monkeypatch.setattr(os, "fsync", fsync)


@pytest.mark.slow
def test_a_disk_that_fills_at_any_write_loses_nothing(tmp_path, monkeypatch, eager_pauses):
    """Seven writes cover the first checkpoint and every file of a pause."""
    whole = train(tmp_path / "whole")
    for number in range(7):
        failing_at(number, monkeypatch, OSError(errno.ENOSPC, "No space left on device"))
        with pytest.raises(ocl_nb.InputError, match="Cannot write .*No space left"):
            train(run := tmp_path / str(number))
        (run / f".{CHECKPOINT}.partial").write_bytes(b"what a killed process would have left")
        torch.testing.assert_close(train(run), whole, atol=0, rtol=0)


def test_other_settings_are_refused_and_change_nothing(tmp_path, monkeypatch, eager_pauses):
    data, run = shutil.copytree(PICTURE.parent, tmp_path / "pictures"), tmp_path / "run"
    failing_at(8, monkeypatch, KeyboardInterrupt())
    with pytest.raises(KeyboardInterrupt):
        train(run, data)
    before = {path: path.read_bytes() for path in run.glob("*.*")}
    for name, value in {"seed": 1, "init": "slotaug-tetrominoes", "settings": {"slots": 5}}.items():
        with pytest.raises(ocl_nb.InputError, match=f"was started with {name}="):
            train(run, data, **{name: value})
    shutil.copy(PICTURE, data / "new.png")
    with pytest.raises(ocl_nb.InputError, match="pictures have changed"):
        train(run, data)
    (data / "new.png").replace(data / "002.png")  # as many pictures as before
    with pytest.raises(ocl_nb.InputError, match="pictures have changed"):
        train(run, data)
    assert {path: path.read_bytes() for path in run.glob("*.*")} == before


def test_a_corrupt_picture_is_named_before_a_run_starts(tmp_path):
    data = shutil.copytree(PICTURE.parent, tmp_path / "pictures")
    (data / "cut short.png").write_bytes(PICTURE.read_bytes()[:5000])
    with pytest.raises(ocl_nb.InputError, match="cut short.png"):
        train(tmp_path / "run", data)
    assert not (tmp_path / "run").exists()


SHIPPED = (WEIGHTS / "psgnet-rgb.safetensors").read_bytes()
BAD_WEIGHTS = {
    "cut": SHIPPED[:-100],
    "overwritten": SHIPPED[:-100] + b"\xff" * 100,
    "empty": b"",
    "pickle": b"\x80\x02}q\x00.",
    "foreign": safetensors.torch.save({"weight": torch.eye(2)}),
    "unknown": SHIPPED.replace(b"psgnet", b"resnet"),
}


@pytest.mark.parametrize("name", BAD_WEIGHTS)
def test_bad_weights_are_refused_by_name(tmp_path, name):
    (path := tmp_path / f"{name}.safetensors").write_bytes(BAD_WEIGHTS[name])
    with pytest.raises(ocl_nb.InputError, match=path.name):
        ocl_nb.load(path)


@pytest.mark.slow
def test_films_train_a_psgnet_that_knows_its_kind(tmp_path):
    clips = ocl_nb.datasets.generate("playroom-clips", 20, "train")
    for number, clip in enumerate(clips):
        (folder := tmp_path / "films" / str(number)).mkdir(parents=True)
        for moment, frame in enumerate(clip.image):
            to_image(frame).save(folder / f"{moment}.png")
    ocl_nb.train("psgnet-video", tmp_path / "run", folder.parent, steps=6, init="psgnet-playroom")
    model = ocl_nb.load(tmp_path / "run")
    assert not any(model.parse(s).notice for s in ocl_nb.datasets.generate("playroom", 8))
    with pytest.warns(ocl_nb.UnfamiliarPicture):
        model.parse(skimage.data.astronaut())
