"""The shipped models, on pictures from other renderers."""

import csv

import torch
from conftest import shared_samples

import ocl_nb
from ocl_nb.datasets.synthetic.tetrominoes import TILE


def test_blender_scenes(model):
    scores = ocl_nb.evaluate(model, shared_samples("clevr_blender"))
    assert scores["pictures"] == 24
    assert scores["ari"] >= 0.97 and scores["fg_ari"] >= 0.94 and scores["miou"] >= 0.95


def test_object_counts_in_clevr_hans(model):
    folder = shared_samples("clevr_hans")
    rows = list(csv.DictReader((folder / "object_counts.csv").read_text().splitlines()))
    right = [len(model.parse(folder / row["file"]).objects) == int(row["objects"]) for row in rows]
    assert len(right) == 24 and sum(right) >= 21


def test_deepmind_tetrominoes():
    records = ocl_nb.datasets.open(shared_samples("tetrominoes") / "tetrominoes_mini.tfrecords")
    for record in records:
        for piece in range(3):
            pixels = (record.labels == piece + 1).nonzero()
            assert len(pixels) == 100 and torch.equal(
                pixels.amin(0), record.properties["corner"][piece]
            )
            row, column = pixels[0]
            tile = record.properties["rgb"][piece, :, None, None] * torch.tensor(TILE)
            assert (record.image[:, row : row + 5, column : column + 5] == tile).all()
    scores = ocl_nb.evaluate("slotaug-tetrominoes", records)
    assert scores["pictures"] == 10 and scores["miou"] >= 0.9
