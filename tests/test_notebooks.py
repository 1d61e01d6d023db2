"""Rules that hold for every notebook."""

import json
import re

import pytest
from conftest import ROOT


def pages_with(fault):
    """The notebooks that have a code cell for which `fault(source, outputs)` is true."""
    paths = [*ROOT.glob("nbs/*.ipynb"), *ROOT.glob("nbs/[a-z]*/**/[!.]*.ipynb")]
    assert len(paths) > 100
    return {
        str(path.relative_to(ROOT))
        for path in paths
        for cell in json.loads(path.read_bytes())["cells"]
        if cell["cell_type"] == "code" and fault("".join(cell["source"]), cell["outputs"])
    }


def test_run_all_is_safe_on_every_page():
    """JupyterLab ignores nbdev's flags, so no cell may rely on them to be skipped."""

    def relies_on_a_flag(source, _):
        unguarded = "#| gpu" in source and "cuda.is_available()" not in source
        return unguarded or "#| eval: false" in source

    assert pages_with(relies_on_a_flag) == set()


@pytest.mark.slow
def test_every_figure_and_slider_has_a_stored_output():
    def unrefreshed(source, outputs):
        draws = re.search(r"^(#\| fig-alt|Explorer\()", source, re.MULTILINE)
        return draws and not outputs and not re.search(r"#\| (gpu|hide)", source)

    assert pages_with(unrefreshed) == set()


def test_each_lesson_has_its_parts():
    for paper in ("slots", "psg"):
        pages = [
            json.loads(path.read_bytes())["cells"] for path in ROOT.glob(f"nbs/{paper}/*.ipynb")
        ]
        lessons = [cells for cells in pages if "".join(cells[0]["source"]).startswith("# Lesson")]
        assert len(lessons) >= 8
        for cells in lessons:
            prose, code = (
                "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == kind)
                for kind in ("markdown", "code")
            )
            title = prose.splitlines()[0]
            for part in ("The problem", "The idea", "The code", "With", "Summary", "Exercises"):
                assert f"## {part}" in prose, f"{title} lacks {part}"
            assert "$$" in prose and "Explorer(" in code and len(prose.split()) >= 400, title
            exercises = len(re.findall(r"^\*\*\d\.\*\* ", prose, re.MULTILINE))
            assert code.count("#| code-fold: true") == exercises > 0, title
