"""One picture, saved as people save them, has the same objects; and is known for its kind."""

import json
import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
import skimage.data
import tifffile
import torch
from conftest import PICTURE, ROOT, shared_samples
from PIL import Image
from test_cli import run

import ocl_nb
from ocl_nb.metrics.evaluation import score_labels

pytestmark = pytest.mark.filterwarnings("error::ocl_nb.UnfamiliarPicture")


def turned(image, path):
    exif = Image.Exif()
    exif[0x0112] = 6
    image.rotate(90, expand=True).save(path, exif=exif)


SAVERS = {
    "a.jpg": Image.Image.save,
    "a.webp": Image.Image.save,
    "a.avif": Image.Image.save,
    "a.tiff": lambda image, path: image.save(path, compression="tiff_lzw"),
    "alpha.png": lambda image, path: image.convert("RGBA").save(path),
    "palette.png": lambda image, path: image.quantize().save(path),
    "dithered.png": lambda image, path: image.convert("P").save(path),
    "deep.tif": lambda image, path: tifffile.imwrite(path, np.asarray(image) * np.uint16(257)),
    "cmyk.jpg": lambda image, path: image.convert("CMYK").save(path),
    "cmyk.tif": lambda image, path: image.convert("CMYK").save(path),
    "turned.jpg": turned,
    "turned.tif": turned,
    "Été à la mer (2).PNG": Image.Image.save,
}


@pytest.mark.parametrize("name", SAVERS)
def test_every_format_gives_the_same_objects(tmp_path, model, name):
    for original in (PICTURE, PICTURE.with_name("003.png")):
        SAVERS[name](Image.open(original), tmp_path / name)
        (sample,) = ocl_nb.datasets.open(tmp_path)
        clean, saved = model.parse(original), model.parse(sample)
        assert len(saved.objects) == len(clean.objects)
        scores = score_labels(*(torch.tensor(scene.labels)[None] for scene in (clean, saved)))
        assert scores["miou"] > 0.9


@pytest.mark.parametrize("name", ["slotaug-clevr", "psgnet-rgb"])
def test_grey_and_tiny_pictures(name):
    model, image = ocl_nb.load(name, "cpu"), Image.open(PICTURE)
    assert len(model.parse(image.convert("L")).objects) >= 3
    assert model.parse(image.resize((1, 1))).labels.tolist() == [[0]]
    for size in [(1, 40), (40, 1), (2, 2)]:
        assert model.parse(image.resize(size)).reconstruction().size == size


def test_a_picture_past_the_limit_is_refused_from_its_header(tmp_path, model):
    """The file claims 100 megapixels, and holds none."""
    header = b"IHDR" + struct.pack(">IIBBBBB", 10_000, 10_000, 8, 2, 0, 0, 0)
    chunks = [
        struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c))
        for c in (header, b"IDAT")
    ]
    (tmp_path / "huge.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(chunks))
    with pytest.raises(ocl_nb.InputError, match="huge.png is 10000x10000; the limit"):
        model.parse(tmp_path / "huge.png")


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        "segment",
        "segment --model psgnet-photo",
        "edit --at 2250,2280 --at 4320,1680 --move 300,200 --scale 1.2 --hue 90",
    ],
)
def test_24_megapixels_fit_in_2_gb(tmp_path, command):
    Image.open(PICTURE).resize((5660, 4245), Image.Resampling.BICUBIC).save(tmp_path / "big.jpg")
    script = (
        "import sys; from ocl_nb.cli.commands import main;"
        "main(sys.argv[1:], standalone_mode=False);"
        "print(next(line for line in open('/proc/self/status') if 'VmHWM' in line).split()[1])"
    )
    if sys.platform != "linux":
        pytest.skip("the peak is read from /proc")
    out = tmp_path / ("out.jpg" if "edit" in command else "out")
    arguments = [sys.executable, "-c", script, *command.split(), tmp_path / "big.jpg", "-o", out]
    output = subprocess.check_output(arguments, text=True, cwd=ROOT)
    print(f"{command}: {1024 * int(output.split()[-1]) / 1e9:.2f} GB")
    assert 1024 * int(output.split()[-1]) < 2e9
    assert Image.open(out if "edit" in command else out / "big_labels.png").size == (5660, 4245)


@pytest.mark.parametrize("size", [(40, 30), (96, 72), (128, 128), (1600, 1200)])
def test_no_false_alarm_at_any_size(model, size):
    assert model.parse(Image.open(PICTURE).resize(size)).objects


@pytest.mark.parametrize("name", ["clevr_blender", "clevr_hans", "clevr_v1", "clevr_with_masks"])
def test_real_clevr_is_the_models_own_kind(model, name):
    with torch.no_grad():
        for sample in ocl_nb.datasets.open(shared_samples(name)):
            assert model.domain.ood_score(model.summary(sample.rgb[None])) < model.tolerance


@pytest.mark.parametrize("name", ["slotaug-clevr", "slotaug-tetrominoes", "psgnet-playroom"])
def test_photographs_are_declined(name):
    model = ocl_nb.load(name, "cpu")
    for photograph in (skimage.data.astronaut(), skimage.data.coffee(), skimage.data.rocket()):
        with pytest.warns(ocl_nb.UnfamiliarPicture, match="psgnet-photo"):
            assert not model.parse(photograph).objects


def test_the_command_line_says_what_to_do(tmp_path):
    Image.fromarray(skimage.data.chelsea()).save(cat := tmp_path / "cat.jpg")
    named = "--model", "slotaug-clevr"
    result = run("segment", cat, PICTURE, "-o", tmp_path, *named)
    (line,) = result.stderr.splitlines()
    assert "cat.jpg" in line and "psgnet-photo" in line and "--anyway" in line
    notes = json.loads((tmp_path / "cat.json").read_text())
    assert notes["objects"] == [] and "unlike" in notes["notice"]

    result = run("edit", cat, "--at", "200,150", "--hue", "90", "-o", tmp_path / "out.png", *named)
    assert result.exit_code == 1 and "unlike" in result.stderr

    assert not run("segment", cat, "--anyway", "-o", tmp_path).stderr
    assert json.loads((tmp_path / "cat.json").read_text())["objects"]


def test_evaluation_scores_the_answer_that_parse_would_withhold(model):
    assert ocl_nb.evaluate(model, "tetrominoes", count=2)["fg_ari"] > 0 and model.domain
