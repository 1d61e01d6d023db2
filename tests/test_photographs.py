"""Any photograph, through the commands. These download DINOv2."""

import json
import shutil

import numpy as np
import pytest
import skimage.data
from conftest import PICTURE, run, shared_samples
from PIL import Image
from pycocotools.coco import COCO

import ocl_nb

pytestmark = pytest.mark.slow


@pytest.fixture
def album(tmp_path):
    (tmp_path / "album/2024").mkdir(parents=True)
    Image.fromarray(skimage.data.rocket()).save(tmp_path / "album/2024/rocket.jpg")
    shutil.copy(PICTURE, tmp_path / "album/shapes.png")
    return tmp_path / "album"


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_folder_is_exported_and_each_picture_chooses_its_model(album):
    exports = "--export", "coco", "--export", "cutouts", "--export", "vectors"
    result = run("segment", album, "-o", out := album / "out", *exports)
    assert result.exit_code == 0 and not result.stderr
    assert "rocket.json (by psgnet-photo)" in result.stdout
    assert "shapes.json (by slotaug-clevr)" in result.stdout
    coco = COCO(out / "coco.json")
    assert [each["file_name"] for each in coco.imgs.values()] == ["2024/rocket.jpg", "shapes.png"]
    labels = np.asarray(Image.open(out / "2024/rocket_labels.png"))
    for label, found in enumerate(coco.imgToAnns[1], start=1):
        assert (coco.annToMask(found) == (labels == label)).all()
        piece = np.asarray(Image.open(out / f"2024/rocket_objects/{label:03}.png"))
        assert (piece[..., 3] == 255).sum() == found["area"]
    assert np.load(out / "2024/rocket_vectors.npz")["vectors"].shape == (labels.max(), 384)

    first = (out / "coco.json").read_bytes()
    assert run("segment", album, "-o", out, *exports).stdout.count("done before") == 2
    assert (out / "coco.json").read_bytes() == first and len(ocl_nb.datasets.open(album)) == 2
    Image.fromarray(skimage.data.coffee()).save(album / "2024/rocket.jpg")
    assert run("segment", album, "-o", out, *exports).stdout.count("done before") == 1
    notes = json.loads((out / "2024/rocket.json").read_text())
    assert len(list(out.glob("2024/rocket_objects/*"))) == len(notes["objects"])


def test_a_removed_rocket_leaves_sky(album):
    picture, out = album / "2024/rocket.jpg", album / "without.png"
    assert (
        "by psgnet-photo" in run("edit", picture, "--at", "322,280", "--remove", "-o", out).stdout
    )
    before, after = (np.asarray(Image.open(each)).astype(int) for each in (picture, out))
    assert np.abs(after[150:250, 322] - before[150:250, 360]).mean() < 10
    assert (after[:, :150] == before[:, :150]).all()


def test_a_real_film_keeps_its_car_and_becomes_a_video(tmp_path):
    clip = shared_samples("davis")
    for kind in ("JPEGImages", "Annotations"):
        (tmp_path / "clip" / kind).mkdir(parents=True)
        for frame in sorted((clip / kind / "480p/car-shadow").iterdir())[:12:3]:
            shutil.copy(frame, tmp_path / "clip" / kind)
    arguments = "-o", tmp_path / "out", "--set", "cut=0.15", "--export", "video"
    assert "by psgnet-photo" in run("track", tmp_path / "clip", *arguments).stdout
    assert len(ocl_nb.datasets.open(tmp_path / "out/overlay.mp4")) == 4
    assert ocl_nb.evaluate("psgnet-photo", tmp_path / "clip", "davis")["j"] > 0.7


@pytest.mark.parametrize("name", ["psgnet-photo", "slotaug-photo"])
@pytest.mark.parametrize("size", [(1, 1), (5, 3), (900, 12), (12, 900)])
def test_pictures_of_odd_sizes(name, size):
    scene = ocl_nb.load(name).parse(Image.fromarray(skimage.data.coffee()).resize(size))
    assert scene.labels.shape == size[::-1] and scene.render() == scene.picture
    for thing in scene.objects[:1]:
        assert len(scene.remove(thing).objects) == len(scene.objects) - 1
        assert scene.remove(thing).render().size == size


def test_a_blank_picture_has_no_objects():
    assert not ocl_nb.load("psgnet-photo").parse(Image.new("RGB", (200, 150), "white")).objects


@pytest.mark.parametrize("name", ["psgnet-photo", "slotaug-photo"])
def test_objects_pass_between_a_photograph_and_a_render(name):
    photo, render = ocl_nb.load(name).parse(skimage.data.rocket()), ocl_nb.load().parse(PICTURE)
    thing = render.object_at((127, 129))
    pasted = photo.paste(thing, (200, 100))
    assert (
        np.abs(
            np.subtract(pasted.render().getpixel((200, 100)), render.picture.getpixel((127, 129)))
        ).max()
        < 60
    )
    back = render.paste(photo.object_at((322, 280)), (280, 120), scale=0.4)
    assert len(back.objects) == 6 and back.render() != render.picture
