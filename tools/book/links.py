"""Which page each file of the repository becomes, and links that follow it there."""

import posixpath
import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
NBS = ROOT / "nbs"
RENAMED = {
    ROOT / "README.md": "index.md",
    ROOT / "CONTRIBUTING.md": "contributing.md",
    ROOT / "CHANGELOG.md": "changelog.md",
    NBS / "index.ipynb": "tour.md",
}
LINK = re.compile(r"\[((?:[^\[\]]|\[[^\[\]]*\])*)\]\(([^()\s:#]+)(#[^()\s]*)?\)")


def page_of(path):
    """The page for a file, or None. Its name has no number, so it outlives a new reading order."""
    if path in RENAMED:
        return RENAMED[path]
    if path.is_relative_to(NBS) and path.is_dir():
        return page_of(min(path.glob("*.ipynb")))
    if path.is_relative_to(NBS) and path.suffix == ".ipynb" and path.exists():
        name = re.sub(r"^\d+_", "", path.stem)
        return path.relative_to(NBS).with_name(f"{name}.md").as_posix()
    return None


def relink(markdown, source):
    """Point the links of `source` at pages. A link to a file that has no page becomes its text."""

    def follow(link):
        text, target = link[1], (source.parent / link[2]).resolve()
        if page := page_of(target):
            path = posixpath.relpath(f"/{page}", posixpath.dirname(f"/{page_of(source)}"))
            return f"[{text}]({path}{link[3] or ''})"
        return text if target.exists() else link[0]  # a broken link stays, for the tests to find

    return LINK.sub(follow, markdown)
