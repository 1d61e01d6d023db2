"""PSGNet through the public interface: awkward pictures, presets, training and the commands."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from conftest import shared_samples

import ocl_nb
from ocl_nb.cli.commands import main
from ocl_nb.core.model import any_picture
from ocl_nb.core.pictures import to_image
from ocl_nb.datasets import generate
from ocl_nb.psg.extensions.model import preset
from ocl_nb.psg.graph import lookup
from ocl_nb.psg.settings import ABLATIONS
from ocl_nb.psg.shapes import is_backdrop
from ocl_nb.zoo.recipes import build

SHIPPED = ["psgnet-primitives", "psgnet-playroom", "psgnet-rgb"]


def noise(height, width):
    return torch.rand(3, height, width, generator=torch.Generator().manual_seed(0))


def assert_valid(graph, caps):
    """Every pixel has a valid node at every level, within the caps, and the levels nest."""
    for name, level in graph.levels.items():
        assert level.nodes.valid.sum() <= caps[name != "P1"]
        assert lookup(level.nodes.valid, level.segments).all()
        assert level.nodes.texture.isfinite().all() and level.nodes.shape.isfinite().all()
        if name != "P1":
            below = graph.levels[level.source].segments
            assert torch.equal(lookup(level.parents, below), level.segments)
    assert is_backdrop(graph.level().nodes).any()
    json.loads(graph.to_json(), parse_constant=pytest.fail)


@pytest.fixture(scope="module", params=SHIPPED)
def model(request):
    return ocl_nb.load(request.param)


@pytest.mark.parametrize("level", [0.0, 0.5, 1.0])
def test_a_blank_picture_has_no_objects(model, level):
    with any_picture(model):
        scene = model.parse(torch.full((3, 48, 64), level))
    assert_valid(scene.graph, model.settings.caps)
    assert scene.objects == [] and not scene.labels.any()


@pytest.mark.parametrize("size", [(1, 1), (2, 700), (300, 5), (64, 64), (481, 333)])
def test_noise_of_any_shape_gives_a_valid_scene(model, size):
    with any_picture(model):
        scene = model.parse(noise(*size))
    assert_valid(scene.graph, model.settings.caps)
    assert scene.labels.shape == size
    edited = scene.edit(scene.objects[:2], move=(3, 1), scale=1.2)
    for picture in (edited.render(), edited.reconstruction(), scene.graph.draw()):
        assert picture.size == size[::-1]


def test_more_segments_than_the_caps(model):
    capped = build(replace(model.settings, caps=(40, 2))).to(model.device)
    capped.load_state_dict(model.state_dict(), strict=False)
    graph = capped.parse(generate("clutter", 1)[0]).graph
    assert_valid(graph, (40, 2))
    assert graph.level("P1").overflow > 0 and len(graph.nodes("P1")) == 40


def test_a_graph_is_the_same_in_another_process():
    script = (
        "import ocl_nb; room = ocl_nb.datasets.generate('playroom', 1)[0];"
        "print(ocl_nb.load('psgnet-playroom').parse(room).graph.to_json());"
        "import sys; assert not {'IPython', 'ipywidgets', 'nbdev'} & set(sys.modules)"
    )
    other = subprocess.check_output([sys.executable, "-c", script], text=True).strip()
    room = generate("playroom", 1)[0]
    same = other == ocl_nb.load("psgnet-playroom").parse(room).graph.to_json()
    assert same  # not compared in the assert: pytest would diff half a megabyte


@pytest.mark.parametrize(
    "name, data, least",
    [
        ("psgnet-primitives", "primitives", {"recall": 0.9, "miou": 0.85, "boundf": 0.8}),
        ("psgnet-playroom", "playroom", {"recall": 0.85, "miou": 0.75, "boundf": 0.75}),
        ("psgnet-rgb", "multi-dsprites", {"recall": 0.7}),
    ],
)
def test_shipped_weights_find_objects(name, data, least):
    scores = ocl_nb.evaluate(name, data, "psgnet", count=40)
    assert all(scores[key] >= value for key, value in least.items()), scores


def test_the_rgb_model_transfers_to_clevr():
    assert ocl_nb.evaluate("psgnet-rgb", shared_samples("clevr_blender"), "psgnet")["recall"] >= 0.7


VARIANTS = {
    **{f"paper {variant}": preset("paper", variant, size=32) for variant in ("S", "M", "S-RGB")},
    **{name: preset("fast", "M", size=32, **changes) for name, changes in ABLATIONS.items()},
}


@pytest.mark.parametrize("name", VARIANTS)
def test_every_preset_and_ablation_learns_to_paint(name):
    clips, errors = generate("playroom-clips", 1, size=(32, 32)).unlabelled(), []
    torch.manual_seed(0)
    model = build(VARIANTS[name])
    optimiser = torch.optim.Adam(model.parameters(), 3e-4)
    for _ in range(6):
        torch.manual_seed(0)
        losses = model.loss(clips, torch.zeros(()))
        optimiser.zero_grad()
        losses["loss"].backward()
        optimiser.step()
        errors.append(losses["QTR"].item())
    assert errors[-1] < errors[0]
    assert_valid(model.parse(clips[0, 0]).graph, model.settings.caps)


@pytest.mark.parametrize("recipe", SHIPPED)
def test_a_recipe_trains_and_loads_again(recipe, tmp_path):
    trained = ocl_nb.train(recipe, tmp_path, steps=2)
    loaded, room = ocl_nb.load(tmp_path), generate("playroom", 1)[0]
    assert loaded.settings == trained.settings
    assert np.array_equal(loaded.parse(room).labels, trained.parse(room).labels)


def test_the_edit_command_moves_an_object_and_nothing_else(tmp_path):
    room = generate("primitives", 5, size=(192, 192))[4]
    to_image(room.image).save(picture := tmp_path / "room.png")
    model = ocl_nb.load("psgnet-primitives")
    before = model.parse(picture)
    x, y = before.objects[0].centre
    options = ["--at", f"{x},{y}", "--move", "0,15", "--model", "psgnet-primitives"]
    result = CliRunner().invoke(main, ["edit", str(picture), *options, "-o", f"{tmp_path}/out.png"])
    assert result.exit_code == 0, result.output

    after = np.array([thing.centre for thing in model.parse(tmp_path / "out.png").objects])
    wanted = np.array([(x, y + 15), *(thing.centre for thing in before.objects[1:])])
    assert np.linalg.norm(wanted[:, None] - after, axis=-1).min(1).max() < 5
