"""Sliders in a real browser: live in JupyterLab, and pre-rendered with no kernel."""

import json
import os
import shutil
import subprocess
import sys
import time

import pytest
from conftest import ROOT
from playwright.sync_api import expect, sync_playwright

pytestmark = pytest.mark.slow
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        yield browser.new_page(viewport={"width": 1300, "height": 1000})
        browser.close()


@pytest.fixture
def lab(tmp_path):
    """The address of the tour, in a JupyterLab that serves a copy of it."""
    (tmp_path / "nbs").mkdir()
    shutil.copy(ROOT / "nbs" / "index.ipynb", tmp_path / "nbs")
    shutil.copytree(ROOT / "data", tmp_path / "data")
    private = {
        f"JUPYTER{name}_DIR": str(tmp_path / name)
        for name in ("_RUNTIME", "_CONFIG", "LAB_WORKSPACES")
    }
    command = [sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1"]
    command += [
        "--expose-app-in-browser",
        "--LabApp.news_url=",
        "--LabApp.extension_manager=readonly",
    ]
    command += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    with subprocess.Popen(command, cwd=tmp_path, env=os.environ | private) as server:
        try:
            while not list((tmp_path / "_RUNTIME").glob("jpserver-*-open.html")):
                assert server.poll() is None
                time.sleep(0.2)
            info = json.loads(next((tmp_path / "_RUNTIME").glob("jpserver-*.json")).read_text())
            yield f"{info['url']}lab/tree/nbs/index.ipynb?token={info['token']}"
        finally:
            server.terminate()


PIXEL = """(image, [x, y]) => {
  const pen = new OffscreenCanvas(320, 240).getContext('2d');
  pen.drawImage(image, 0, 0, 320, 240);
  return [...pen.getImageData(x, y, 1, 1).data.slice(0, 3)];
}"""


def test_the_tour_edits_an_object_in_jupyterlab(lab, page, scene, tmp_path):
    page.set_default_timeout(120_000)
    page.goto(lab)
    kernel = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"
    page.wait_for_function(f"{kernel}?.status === 'idle'")
    assert page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')") is not False
    page.evaluate("jupyterapp.shell.currentWidget.content.scrollToItem(7)")

    editor = page.locator(".widget-vbox", has_text="saturation").first
    image = editor.locator("img")
    editor.scroll_into_view_if_needed()
    before, centre = image.get_attribute("src"), list(scene.objects[0].centre)
    colour = image.evaluate(PIXEL, [centre[0], centre[1] + 8])

    handle = editor.locator(".widget-slider", has_text="down").locator(".noUi-handle")
    handle.hover()
    box = handle.bounding_box()
    page.mouse.down()
    page.mouse.move(box["x"] + 70, box["y"], steps=5)
    page.mouse.up()
    expect(image).not_to_have_attribute("src", before, timeout=60_000)
    page.wait_for_timeout(2000)
    page.screenshot(path=tmp_path / "tour.png")

    floor = image.evaluate(PIXEL, [centre[0], centre[1] + 8])
    assert max(colour) - min(colour) > 25 > max(floor) - min(floor)  # the object has left
    assert page.locator("[data-mime-type='application/vnd.jupyter.stderr']").count() == 0


def test_stored_sliders_work_with_no_kernel(page):
    notebook = json.loads((ROOT / "nbs" / "index.ipynb").read_text())
    outputs = [
        output.get("data", {}) for cell in notebook["cells"] for output in cell.get("outputs", [])
    ]
    page.set_content(
        next("".join(data["text/markdown"]) for data in outputs if "text/markdown" in data)
    )

    image, seen = page.locator("img"), set()
    for name in ("right", "scale", "hue"):
        seen.add(image.get_attribute("src"))
        page.locator("label", has_text=name).locator("input").press("ArrowRight")
    assert len(seen | {image.get_attribute("src")}) == 4
    assert image.evaluate("image => image.decode().then(() => image.naturalWidth)") == 480
    expect(page.locator("label", has_text="hue")).to_contain_text("60")
