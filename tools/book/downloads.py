"""What a reader can take from the site: the source, the wheel, and each page's notebook."""

import configparser
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from book.links import ROOT
from book.pages import notebooks

_settings = configparser.ConfigParser()
_settings.read(ROOT / "settings.ini")
REPOSITORY = _settings["DEFAULT"]["git_url"]  # the one place for the repository's address
SOURCE = f"ocl_nb-{_settings['DEFAULT']['version']}"
ARCHIVE, WHEEL = f"downloads/{SOURCE}.zip", f"downloads/{SOURCE}-py3-none-any.whl"
CONTENTS = (
    "*.md *.ini *.toml *.yml *.cff LICENSE NOTICE Makefile .gitignore .python-version .ci .github "
    "data nbs ocl_nb tests tools"
).split()


def instructions(repository=REPOSITORY):
    """How to get the code, as Markdown for the front page."""
    if repository:
        return (
            f"Clone [the repository]({repository}), and open the tour in JupyterLab:\n\n"
            f"```sh\ngit clone {repository} ocl_nb\ncd ocl_nb\nmake lab\n```\n\n"
            f"For the package alone, run `pip install git+{repository}`."
        )
    return (
        f"Download [the source archive]({ARCHIVE}), and open the tour in JupyterLab:\n\n"
        f"```sh\nunzip {SOURCE}.zip\ncd {SOURCE}\nmake lab\n```\n\n"
        f"For the package alone, with its weights, download [the wheel]({WHEEL}) and run "
        f"`pip install {Path(WHEEL).name}`."
    )


def write(site):
    """Put the notebooks in `site`; and the archive and the wheel, if there is no repository."""
    for path in notebooks():
        (target := site / "downloads" / path.relative_to(ROOT)).parent.mkdir(
            parents=True, exist_ok=True
        )
        shutil.copy(path, target)
    if REPOSITORY:
        return
    litter = shutil.ignore_patterns("__pycache__", ".ipynb_checkpoints", "runs")
    with tempfile.TemporaryDirectory() as folder:
        (copy := Path(folder, SOURCE)).mkdir()
        for path in (path for pattern in CONTENTS for path in ROOT.glob(pattern)):
            if path.is_dir():
                shutil.copytree(path, copy / path.name, ignore=litter)
            else:
                shutil.copy(path, copy)
        shutil.make_archive(str(site / ARCHIVE).removesuffix(".zip"), "zip", folder, SOURCE)
        pip = [sys.executable, "-m", "pip", "-q", "wheel", "--no-deps", "--no-build-isolation"]
        subprocess.run([*pip, "-w", site / "downloads", copy], check=True)
