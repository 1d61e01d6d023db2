"""The package as users get it: installed elsewhere, with no checkout and no network."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from conftest import PICTURE, ROOT
from PIL import Image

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
    assert sum(path.stat().st_size for path in (ROOT / "ocl_nb" / "weights").iterdir()) < 20e6
    assert sum(path.stat().st_size for path in tracked_files()) < 55 * 2**20


def built_wheel(folder):
    for path in tracked_files():
        copy = folder / "source" / path.relative_to(ROOT)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy)
    subprocess.run([*PIP, "wheel", "--no-deps", "-w", folder, folder / "source"], check=True)
    return next(folder.glob("*.whl"))


@pytest.mark.slow
@pytest.mark.parametrize(
    "source", [built_wheel, lambda _: f"git+{ROOT.as_uri()}"], ids=["wheel", "git"]
)
def test_edit_works_from_an_install(tmp_path, scene, source):
    site = tmp_path / "site"  # the dependencies come from this environment: torch is large
    subprocess.run([*PIP, "install", "--no-deps", "--target", site, source(tmp_path)], check=True)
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
    assert used.startswith(str(site))
    assert np.array_equal(
        Image.open(tmp_path / "out.png"), scene.edit((127, 129), hue=120).render()
    )
