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
