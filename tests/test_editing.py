"""What must hold for any edit, and how edits compare with the ray tracer's truth."""

import itertools
import json

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from conftest import PICTURE, shared_samples
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

import ocl_nb
from ocl_nb.cli.commands import main
from ocl_nb.core.devices import seeded
from ocl_nb.datasets.catalogue import GENERATORS
from ocl_nb.editing.painters import Box
from ocl_nb.experiments.slotaug.completion import alone
from ocl_nb.metrics.evaluation import score_labels

edits = st.fixed_dictionaries(
    {
        "move": st.tuples(st.floats(-500, 500), st.floats(-500, 500)),
        "scale": st.floats(0.05, 20),
        "rotate": st.floats(-720, 720),
        "hue": st.floats(-720, 720),
        "saturation": st.floats(0.1, 10),
    }
)


def undo(edit):
    factors = {name: 1 / edit[name] for name in ("scale", "saturation")}
    return {
        "move": tuple(-v for v in edit["move"]),
        "rotate": -edit["rotate"],
        "hue": -edit["hue"],
        **factors,
    }


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    steps=st.lists(st.tuples(st.integers(0, 5), edits), min_size=1, max_size=5),
    shuffle=st.randoms(),
)
def test_any_edits_render_and_their_inverses_undo_them(scene, steps, shuffle):
    targets, edited = [*scene.objects, "background"], scene
    for index, edit in steps:
        edited = edited.edit(targets[index], **edit)
    assert edited.render().size == edited.reconstruction().size == (320, 240)
    assert edited.labels.max() <= len(edited.objects)

    shuffle.shuffle(steps)
    for index, edit in steps:
        edited = edited.edit(targets[index], **undo(edit))
    assert edited.render() == scene.render() and edited.reconstruction() == scene.reconstruction()


@pytest.mark.parametrize(
    "edit", [{"scale": 1e-9}, {"scale": 1e9}, {"move": (1e30, 0)}, {"saturation": 0}]
)
def test_extreme_edits_leave_the_other_objects_or_cover_them(scene, edit):
    edited = scene.edit((127, 129), **edit)
    assert edited.reconstruction().size == (320, 240)
    assert edited.object_at((244, 95)).id in {
        scene.object_at(p).id for p in [(244, 95), (127, 129)]
    }


def test_the_lower_of_two_overlapping_objects_is_in_front(scene):
    def lowest_row(thing):
        return thing.mask.any(1).nonzero()[0].max()

    for moving, still in itertools.permutations(scene.objects, 2):
        for lead in (-6, 6):
            move = still.centre[0] - moving.centre[0], lowest_row(still) - lowest_row(moving) + lead
            edited = scene.edit(moving, move=move)
            both = ndimage.shift(moving.mask, move[::-1], order=0) & still.mask
            both = ndimage.binary_erosion(both, iterations=2)
            assert (
                both.any()
                and (edited.ids[both] == (moving if lead > 0 else still).id).mean() > 0.95
            )


def test_a_removed_object_leaves_no_crumb(model):
    for sample in ocl_nb.datasets.open(PICTURE.parent):
        scene = model.parse(sample)
        empty = np.asarray(scene.remove(scene.objects).render()).astype(float)
        specks = np.abs(empty - ndimage.median_filter(empty, (15, 15, 1))).max(-1)
        assert specks[sample.labels.numpy() > 0].max() < 16
        assert (empty.max(-1) - empty.min(-1)).max() < 30  # and no colour


@pytest.mark.parametrize("size", [(160, 120), (1280, 960), (333, 217)])
def test_any_size_gives_the_same_objects(model, scene, size):
    resized = model.parse(Image.open(PICTURE).resize(size, Image.Resampling.BICUBIC))
    assert resized.labels.shape == size[::-1] and len(resized.objects) == len(scene.objects)
    back = np.array(Image.fromarray(resized.labels).resize((320, 240), Image.Resampling.NEAREST))
    assert score_labels(torch.tensor(scene.labels)[None], torch.tensor(back)[None])["ari"] > 0.93
    assert resized.edit(resized.objects[0], move=(5, 5), hue=90).render().size == size


@pytest.mark.parametrize("shape", [(1, 1), (2, 700), (700, 3), (64, 64)])
def test_a_blank_picture_of_any_shape_is_a_valid_scene(model, shape):
    blank = model.parse(np.full(shape, 125, np.uint8))
    assert blank.labels.shape == shape and blank.reconstruction().size == shape[::-1]
    assert blank.remove(blank.objects).edit("background", move=(1, 1)).render().size == shape[::-1]


def pixels(scene):
    return np.asarray(scene.render()).astype(int)


def test_far_from_an_edit_every_byte_is_kept(scene):
    small = scene.object_at((169, 69))
    for edited in (
        scene.edit(small, move=(-30, -10), scale=1.2, hue=90),
        scene.edit(small, colour="yellow"),
        scene.duplicate(small, move=(-30, -10)),
        scene.remove(small),
    ):
        changed = (pixels(edited) != pixels(scene)).any(-1)
        changed[10:125, 85:225], some = False, changed.any()
        assert some and not changed.any()
    apart = scene.object_at((73, 100))
    assert scene.send_back(apart).render() == scene.bring_forward(apart).render() == scene.picture


def test_a_whole_pixel_move_carries_the_texture_exactly(scene):
    sphere = scene.object_at((127, 129))
    inside = ndimage.binary_erosion(sphere.mask, iterations=4)
    moved = np.roll(pixels(scene.edit(sphere, move=(60, 55))), (-55, -60), (0, 1))
    assert np.array_equal(moved[inside], pixels(scene)[inside])


def test_a_named_colour_paints_grey_and_keeps_its_shading(model):
    scene = model.parse(PICTURE.with_name("003.png"))
    grey = scene.object_at((152, 160))
    painted, inside = (
        scene.edit(grey, colour="blue"),
        ndimage.binary_erosion(grey.mask, iterations=3),
    )
    assert np.ptp(grey.colour) < 12
    for picture in (painted.render(), painted.reconstruction()):
        red, _, blue = np.asarray(picture)[inside].mean(0)
        assert blue > 1.8 * red
    assert np.corrcoef(pixels(scene)[inside].max(1), pixels(painted)[inside].max(1))[0, 1] > 0.9


def test_sending_back_uncovers_what_was_hidden_and_changes_nothing_else(model):
    scene = model.parse(PICTURE.with_name("002.png"))
    large, small = scene.object_at((165, 165)), scene.object_at((143, 115))
    for swapped in (scene.send_back(large), scene.bring_forward(small)):
        assert swapped.object_at((143, 115)).area > 1.5 * small.area
        changed = (pixels(swapped) != pixels(scene)).any(-1)
        assert not changed[~ndimage.binary_dilation(swapped.ids == small.id, iterations=4)].any()
    assert scene.send_back(large).bring_forward(large).render() == scene.picture


def test_an_object_moved_in_from_the_border_is_whole(model, scene):
    cut = model.parse(scene.picture.crop((70, 0, 320, 240)))
    whole, half = scene.object_at((73, 100)), cut.object_at((8, 100))
    assert half.area < 0.65 * whole.area
    assert abs(cut.edit(half, move=(150, 90)).object_at((158, 190)).area / whole.area - 1) < 0.2


def test_pasting_works_between_sizes_and_models(model, scene):
    sphere = scene.object_at((127, 129))
    larger = model.parse(Image.open(PICTURE.with_name("005.png")).resize((640, 480)))
    room = ocl_nb.load("psgnet-playroom").parse(
        ocl_nb.datasets.generate("playroom", 1, size=(120, 160))[0]
    )
    for target, to, share in ((larger, (120, 400), 4), (room, (30, 100), 1 / 4)):
        pasted = target.paste(sphere, to)
        pasted = pasted.bring_forward(pasted.objects[-1])
        copy = pasted.object_at(to)
        assert abs(copy.area / sphere.area / share - 1) < 0.08
        assert np.allclose(copy.colour, sphere.colour, atol=6)
        red, green, _ = pasted.reconstruction().getpixel((to[0], to[1] + 8))
        assert red > 1.4 * green and pasted.remove(copy).render() == target.picture


def test_strips_leave_no_seam(model, monkeypatch):
    def edited():
        scene = model.parse(Image.open(PICTURE).resize((640, 480)))
        return pixels(scene.edit((254, 258), move=(150.5, -40), scale=1.3, rotate=20, hue=60))

    at_once = edited()
    monkeypatch.setattr(Box.bands, "__defaults__", (20_000,))
    assert np.abs(edited() - at_once).max() <= 3


def test_psgnet_takes_the_shadow_away_with_the_object():
    generator, model, errors = GENERATORS["primitives"], ocl_nb.load("psgnet-primitives"), []
    with seeded("shadows"):
        rooms = generator.describe(4)
    for room, empty in zip(
        *(generator.draw(each, 96, 96) for each in (rooms, alone(rooms, 99))), strict=True
    ):
        scene, truth = model.parse(room), empty.image.permute(1, 2, 0).numpy().astype(int)
        shadow = ((truth - pixels(scene)).min(-1) > 10) & (room.labels.numpy() == 0)
        errors.append(
            [np.abs(pixels(s) - truth)[shadow].mean() for s in (scene, scene.remove(scene.objects))]
        )
    before, after = np.mean(errors, 0)
    assert after < 0.4 * before


def test_the_six_true_moves_are_ten_times_closer_than_doing_nothing(model):
    folder, errors = shared_samples("clevr_blender"), []
    for number in range(6):
        moved = json.loads((folder / f"{number:03}.json").read_text())["moved"]
        old, new = (np.array(moved[f"{when}_pixel_coords"][:2]) for when in ("old", "new"))
        scene = model.parse(folder / f"{number:03}.png")
        truth = np.asarray(Image.open(folder / f"{number:03}_moved.png").convert("RGB"))
        errors.append(
            [
                np.square(pixels(s) - truth).mean()
                for s in (scene, scene.edit(old, move=tuple(new - old)))
            ]
        )
    nothing, ours = np.mean(errors, 0)
    assert ours < nothing / 10


def test_the_command_line_makes_the_same_edits(model, scene, tmp_path):
    other, out = PICTURE.with_name("003.png"), tmp_path / "out.png"
    sphere, cube = scene.object_at((127, 129)), model.parse(other).object_at((131, 88))
    pasted = scene.paste(cube, (230, 110), scale=0.8)
    for options, wanted in {
        ("--at", "127,129", "--duplicate", "--colour", "#20c040"): scene.duplicate(
            sphere, colour="#20c040"
        ),
        ("--at", "127,129", "--move", "110,-14", "--send-back"): scene.edit(
            sphere, (110, -14)
        ).send_back(sphere),
        (
            "--at",
            "131,88",
            "--paste",
            other,
            "--to",
            "230,110",
            "--scale",
            "0.8",
            "--bring-forward",
        ): pasted.bring_forward(pasted.objects[-1]),
    }.items():
        result = CliRunner().invoke(main, ["edit", *map(str, (PICTURE, *options, "-o", out))])
        assert result.exit_code == 0, result.output
        assert Image.open(out).tobytes() == wanted.render().tobytes()
    both = CliRunner().invoke(
        main, ["edit", str(PICTURE), "--at", "1,1", "--remove", "--duplicate", "-o", str(out)]
    )
    assert both.exit_code == 2 and "one of --remove" in both.output
