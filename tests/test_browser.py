"""The editor in a real JupyterLab, in Chromium."""

import itertools
import json
import os
import subprocess
import sys
import time

import nbformat
import numpy as np
import pytest
import skimage.data
from conftest import PICTURE
from PIL import Image
from playwright.sync_api import expect

import ocl_nb

pytestmark = pytest.mark.slow
NUMBERS = itertools.count()  # each test gets a notebook of its own


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """A function that gives the address of a new notebook of one cell."""
    folder = tmp_path_factory.mktemp("lab")
    private = {
        f"JUPYTER{name}_DIR": str(folder / name)
        for name in ("_RUNTIME", "_CONFIG", "LAB_WORKSPACES")
    }
    command = [sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1"]
    command += ["--expose-app-in-browser", "--LabApp.news_url="]
    command += ["--LabApp.extension_manager=readonly"]
    command += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]

    def address(name, code):
        kernel = {"name": "python3", "display_name": "Python 3"}
        cells = [nbformat.v4.new_code_cell(code)]
        notebook = nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})
        nbformat.write(notebook, folder / f"{name}.ipynb")
        return f"{info['url']}lab/workspaces/{name}/tree/{name}.ipynb?token={info['token']}"

    with subprocess.Popen(command, cwd=folder, env=os.environ | private) as server:
        try:
            while not list((folder / "_RUNTIME").glob("jpserver-*-open.html")):
                assert server.poll() is None
                time.sleep(0.2)
            info = json.loads(next((folder / "_RUNTIME").glob("jpserver-*.json")).read_text())
            yield address
        finally:
            server.terminate()


class Driver:
    """Someone at an editor. Places are in the picture's pixels."""

    def __init__(self, browser, lab, model, picture):
        self.page = page = browser.new_page(viewport={"width": 1300, "height": 1200})
        self.size, self.requests = Image.open(picture).size, []
        page.on("request", lambda request: self.requests.append(request.url))
        page.set_default_timeout(120_000)
        page.goto(
            lab(
                f"{model}-{next(NUMBERS)}",
                f"import ocl_nb\nocl_nb.load({model!r}).parse({str(picture)!r}).explore()",
            )
        )
        kernel = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"
        page.wait_for_function(f"{kernel}?.status === 'idle'")
        page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
        self.image = page.locator(".ocl-canvas img")
        self.image.hover()

    def point_at(self, x, y, steps=1):
        box = self.image.bounding_box()
        zoom = box["width"] / self.size[0]
        self.page.mouse.move(box["x"] + (x + 0.5) * zoom, box["y"] + (y + 0.5) * zoom, steps=steps)

    def drag(self, start, move):
        self.point_at(*start)
        self.page.mouse.down()
        self.point_at(start[0] + move[0], start[1] + move[1], steps=12)
        self.page.mouse.up()
        self.reads("right", move[0])
        self.reads("down", move[1])

    def readout(self, name):
        return self.page.locator(".widget-slider", has_text=name).locator(".widget-readout")

    def reads(self, name, value):
        expect(self.readout(name)).to_have_text(str(value).replace("-", "−"), timeout=60_000)

    def press(self, name):
        self.page.locator(".jp-OutputArea").get_by_role("button", name=name).click()

    def saved(self):
        with self.page.expect_download() as download:
            self.press("Save as PNG")
        return Image.open(download.value.path())

    def shown(self, x, y):
        """The colour on the screen."""
        script = """async (image, [x, y, width, height]) => {
          await image.decode();
          const pen = new OffscreenCanvas(width, height).getContext('2d');
          pen.drawImage(image, 0, 0, width, height);
          return [...pen.getImageData(x, y, 1, 1).data.slice(0, 3)];
        }"""
        return self.image.evaluate(script, [x, y, *self.size])

    def leave(self):
        assert self.page.locator("[data-mime-type='application/vnd.jupyter.stderr']").count() == 0
        assert all(
            url.removeprefix("blob:").startswith("http://127.0.0.1") for url in self.requests
        )
        self.page.close()


def alike(first, second):
    return np.abs(np.asarray(first, float) - np.asarray(second, float)).max() <= 12


def test_slotaug_is_dragged_slid_undone_uploaded_and_saved(browser, lab, model, scene, tmp_path):
    user, sphere = Driver(browser, lab, "slotaug-clevr", PICTURE), scene.object_at((127, 129))
    page = user.page
    user.drag((127, 129), (70, 50))
    moved = scene.edit(sphere, move=(70, 50))
    assert alike(user.saved(), moved.render())
    assert all(
        alike(user.shown(*at), moved.render().getpixel(at)) for at in [(127, 129), (197, 190)]
    )

    handle = page.locator(".widget-slider", has_text="hue").locator(".noUi-handle")
    handle.hover()
    page.mouse.down()
    page.mouse.move((box := handle.bounding_box())["x"] + 50, box["y"], steps=5)
    page.mouse.up()
    slid, hue = user.saved(), int(user.readout("hue").inner_text())
    assert hue > 45 and alike(slid, moved.edit(sphere, hue=hue).render())

    user.press("Duplicate")
    page.get_by_label("colour", exact=True).select_option(label="yellow")
    red, green, blue = np.asarray(user.saved(), int).transpose(2, 0, 1)
    assert (np.minimum(red, green) > 2 * blue).sum() > 0.6 * sphere.area
    page.screenshot(path=tmp_path / "slotaug.png")

    user.point_at(244, 95)
    page.mouse.down(), page.mouse.up()
    page.keyboard.press("Shift+ArrowDown")
    user.reads("down", 10)
    page.keyboard.press("Delete")
    assert np.ptp(user.saved().getpixel((244, 100))) < 20  # the green cube has gone
    user.image.click(position={"x": 5, "y": 5})
    for _ in range(15):
        page.keyboard.press("Control+z")
    assert user.saved().tobytes() == scene.picture.tobytes()

    (notes := tmp_path / "<b>notes.png").write_text("not a picture")
    page.locator(".jp-OutputArea input[type=file]").set_input_files(notes)
    expect(page.get_by_text("Cannot read <b>notes.png")).to_be_visible(timeout=60_000)

    large = Image.open(PICTURE.with_name("003.png")).resize((2400, 1800), Image.Resampling.BICUBIC)
    large.save(path := tmp_path / "large.bmp")  # over the 10 MB of one message
    page.locator(".jp-OutputArea input[type=file]").set_input_files(path)
    page.wait_for_function("document.querySelector('.ocl-canvas img').naturalWidth === 800")
    user.size = large.size
    user.drag((975, 660), (450, -150))
    assert alike(user.saved(), model.parse(path).edit((975, 660), move=(450, -150)).render())
    user.leave()


def test_psgnet_has_the_same_editor(browser, lab, tmp_path):
    room = ocl_nb.datasets.generate("playroom", 3, size=(160, 160))[2]
    scene = (model := ocl_nb.load("psgnet-playroom", "cpu")).parse(room)
    scene.picture.save(path := tmp_path / "room.png")
    user, toy = Driver(browser, lab, "psgnet-playroom", path), scene.objects[1]
    user.drag([round(value) for value in toy.centre], (12, 25))
    assert alike(user.saved(), scene.edit(toy, move=(12, 25)).render())
    user.page.screenshot(path=tmp_path / "psgnet.png")
    user.press("Undo")
    assert user.saved().tobytes() == scene.picture.tobytes()

    other = model.parse(ocl_nb.datasets.generate("playroom", 1, size=(192, 192))[0])
    other.picture.save(path := tmp_path / "other.png")
    with user.page.expect_file_chooser() as chooser:
        user.press("Upload a picture")
    chooser.value.set_files(path)
    user.page.wait_for_function("document.querySelector('.ocl-canvas img').naturalWidth === 192")
    user.page.get_by_label("colour", exact=True).select_option(label="red")
    assert alike(user.saved(), other.edit(other.objects[0], colour="red").render())
    user.leave()


def test_gestures_a_double_click_and_the_slotmanip_switch(browser, lab, scene, tmp_path):
    user, sphere = Driver(browser, lab, "slotaug-clevr", PICTURE), scene.object_at((127, 129))
    page = user.page
    expect(page.get_by_label("shape", exact=True).locator("option:checked")).to_have_text("its own")
    user.drag((127, 129), (40, 20))

    handle, hues = page.locator(".widget-slider", has_text="hue").locator(".noUi-handle"), []
    for _ in range(2):  # two gestures, each with a long pause in it and none between them
        handle.hover()
        page.mouse.down()
        for _ in range(2):
            page.mouse.move((box := handle.bounding_box())["x"] + 18, box["y"], steps=2)
            page.wait_for_timeout(1100)
        page.mouse.up()
        hues.append(int(user.readout("hue").inner_text()))
    for hue in (hues[0], 0):
        user.press("Undo")
        user.reads("hue", hue)

    page.get_by_role("button", name="SlotManip").click()
    assert alike(user.saved(), scene.manipulate(sphere, move=(40, 20)).render())
    page.screenshot(path=tmp_path / "slotmanip.png")
    user.press("Undo")
    page.locator(".jp-OutputArea").get_by_role("button", name="Remove").dblclick()
    assert alike(user.saved(), scene.remove(sphere).render())
    user.leave()


def test_an_uploaded_photograph_is_picked_grown_and_dragged(browser, lab, tmp_path):
    user, face = Driver(browser, lab, None, PICTURE), (225, 125)
    Image.fromarray(skimage.data.astronaut()).save(path := tmp_path / "astronaut.png")
    with user.page.expect_file_chooser() as chooser:
        user.press("Upload a picture")
    chooser.value.set_files(path)
    expect(user.page.get_by_text("Parsed by psgnet-photo.")).to_be_visible(timeout=120_000)
    expect(user.page.get_by_label("shape", exact=True)).to_be_hidden()
    user.size = 512, 512
    user.point_at(*face)
    user.page.mouse.down()
    user.page.mouse.up()
    user.page.locator(".widget-slider", has_text="whole").locator(".noUi-handle").press(
        "ArrowRight"
    )
    user.reads("whole", 1)
    user.drag(face, (60, 0))
    saved = user.saved()
    user.page.screenshot(path=tmp_path / "photograph.png")
    moved = np.asarray(saved, int)[330:400, 180:260] - skimage.data.astronaut()[330:400, 120:200]
    assert np.quantile(np.abs(moved), 0.9) < 8  # the suit and its badge came along with the face
    user.leave()
