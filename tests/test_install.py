"""The package as users get it: installed elsewhere, with no checkout and no network."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import numpy as np
import pytest
import skimage.data
from conftest import PICTURE, ROOT
from PIL import Image

from ocl_nb.core.pictures import to_image
from ocl_nb.datasets import generate

PIP = [sys.executable, "-m", "pip", "-q"]
OFFLINE = """
import socket, sys
def refuse(*_, **__): raise OSError("no network")
socket.socket.connect = socket.getaddrinfo = refuse
sys.modules.update(nbdev=None, fastcore=None)
import atexit; atexit.register(lambda: print(sys.modules["ocl_nb"].__file__))
"""


def tracked_files():
    listing = subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT, text=True)
    return [ROOT / name for name in listing.split("\0") if name and (ROOT / name).exists()]


def test_the_checkout_and_the_weights_stay_small():
    assert sum(path.stat().st_size for path in (ROOT / "ocl_nb" / "weights").iterdir()) < 30e6
    assert sum(path.stat().st_size for path in tracked_files()) < 55 * 2**20


def built_wheel(folder):
    for path in tracked_files():
        copy = folder / "source" / path.relative_to(ROOT)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy)
    subprocess.run([*PIP, "wheel", "--no-deps", "-w", folder, folder / "source"], check=True)
    return next(folder.glob("*.whl"))


def install(source, site):
    """The dependencies come from this environment, because torch is large."""
    subprocess.run([*PIP, "install", "--no-deps", "--target", site, source], check=True)
    return site


@pytest.mark.slow
@pytest.mark.parametrize(
    "source", [built_wheel, lambda _: f"git+{ROOT.as_uri()}"], ids=["wheel", "git"]
)
def test_edit_works_from_an_install(tmp_path, scene, source):
    site = install(source(tmp_path), tmp_path / "site")
    (site / "sitecustomize.py").write_text(OFFLINE)
    shutil.copy(PICTURE, tmp_path)

    command = [
        site / "bin" / "ocl-nb",
        "edit",
        "000.png",
        "--at",
        "127,129",
        "--hue",
        "120",
        "-o",
        "out.png",
    ]
    environment = os.environ | {"PYTHONPATH": str(site), "CUDA_VISIBLE_DEVICES": ""}
    used = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
    assert used.splitlines()[-1].startswith(str(site))
    assert np.array_equal(
        Image.open(tmp_path / "out.png"), scene.edit((127, 129), hue=120).render()
    )


def examples(language):
    """The code blocks of the README and of the site's front page."""
    text = (ROOT / "README.md").read_text() + (ROOT / "nbs" / "site" / "home.md").read_text()
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


@pytest.mark.slow
def test_the_documented_examples_run_from_a_wheel(tmp_path):
    site = install(built_wheel(tmp_path), tmp_path / "site")
    home = tmp_path / "home"
    shutil.copytree(PICTURE.parent, home / "data" / "clevr")
    shutil.copytree(PICTURE.parent, home / "my_pictures", ignore=shutil.ignore_patterns("*.json"))
    (home / "my_photos").mkdir()
    Image.fromarray(skimage.data.coffee()).save(home / "my_photos" / "holiday.jpg")
    (home / "my_frames").mkdir()
    for time, frame in enumerate(generate("playroom-clips", 1)[0].image):
        to_image(frame).save(home / "my_frames" / f"{time}.png")

    lines = [line for block in examples("sh") for line in block.splitlines()]
    commands = [line for line in lines if line.startswith("ocl-nb ")]
    assert len(commands) >= 5 and len(examples("python")) >= 2
    environment = os.environ | {"PYTHONPATH": str(site)}
    for command in commands:
        words = shlex.split(re.sub(r"--minutes \S+", "--steps 2", command), comments=True)
        subprocess.run([site / "bin" / words[0], *words[1:]], cwd=home, env=environment, check=True)
    (home / "edited.png").unlink()
    for script in examples("python"):
        subprocess.run([sys.executable, "-c", script], cwd=home, env=environment, check=True)
    assert Image.open(home / "edited.png").size == (320, 240)
