"""What must hold for any edit, and how edits compare with the ray tracer's truth."""

import itertools

import numpy as np
import pytest
import torch
from conftest import PICTURE
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

import ocl_nb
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
