"""Run notebooks (those named, or all) and store their outputs, with sliders pre-rendered."""

import base64
import io
import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import nbformat
from book.pages import notebooks
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from PIL import Image
from traitlets.config import Config

SKIP = "skip-execution"
WIDGET = "application/vnd.jupyter.widget-view+json"  # a progress bar, which needs its kernel


def compact(data):
    """Keep one encoding of a figure: PNG, unless JPEG is less than half the size."""
    if "image/png" not in data:
        return
    jpeg = io.BytesIO()
    image = Image.open(io.BytesIO(base64.b64decode(data["image/png"]))).convert("RGB")
    image.save(jpeg, "JPEG", quality=90, subsampling=0)
    data["image/jpeg"] = base64.b64encode(jpeg.getvalue()).decode()
    del data["image/png" if 2 * len(data["image/jpeg"]) < len(data["image/png"]) else "image/jpeg"]
    data["text/plain"] = "<figure>"


def refresh(path):
    """Whether the notebook ran. One that fails is left as it was."""
    notebook = nbformat.read(path, as_version=4)
    metadata = dict(notebook.metadata)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    for cell in code:
        if "#| gpu" in cell.source.splitlines():
            cell.metadata["tags"] = [SKIP]
    folder = {"metadata": {"path": path.parent}}
    with tempfile.TemporaryDirectory() as sockets:
        config = Config({"KernelManager": {"transport": "ipc", "ip": f"{sockets}/kernel"}})
        try:
            NotebookClient(notebook, resources=folder, timeout=1800, config=config).execute()
        except CellExecutionError as error:
            print(f"{path} failed. {error}", flush=True)
            return False
    for cell in code:
        cell.metadata, cell.execution_count = {}, None
        if "#| code-fold: true" in cell.source.splitlines():  # JupyterLab folds it too
            cell.metadata["jupyter"] = {"source_hidden": True}
        if {"#| hide", "#| output: false"} & set(cell.source.splitlines()):
            cell.outputs = []
        cell.outputs = [output for output in cell.outputs if WIDGET not in output.get("data", {})]
        for output in cell.outputs:
            compact(output.get("data", {}))
            if "execution_count" in output:
                output.execution_count = None
    notebook.metadata = nbformat.from_dict(metadata)
    nbformat.write(notebook, path)
    print(path, flush=True)
    return True


if __name__ == "__main__":
    os.environ |= {"OCL_NB_STATIC": "1", "OMP_NUM_THREADS": "1"}
    paths = [Path(name) for name in sys.argv[1:]] or notebooks()
    with ProcessPoolExecutor(min(len(paths), os.cpu_count(), 8)) as pool:
        outcomes = zip(paths, pool.map(refresh, paths), strict=True)
        failed = [str(path) for path, ran in outcomes if not ran]
    if failed:
        sys.exit(f"Not refreshed: {' '.join(failed)}")
