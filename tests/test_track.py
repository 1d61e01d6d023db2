"""`ocl-nb track` and `model.track`."""

import itertools
import json

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from PIL import Image

import ocl_nb
from ocl_nb.cli.commands import main
from ocl_nb.core.pictures import to_image
from ocl_nb.datasets import generate
from ocl_nb.psg.tracking import kept_identity


def track(*arguments):
    return CliRunner().invoke(main, ["track", *map(str, arguments)])


def save_frames(frames, folder):
    folder.mkdir()
    for number, frame in enumerate(frames):
        to_image(frame).save(folder / f"frame{number}.png")
    return folder


def test_the_command_keeps_identities(tmp_path):
    kept = []
    for index, clip in enumerate(generate("playroom-long", 4, size=(96, 96))):
        out = tmp_path / f"out{index}"
        result = track(save_frames(clip.image, tmp_path / f"in{index}"), "-o", out)
        assert result.exit_code == 0 and "16 frames" in result.output
        labels = np.stack([Image.open(out / f"frame{t}_labels.png") for t in range(16)])
        kept += kept_identity(clip.labels, torch.tensor(labels)).tolist()
        for thing in json.loads((out / "frame15.json").read_text())["objects"]:
            assert thing["area"] == (labels[15] == thing["label"]).sum()
    assert np.mean(kept) >= 0.75


def test_an_endless_film_is_read_a_frame_at_a_time():
    clip = generate("playroom-long", 1)[0].image
    to_and_fro = itertools.cycle([*clip, *clip.flip(0)])
    scenes = list(itertools.islice(ocl_nb.load("psgnet-playroom").track(to_and_fro), 65))
    assert np.array_equal(scenes[64].ids, scenes[0].ids)


def test_a_label_outlives_the_objects_before_it():
    model = ocl_nb.load("psgnet-primitives")
    first = model.parse(generate("primitives", 5, size=(128, 128))[4])
    (start,) = model.track([first.picture])
    fewer = start.remove(start.objects[0]).render()
    before, after = model.track([first.picture, fewer])
    assert [thing.id for thing in after.objects] == [thing.id for thing in before.objects[1:]]


@pytest.mark.parametrize("count", [0, 1])
def test_the_shortest_films(count):
    frames = [torch.zeros(3, 20, 30)] * count
    assert [s.objects for s in ocl_nb.load("psgnet-rgb").track(frames)] == [[]] * count


def test_bad_input_gets_one_sentence(tmp_path):
    good = save_frames([torch.zeros(3, 8, 8)], tmp_path / "good")
    sizes = save_frames([torch.zeros(3, 8, 8), torch.zeros(3, 8, 9)], tmp_path / "sizes")
    broken = save_frames([], tmp_path / "broken")
    (broken / "a.png").write_text("not a picture")
    out = ["-o", tmp_path / "out"]
    for arguments, words in [
        ([tmp_path / "missing", *out], "not a folder of frames"),
        ([save_frames([], tmp_path / "empty"), *out], "no pictures"),
        ([sizes, *out], "frame1.png is not the size"),
        ([broken, *out], "Cannot read"),
        ([good, "-o", good / "out"], "would be read as frames"),
        ([good, *out, "--model", "slotaug-clevr"], "cannot track"),
    ]:
        result = track(*arguments)
        assert result.exit_code == 1 and words in result.output and result.output.count("\n") == 1
