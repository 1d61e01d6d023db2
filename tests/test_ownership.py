"""No command replaces a file that it did not write for the same input and model."""

import json
import shutil

import numpy as np
import pytest
from conftest import PICTURE, run
from PIL import Image

from ocl_nb.core.pictures import to_image
from ocl_nb.datasets import generate


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(PICTURE, "a.png")
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def unchanged(before):
    return all(path.read_bytes() == content for path, content in before.items())


def save_clip(folder, count):
    folder.mkdir(parents=True, exist_ok=True)
    for number, frame in enumerate(generate("playroom-clips", 1)[0].image[:count]):
        to_image(frame).save(folder / f"{number}.png")


def test_segment_spares_the_users_files_and_its_other_inputs(home):
    shutil.copy(PICTURE.with_name("000_mask.png"), "a_labels.png")
    shutil.copy(PICTURE.with_name("002.png"), "a_overlay.png")
    before = contents(home)
    for _ in range(2):
        assert run("segment", home / "a.png", "a_overlay.png", "-o", ".").exit_code == 0
    assert unchanged(before) and len(contents(home)) == 3 + 2 * 3
    assert str(home) not in (home / "a-2.json").read_text()


def test_another_model_gets_files_of_its_own(home):
    run("segment", "a.png", "-o", "out")
    before = contents(home)
    run("segment", "a.png", "-o", "out", "--model", "psgnet-rgb")
    crowded = run("segment", "a.png", "-o", "out", "--set", "slots=3")
    assert unchanged(before) and "objects may be missing" in crowded.stderr
    assert json.loads((home / "out" / "a-2.json").read_text())["model"] == "psgnet-rgb"


def test_edit_replaces_only_its_own_earlier_edit(home):
    shutil.copy(PICTURE.with_name("002.png"), "b.png")
    before, edit = contents(home), ("edit", "a.png", "--at", "127,129", "--hue")
    for taken in ("a.png", "b.png"):
        assert "exists" in run(*edit, 90, "-o", taken).stderr
    assert [run(*edit, hue, "-o", "out.png").exit_code for hue in (90, 180)] == [0, 0]
    assert unchanged(before)


def test_a_cut_outs_opacity_moves_with_it(home, scene):
    picture = Image.open(PICTURE).convert("RGBA")
    picture.putalpha(Image.fromarray(np.uint8(255) * (scene.labels > 0)))
    picture.save("a.png")
    run("edit", "a.png", "--at", "127,129", "--move", "60,60", "-o", "out.png")
    alpha = np.asarray(Image.open("out.png"))[..., 3]
    assert (alpha[129, 127], alpha[189, 187], alpha[95, 244], alpha[5, 5]) == (0, 255, 255, 0)


def test_a_shorter_clip_leaves_no_stale_frames(home):
    save_clip(home / "clip", 4)
    (home / "out").mkdir()
    theirs = shutil.copy(PICTURE, home / "out" / "0_labels.png")
    run("track", "clip", "-o", "out")
    (home / "clip" / "3.png").unlink()
    assert "3 frames" in run("track", "clip", "-o", "out").stdout
    assert sorted(path.stem for path in home.glob("out/*.json")) == ["0-2", "1-2", "2-2"]
    assert len(contents(home / "out")) == 1 + 3 * 3 and theirs.read_bytes() == PICTURE.read_bytes()


def test_each_film_is_tracked_alone_and_a_bad_one_ends_nothing(home):
    for name in ("bear", "tennis"):
        save_clip(home / "films" / name, 2)
    (home / "films" / "broken").mkdir()
    (home / "films" / "broken" / "0.png").write_text("not a picture")
    result = run("track", "films", "-o", "out")
    assert result.exit_code == 1 and result.stdout.count("2 frames") == 2
    first, second = (Image.open(f"out/{name}/0_labels.png") for name in ("bear", "tennis"))
    assert np.array_equal(first, second)
