"""Stopping a training page with Jupyter's own stop button, and running it again."""

import json
import time

import pytest
from conftest import ROOT
from jupyter_client.manager import start_new_kernel

PAGE = ROOT / "nbs" / "slots" / "12_training.ipynb"


def step_of(run):
    return json.loads((run / "run.json").read_text())["step"] if (run / "run.json").exists() else 0


def reply_to(request, client):
    """A kernel that is slow to start is greeted several times, and answers each greeting first."""
    while (reply := client.get_shell_msg(timeout=120))["parent_header"]["msg_id"] != request:
        pass
    return reply["content"]


def run_and_interrupt(code, run, beyond):
    """In a new kernel, interrupt `code` once it has saved a step past `beyond`."""
    manager, client = start_new_kernel(cwd=str(PAGE.parent))
    try:
        request = client.execute(code)
        deadline = time.monotonic() + 300
        while step_of(run) <= beyond and time.monotonic() < deadline:
            time.sleep(0.05)
        seen = step_of(run)
        time.sleep(1)
        manager.interrupt_kernel()
        assert reply_to(request, client)["ename"] == "KeyboardInterrupt"
        return seen, json.loads((run / "run.json").read_text())
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


@pytest.mark.slow
def test_an_interrupted_page_goes_on_in_a_new_kernel(tmp_path, monkeypatch):
    monkeypatch.setenv("OCL_NB_RUNS", str(tmp_path))
    cells = [
        "".join(c["source"])
        for c in json.loads(PAGE.read_text())["cells"]
        if c["cell_type"] == "code"
    ]
    last = next(index for index, source in enumerate(cells) if "ocl_nb.train(" in source)
    code, run = "\n".join(cells[: last + 1]), tmp_path / "tetrominoes"

    seen, first = run_and_interrupt(code, run, beyond=0)
    assert seen < first["step"] < first["plan"]["steps"]  # the interrupt itself saved
    _, second = run_and_interrupt(code, run, beyond=first["step"])
    assert second["losses"][: len(first["losses"])] == first["losses"]
