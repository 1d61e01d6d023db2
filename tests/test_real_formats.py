"""The readers, on files that the data sets' own makers wrote."""

import pytest
import torch
from conftest import shared_samples
from torch.utils.data import DataLoader

from ocl_nb import datasets
from ocl_nb.core.grids import unproject
from ocl_nb.datasets.synthetic.clevr import COLOURS, VOCABULARY


def opened(name, **options):
    return datasets.open(shared_samples(name), **options)


@pytest.mark.parametrize(
    ("name", "count", "masks"),
    [
        ("clevr_blender", 24, 24),
        ("clevr_hans", 24, 0),
        ("clevr_v1", 5, 0),
        ("clevr_with_masks", 2, 2),
        ("clevrtex", 3, 0),
        ("kubric", 1, 1),
        ("natural", 4, 0),
        ("ptr", 1, 1),
        ("tdw", 2, 2),
        ("tetrominoes", 10, 10),
        ("video", 8, 0),
    ],
)
def test_no_mask_or_pass_is_taken_for_a_picture(name, count, masks):
    samples = list(opened(name))
    assert len(samples) == count and sum(s.labels is not None for s in samples) == masks


def test_splits_crops_and_clips():
    assert len(opened("clevr_hans", split="val")) == len(opened("clevr_hans", split="train")) == 12
    (batch,) = DataLoader(opened("clevr_v1", split="validation", crop=True), 8, num_workers=1)
    assert batch.image.shape == (2, 3, 128, 128)
    assert torch.equal(opened("video", frames=4)[1].image, opened("video")[4:].image)
    assert len(opened("clevr_with_masks", max_objects=7)) == 1


def test_a_real_clevr_scene_file(tmp_path):
    """Its picture is not among the samples, so another stands in under that name."""
    root = shared_samples("clevr_v1")
    (tmp_path / "scenes").symlink_to(root / "scenes")
    (folder := tmp_path / "images" / "val").mkdir(parents=True)
    (folder / "CLEVR_val_000000.png").symlink_to(root / "images/val/CLEVR_val_000013.png")
    known = datasets.open(tmp_path)[0].properties
    first = [words[known[name][0]] for name, words in VOCABULARY.items()]
    assert first == ["cylinder", "large", "rubber", "brown"]


def test_clevr_with_masks_has_its_colours_the_right_way_round():
    first, second = opened("clevr_with_masks")
    assert (first.labels.max(), second.labels.max()) == (7, 8)
    palette = torch.nn.functional.normalize(torch.tensor(COLOURS).float(), dim=1)
    for index in range(7):
        column, row, _ = first.properties["pixel_coords"][index].long()
        assert first.labels[row, column] == index + 1
        linear = (first.rgb[:, first.labels == index + 1] ** 2.2).mean(1)
        assert (palette @ linear).argmax() == first.properties["color"][index]


def test_ptr_masks_lie_on_their_furniture():
    (scene,) = opened("ptr")
    assert scene.properties["category"].tolist() == [2, 1, 1, 0, 2, 0]
    for label, (column, row, _) in enumerate(scene.properties["pixel_coords"], start=1):
        pixels, centre = (scene.labels == label).nonzero(), torch.stack([row, column])
        assert (pixels.amin(0) <= centre).all() and (centre <= pixels.amax(0)).all()


def test_tdw_depth_and_normals_describe_one_surface():
    folder = opened("tdw/lesson")
    (scene,) = folder
    assert scene.labels.unique().tolist() == [0, 1, 2, 3, 4]
    assert (round(float(scene.depth.min()), 1), round(float(scene.depth.max()), 1)) == (1.8, 9.9)
    y, x = torch.meshgrid(*[(torch.arange(256) - 127.5) / 128] * 2, indexing="ij")
    points = unproject(torch.stack([x, y], -1), scene.depth[..., None], folder.focal())
    from_depth = torch.linalg.cross(*torch.gradient(points, dim=(0, 1)))
    assert torch.cosine_similarity(from_depth, scene.normals.permute(1, 2, 0), -1).median() > 0.99


def test_kubrics_floor_is_the_background():
    (scene,) = opened("kubric")
    assert scene.labels.unique().tolist() == [0, 1] and scene.labels[0, 0] == 0
    ball = scene.labels == 1
    assert scene.depth[ball].mean() < scene.depth[~ball & ball.any(1, keepdim=True)].mean()
