"""The queue of owed training: it stops on time, loses no step, and reports a job that fails."""

import pytest
import torch
from conftest import cli, run

from ocl_nb.core.errors import InputError
from ocl_nb.experiments.runner.budgets import BUDGETS
from ocl_nb.experiments.runner.queue import OWED, Owed, work
from ocl_nb.experiments.runner.results import PUBLISHED, Result
from ocl_nb.experiments.runner.store import RunStore
from ocl_nb.training.storage import CHECKPOINT, load_tensors


def test_listing_starts_nothing(tmp_path):
    lines = run("queue", "--state", tmp_path / "queue").stdout.splitlines()
    assert [line.split()[:2] for line in lines] == [[job.name, "owed"] for job in OWED]
    assert not (tmp_path / "queue").exists()


def test_the_long_budget_trains_for_longer(tmp_path):
    short, long = (RunStore(BUDGETS[name], tmp_path).runs for name in ("laptop", "long"))
    for name in ("slate", "v3", "plain-ark-clevr", "resnet-srt"):
        before, after = (r[name].plan.steps * r[name].plan.batch_size for r in (short, long))
        assert after > 4 * before
    assert not any(run.minutes for run in long.values())  # the same steps on any device


def test_a_job_starts_from_published_measurements_and_keeps_its_own(tmp_path):
    job = Owed("job", "", ("quickshift",), budget="laptop")
    job.take_published(tmp_path)
    result = Result.open(tmp_path / "results", "quickshift", "laptop")
    assert result.entries == Result.open(PUBLISHED, "quickshift", "laptop").entries
    result.add("mine", 0, {"values": {}})
    job.take_published(tmp_path)
    assert "mine" in Result.open(tmp_path / "results", "quickshift", "laptop").entries


@pytest.mark.slow
def test_a_paused_job_ends_as_an_unbroken_one_does(tmp_path):
    train = "slotaug-tetrominoes", "--steps", "60", "--set", "batch_size=2"
    paused, unbroken = (Owed(name, "", train=train) for name in ("paused", "unbroken"))
    bad, cores = Owed("bad", "", train=("no-such-recipe",)), torch.get_num_threads()
    events = work([paused], tmp_path, minutes=5, workers=cores)
    assert next(events) == "paused: started"
    while not (tmp_path / "paused" / CHECKPOINT).exists():
        assert "Error" not in (tmp_path / "paused.log").read_text()
    events.close()
    assert not paused.is_done(tmp_path)

    with pytest.raises(InputError, match="bad.log"):
        list(work([bad, paused, unbroken], tmp_path, minutes=5, workers=cores))
    assert paused.is_done(tmp_path) and list(work([paused], tmp_path, minutes=5)) == []
    first, second = (
        load_tensors(tmp_path / job.name / CHECKPOINT)[0] for job in (paused, unbroken)
    )
    torch.testing.assert_close(first, second, atol=0, rtol=0)


@pytest.mark.slow
def test_the_command_stops_when_its_time_is_up(tmp_path):
    result = cli("queue", "--minutes", "0.02", "--workers", "1", "--state", tmp_path)
    assert result.returncode == 0 and result.stdout.startswith(
        "original: started\noriginal: paused"
    )
