"""A model of one's own, several seeds, and every setting at its limits."""

import csv
import json
from dataclasses import dataclass, fields, replace

import pytest
import torch
from conftest import PICTURE, run
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import ocl_nb
from ocl_nb.core.settings import changed, rule_of
from ocl_nb.zoo.recipes import ARCHITECTURES, RECIPES, build


@dataclass(frozen=True)
class TintSettings:
    groups: int = 3


class Tints(ocl_nb.Model):
    """Sorts pixels by colour. It is registered nowhere, and has only `forward` and `loss`."""

    def __init__(self, settings):
        super().__init__()
        self.settings, self.sort = settings, torch.nn.Conv2d(3, settings.groups, 1)

    def forward(self, images):
        masks = self.sort(8 * images - 4).softmax(1)
        colours = masks.flatten(2) @ images.flatten(2).mT / masks.sum((2, 3))[..., None]
        return ocl_nb.Output(colours, masks, torch.ones(colours.shape[:2], dtype=torch.bool))

    def loss(self, batch, progress):
        out = self(batch.rgb)
        return {
            "loss": (torch.einsum("bkc,bkhw->bchw", out.slots, out.masks) - batch.rgb)
            .square()
            .mean()
        }


def test_a_model_of_ones_own_trains_loads_and_is_scored(tmp_path):
    model = ocl_nb.train(Tints(TintSettings(4)), tmp_path, data=PICTURE.parent, steps=4)
    again = ocl_nb.load(tmp_path)
    assert type(again) is Tints and again.settings.groups == 4
    torch.testing.assert_close(again.state_dict(), model.state_dict())
    assert ocl_nb.evaluate(again, PICTURE.parent)["pictures"] == 4
    with pytest.raises(ocl_nb.InputError, match="was started with model="):
        ocl_nb.train(Tints(TintSettings(5)), tmp_path, data=PICTURE.parent, steps=4)

    rows = list(csv.DictReader((tmp_path / "curves.csv").read_text().splitlines()))
    logged = EventAccumulator(str(tmp_path / "tensorboard")).Reload().Scalars("loss")
    assert [each.value for each in logged] == pytest.approx([float(row["loss"]) for row in rows])
    assert len(rows) == 4 and rows[-1]["validation_ari"]


def test_seeds_differ_and_are_reported_as_mean_and_deviation(tmp_path):
    models = ocl_nb.train(Tints(TintSettings()), tmp_path, "two-sprites", steps=2, seeds=2)
    assert not torch.equal(models[0].sort.weight, models[1].sort.weight)
    each = [ocl_nb.evaluate(model, "two-sprites", count=4)["ari"] for model in models]
    both = json.loads(
        run("evaluate", tmp_path, "--data", "two-sprites", "--count", 4, "--json").stdout
    )
    assert both["ari"] == pytest.approx(sum(each) / 2)
    assert both["ari_sd"] == pytest.approx(abs(each[0] - each[1]) / 2**0.5)


def test_a_short_run_says_what_it_found_and_that_it_has_not_learned(tmp_path):
    options = "--data", PICTURE.parent, "--steps", 1, "--set", "batch_size=2", "-o", tmp_path
    said = run("train", "slotaug-tetrominoes", *options).stdout
    assert "4 pictures, 4 masks" in said and "has not learned" in said
    assert "include training pictures" in run("evaluate", tmp_path, "--data", PICTURE.parent).stdout


@pytest.mark.parametrize(
    ("recipe", "change", "cause"),
    [
        ("slotaug-clevr", "view=0", "at least 0.25"),
        ("slotaug-clevr", "slots=1000000", "at most 64"),
        ("slotaug-clevr", "batch_size=1000000000", "at most 4096"),
        ("slotaug-clevr", "encoder_width=10", "do not make a network"),
        ("slotaug-clevr", "decoder=srt", "no setting 'decoder'"),
        ("slotaug-clevr-paper", "blocks=5", "never reads it"),
        ("psgnet-primitives", "p3_cut=2", "never reads it"),
        ("psgnet-rgb", "caps=[100000,5]", "at most 2048"),
    ],
)
def test_a_useless_setting_is_refused_before_any_work(tmp_path, recipe, change, cause):
    result = run("train", recipe, "--set", change, "-o", tmp_path / "run")
    assert result.exit_code == 1 and cause in result.stderr and not (tmp_path / "run").exists()


def test_every_number_of_every_architecture_has_limits():
    for name, (_, kind) in ARCHITECTURES.items():
        numbers = [f.name for f in fields(kind) if f.type in (int, float)]
        assert name == "mae" or all(rule_of(kind(), number) for number in numbers), name


SMALL = {
    "slotaug-tetrominoes": {},
    "slotaug-tetrominoes-paper": {"side": 16, "encoder_width": 8, "decoder_width": 8},
    "psgnet-playroom": {"size": 32},
    "psgnet-rgb": {"size": 32},
    "monet-sprites": {},
    "iodine-sprites": {},
    "op3-sprites": {},
}


@pytest.mark.slow
@pytest.mark.parametrize("name", SMALL)
def test_each_number_at_its_least_or_odd_works_or_is_refused_by_name(name):
    recipe = RECIPES[name]
    settings, batch = (
        replace(recipe.settings, **SMALL[name]),
        ocl_nb.datasets.generate(recipe.data, 1),
    )
    for field in (field for field in fields(settings) if field.type in (int, float)):
        low = field.type(rule_of(settings, field.name).low)
        for value in (low, low + 1, low + 3) if field.type is int else [low]:
            try:
                model = build(changed(settings, {field.name: value}))
            except ocl_nb.InputError:
                continue
            assert model.loss(batch.unlabelled(), torch.tensor(0.5))["loss"].isfinite(), field.name
            model.eval().parse(torch.rand(3, 21, 30))
