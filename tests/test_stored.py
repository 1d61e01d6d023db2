"""What users stored with the first release still opens, and its runs resume."""

import shutil

import numpy as np
import pytest
import torch
from conftest import PICTURE, ROOT, cli, shared_samples

import ocl_nb
from ocl_nb.slots.fast.model import HybridSlotAug
from ocl_nb.training.storage import CHECKPOINT, load_tensors, save_tensors, upgraded
from ocl_nb.zoo.loading import build_from

STORED = ROOT / "tests" / "stored"
SMALL = {"slot_width": 8, "encoder_width": 8, "decoder_width": 8, "batch_size": 2, "bf16": False}
RUNS = {
    "fast": ("slotaug-tetrominoes", SMALL | {"blocks": 1}),
    "paper": ("slotaug-tetrominoes-paper", SMALL | {"side": 16, "learning_rate": 0.01}),
}


@pytest.fixture(autouse=True)
def in_float32(monkeypatch):
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", "AVX2")


def drawing(model):
    board = ocl_nb.datasets.generate("tetrominoes", 1).rgb
    return model.draw(model.bind(board), 35, 35)[0]


def writable_copy(folder, to):
    shutil.copytree(folder, to, copy_function=shutil.copyfile).chmod(0o755)
    return to


@pytest.mark.parametrize("name", RUNS)
def test_an_interrupted_run_ends_as_the_first_release_ended_it(tmp_path, name):
    run, (recipe, settings) = writable_copy(STORED / name, tmp_path / "run"), RUNS[name]
    finished = torch.tensor(np.load(STORED / f"{name}-finished.npy")).float()
    before = (drawing(ocl_nb.load(run, "cpu")) - finished).square().mean()
    ocl_nb.train(recipe, run, steps=7, settings=settings, device="cpu")
    after = (drawing(ocl_nb.load(run, "cpu")) - finished).square().mean()
    assert after < 1e-6 and after < before / 20


@pytest.mark.parametrize("name", ["iodine", "op3"])
def test_a_baseline_keeps_the_form_that_it_was_released_in(tmp_path, name):
    run = writable_copy(STORED / name, tmp_path / "run")
    settings = {"latent": 4, "width": 4, "hidden": 8, "batch_size": 2, "bf16": False}
    ocl_nb.train(f"{name}-sprites", run, steps=7, settings=settings, device="cpu")
    log_masks = ocl_nb.load(run, "cpu").infer(ocl_nb.datasets.generate("two-sprites", 1).rgb)[1]
    finished = torch.tensor(np.load(STORED / f"{name}-finished.npy"))
    torch.testing.assert_close(log_masks, finished, atol=1e-3, rtol=0)


def test_a_paper_network_on_our_encoder_opens(tmp_path):
    """Format 1 could say this with flags; it is now a class of its own."""
    header = load_tensors(STORED / "paper" / CHECKPOINT)[1]
    flags = {"framed": False, "backbone": "strided", "pretrained": False, "grain": 0.0}
    old = {"format": 1, "architecture": "slotaug", "settings": header["settings"] | flags}
    weights = build_from(upgraded({}, old)[1]).state_dict(prefix="model.")
    save_tensors(tmp_path / "old.safetensors", weights, old)
    assert type(ocl_nb.load(tmp_path / "old.safetensors")) is HybridSlotAug


def test_the_shared_runs(tmp_path):
    stored = shared_samples("stored")
    assert ocl_nb.load(stored / "psgnet-finished").parse(PICTURE).graph.top == "objects"
    run = writable_copy(stored / "slotaug-interrupted", tmp_path / "run")
    sizes = dict.fromkeys(["slot_width", "encoder_width", "decoder_width"], 32)
    model = ocl_nb.train("slotaug-tetrominoes", run, steps=30, settings=sizes | {"batch_size": 2})
    finished = ocl_nb.load(stored / "slotaug-finished")
    assert (drawing(model) - drawing(finished)).square().mean() < 1e-4


def test_scenes_of_format_1_are_left_as_they_are(tmp_path):
    out = writable_copy(shared_samples("stored") / "segmented", tmp_path / "out")
    before = {path: path.read_bytes() for path in out.iterdir()}
    assert cli("segment", shutil.copy(PICTURE, tmp_path / "a.png"), "-o", out).returncode == 0
    assert all(path.read_bytes() == content for path, content in before.items())
    assert len(ocl_nb.datasets.open(tmp_path)) == 1
