"""Two processes under torchrun take the steps that one would."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from conftest import PICTURE, ROOT

import ocl_nb
from ocl_nb.core import devices
from ocl_nb.core.processes import is_first, join
from ocl_nb.training import plan
from ocl_nb.training.step import Stepper
from ocl_nb.zoo.recipes import RECIPES, build

pytestmark = pytest.mark.slow
COMPARED = ["slotaug-clevr", "psgnet-primitives", "psgnet-playroom", "psgnet-rgb"]


def first_step(name):
    """The losses and the gradient of a step on three pictures, which two cannot share evenly."""
    recipe = RECIPES[name]
    with devices.seeded("weights"):
        model = build(recipe.settings)
    pictures = ocl_nb.datasets.generate(recipe.data, 4, "train", (48, 64), maps=recipe.maps)
    losses = Stepper(model, pictures, replace(recipe.cpu.plan, batch_size=3, clip=1e9))(0)
    return losses, torch.cat([p.grad.flatten() for p in model.parameters() if p.grad is not None])


def train(run):
    options = {"settings": {"batch_size": 4}, "steps": 6, "device": "cpu"}
    return ocl_nb.train("slotaug-tetrominoes", run, data=PICTURE.parent, **options).state_dict()


def work(folder):
    """What each launched process does. In float32, so that only the order of sums differs."""
    devices.has_bf16 = plan.has_bf16 = lambda device: False
    join(torch.device("cpu"))
    written = set()

    def note_writes(event, arguments):
        if event == "open" and "w" in str(arguments[1]) or event == "os.mkdir":
            written.add(str(arguments[0]))

    sys.addaudithook(note_writes)
    found = {name: first_step(name) for name in COMPARED} | {"weights": train(folder / "run")}
    found["written"] = [path for path in written if path.startswith(str(folder))]
    torch.save(found, folder / ("first.pt" if is_first() else "second.pt"))


def torchrun(count, *arguments):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--standalone"]
    options = ["--local-addr", "127.0.0.1", "--nproc-per-node", count]
    command = list(map(str, [*launcher, *options, *arguments]))
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=600)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    one, two = tmp_path_factory.mktemp("one"), tmp_path_factory.mktemp("two")
    subprocess.run([sys.executable, __file__, one], check=True, cwd=ROOT)
    launched = torchrun(2, __file__, two)
    assert launched.returncode == 0, launched.stderr
    return [torch.load(path) for path in (one / "first.pt", two / "first.pt", two / "second.pt")]


@pytest.mark.parametrize("name", COMPARED)
def test_a_shared_step_is_the_same_step(results, name):
    (losses, gradient), (shared_losses, shared_gradient) = results[0][name], results[1][name]
    torch.testing.assert_close(shared_losses, losses, rtol=1e-3, atol=1e-6)
    assert (shared_gradient - gradient).norm() < 1e-3 * gradient.norm()


def test_a_run_ends_with_the_same_weights(results):
    alone, first, second = (result["weights"] for result in results)
    torch.testing.assert_close(second, first, atol=0, rtol=0)
    with devices.seeded("weights", 0):
        start = build(RECIPES["slotaug-tetrominoes"].settings).state_dict()
    apart, moved = (
        torch.cat([(alone[key] - other[key]).flatten() for key in alone]).norm()
        for other in (first, start)
    )
    assert apart < 0.01 * moved


def test_only_the_first_process_writes(results):
    assert any("checkpoint" in path for path in results[1]["written"])
    assert results[2]["written"] == []


def test_the_command_line_under_torchrun(tmp_path):
    command = ["-m", "ocl_nb", "train", "slotaug-tetrominoes", "--minutes", "0.02", "-o", tmp_path]
    result = torchrun(2, *command)
    assert result.returncode == 0 and result.stdout.count("Finished ") == 1, result.stderr
    header = json.loads((tmp_path / "run.json").read_text())
    assert header["step"] == header["plan"]["steps"] and header["hardware"].startswith("2 x ")


if __name__ == "__main__":
    work(Path(sys.argv[1]))
