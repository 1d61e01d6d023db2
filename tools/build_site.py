"""Build the site in _docs/ from the notebooks' stored outputs: every page, or those named.

Each page is written to _proc/ as Markdown, and Quarto renders that folder.
"""

import shutil
import sys
from pathlib import Path

import programs
import yaml
from book import downloads, home, reference, search
from book.links import NBS, ROOT, page_of, relink
from book.pages import notebook_page, notebooks, titled

STAGE, SITE = ROOT / "_proc", ROOT / "_docs"


def expand(entries):
    """A sidebar's entries, with each glob of notebooks replaced by its pages in reading order."""
    for entry in entries:
        if isinstance(entry, dict):
            yield entry | {"contents": list(expand(entry["contents"]))}
        elif entry.endswith(".ipynb"):
            yield from (page_of(path) for path in sorted(NBS.glob(entry)))
        else:
            yield entry


def stage(reference_pages):
    shutil.rmtree(STAGE, ignore_errors=True)
    shutil.copytree(NBS / "site", STAGE, ignore=shutil.ignore_patterns("*.md", "search.js"))
    config = yaml.safe_load((ROOT / "_quarto.yml").read_text())
    sidebar = config["website"]["sidebar"]
    sidebar["contents"] = list(expand(sidebar["contents"]))
    (STAGE / "_quarto.yml").write_text(yaml.safe_dump(config, sort_keys=False))

    pages = {page_of(path): notebook_page(path, STAGE) for path in notebooks()}
    for path in (ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md"):
        pages[page_of(path)] = titled(relink(path.read_text(), path))
    for name, text in (pages | reference_pages | {"index.md": home.page()}).items():
        (STAGE / name).parent.mkdir(exist_ok=True)
        (STAGE / name).write_text(text)


def build(names=()):
    reference_pages, entries = reference.build()
    stage(reference_pages)
    if not names:
        shutil.rmtree(SITE, ignore_errors=True)
    for page in [page_of(Path(name).resolve()) for name in names] or ["."]:
        programs.run("quarto", "render", page, "--log-level", "warning", cwd=STAGE, check=True)
    search.install(STAGE / "_site", entries)
    shutil.copytree(STAGE / "_site", SITE, dirs_exist_ok=True)
    downloads.write(SITE)


if __name__ == "__main__":
    build(sys.argv[1:])
    print(f"Open {SITE / 'index.html'}, or run `make serve`.")
