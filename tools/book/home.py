"""The front page: a picture to play with, and the README's figures and limits."""

import re
from string import Template

import ocl_nb
from book import downloads
from book.links import NBS, ROOT, relink
from book.pages import raw
from ocl_nb.viz.stage import stage_html

PICTURE = ROOT / "data" / "clevr" / "000.png"


def page():
    scene = ocl_nb.load("slotaug-clevr", "cpu").parse(PICTURE)
    stage = stage_html(*scene.layers(), alt="Five shapes on a grey floor, which can be dragged")
    readme = relink((ROOT / "README.md").read_text(), ROOT / "README.md")
    sections = dict(re.findall(r"^## ([^\n]+)\n(.*?)(?=^## |\Z)", readme, re.MULTILINE | re.DOTALL))
    return Template((NBS / "site" / "home.md").read_text()).substitute(
        stage=raw(stage),
        download=downloads.instructions(),
        figures=sections["Headline figures"],
        limits=sections["Limits"],
    )
