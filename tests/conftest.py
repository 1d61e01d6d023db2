import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from playwright.sync_api import sync_playwright

import ocl_nb
from ocl_nb.cli.commands import main

ROOT = Path(__file__).parents[1]
PICTURE = ROOT / "data" / "clevr" / "000.png"


def shared_samples(name):
    """Files that are not ours to commit. They lie beside the checkout, if anywhere."""
    path = ROOT.parent / "shared" / "samples" / name
    if not path.exists():
        pytest.skip(f"{path} is absent")
    return path


def cli(*arguments, **options):
    command = [sys.executable, "-m", "ocl_nb", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, cwd=ROOT, **options)


def run(*arguments):
    """A command, in this process."""
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="session")
def model():
    return ocl_nb.load("slotaug-clevr", "cpu")


@pytest.fixture(scope="session")
def scene(model):
    return model.parse(PICTURE)


@pytest.fixture(scope="session", autouse=True)
def scratch_cache(tmp_path_factory):
    """Tests, and the processes that they start, leave the user's own cache alone."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OCL_NB_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="module")
def browser():
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
