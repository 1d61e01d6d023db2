"""The site as a reader gets it: built by `make site`, and opened in a browser."""

import base64
import io
import json
import math
import os
import re
import subprocess
import sys
import zipfile
from functools import cache
from urllib.parse import unquote, urlsplit

import numpy as np
import pytest
from bs4 import BeautifulSoup
from conftest import ROOT
from PIL import Image
from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait

from ocl_nb.zoo.cards import cards
from ocl_nb.zoo.recipes import RECIPES

pytestmark = pytest.mark.slow
SITE, TOOLS = ROOT / "_docs", ROOT / "tools"
ADDRESS = "http://site.test/book/"  # under a folder, as on GitHub Pages
SLIDERS_AGREE = """explorer => {
  const key = [...explorer.querySelectorAll('input')].map(slider => slider.value).join();
  return explorer.querySelector('img').src == JSON.parse(explorer.dataset.frames)[key];
}"""


@pytest.fixture(scope="module")
def pages():
    """Each page's HTML, by its path."""
    subprocess.run([sys.executable, TOOLS / "build_site.py"], check=True)
    return {path: BeautifulSoup(path.read_text(), "html.parser") for path in SITE.rglob("*.html")}


class Reader:
    """A browser tab that is served from _docs/, and notes what each page asks for."""

    def __init__(self, browser, **options):
        self.tab, self.files, self.faults = browser.new_page(**options), set(), []
        self.tab.route("**/*", self.serve)
        self.tab.on("pageerror", lambda error: self.faults.append(f"{self.tab.url}: {error}"))

    def serve(self, route):
        file = SITE / route.request.url.removeprefix(ADDRESS).split("?")[0]
        if route.request.url.startswith(ADDRESS) and file.is_file():
            self.files.add(file)
            route.fulfill(path=file)
        else:
            self.faults.append(f"{self.tab.url} asks for {route.request.url}")
            route.abort()

    def open(self, path):
        self.files.clear()
        self.tab.goto(ADDRESS + (SITE / path).relative_to(SITE).as_posix())
        return self.tab


def broken_links(pages):
    anchors = cache(lambda path: {element["id"] for element in pages[path].select("[id]")})
    for path, page in pages.items():
        for element in page.select("[href], [src]"):
            link = urlsplit(element.get("href") or element.get("src") or "")
            target = (path.parent / unquote(link.path)).resolve() if link.path else path
            if link.scheme:
                continue
            if not (target.is_file() and target.is_relative_to(SITE)):
                yield f"{path.relative_to(SITE)}: no file {link.path}"
            elif link.fragment and unquote(link.fragment) not in anchors(target):
                yield f"{path.relative_to(SITE)}: no anchor {link.geturl()}"


def test_no_link_is_broken(pages):
    assert list(broken_links(pages)) == []


def test_a_broken_link_is_found(pages):
    links = '<a href="tour.html#nowhere"></a><img src="lost.png"><a href="papers.html"></a>'
    tour = {SITE / "tour.html": BeautifulSoup(links, "html.parser")}
    assert list(broken_links(tour)) == [
        "tour.html: no anchor tour.html#nowhere",
        "tour.html: no file lost.png",
    ]


def test_the_links_of_the_readme_and_its_kin_lead_to_files():
    for path in ROOT.glob("*.md"):
        for target in re.findall(r"\]\(([^():#]+)[#)]", path.read_text()):
            assert (ROOT / target).exists(), f"{path.name} links to {target}"


def test_the_sidebar_reaches_every_page(pages):
    listed = {SITE / link["href"] for link in pages[SITE / "index.html"].select(".sidebar a[href]")}
    assert set(pages) - listed <= {SITE / "index.html"}
    assert len(pages) > len(list((ROOT / "nbs").glob("[a-z]*/*.ipynb")))


def test_every_picture_has_its_own_alt_text(pages):
    default = ("", "A picture that the sliders change")
    bare = [
        f"{path.relative_to(SITE)}: {image['src'][:40]}"
        for path, page in pages.items()
        for image in page.select("img")
        if image.get("alt", "") in default
    ]
    assert bare == []


def test_no_output_shows_a_warning_or_a_path_of_the_machine_that_made_it(pages):
    leaks = [
        f"{path.relative_to(SITE)}: {leak[0]}"
        for path, page in pages.items()
        for output in page.select(".output")
        if (
            leak := re.search(
                r"\w*Warning: .*|\S+\.py:\d+: .*|(?<!\w)/(tmp|home|Users|root)/\S*", output.text
            )
        )
    ]
    assert leaks == []


def test_each_item_of_the_papers_leads_to_a_page(pages):
    slotaug, psgnet = pages[SITE / "papers.html"].select("tbody")
    for table, counts in [
        (slotaug, {"Figure": 17, "Table": 5, "Algorithm": 2}),
        (psgnet, {"Figure": 4, "Table": 2}),
    ]:
        cells = [row.td.text for row in table.select("tr")]
        assert table.select(".verdict")
        for kind, count in counts.items():
            lists = re.findall(rf"{kind}s?\s((?:\d+[abc]?(?:, )?)+)", "\n".join(cells))
            assert set(map(int, re.findall(r"\d+", " ".join(lists)))) == set(range(1, count + 1))


def test_every_page_is_light_stands_alone_and_fits_a_phone(pages, browser):
    script = """async () => {
      await document.fonts.ready;
      document.querySelectorAll('main details').forEach(each => each.open = true);
      fitEquations();
      const parts = 'html, main :is(math[display=block], pre, div.sourceCode, .output:has(img))';
      return [...document.querySelectorAll(parts)]
        .filter(each => each.scrollWidth > each.clientWidth + 2)
        .map(each => `${each.tagName} ${each.textContent.slice(0, 30)} is cut off`);
    }"""
    reader = Reader(browser, viewport={"width": 360, "height": 740})
    for path in pages:
        faults = reader.open(path).evaluate(script)
        if (weight := sum(file.stat().st_size for file in reader.files)) >= 3e6:
            faults.append(f"{weight} bytes")
        reader.faults += [f"{path.relative_to(SITE)}: {fault}" for fault in faults]
    assert reader.faults == []


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_colours_follow_the_readers_setting(pages, browser, scheme):
    tab = Reader(browser, color_scheme=scheme).open("slots/attention.html")
    paper, ink = (
        int(re.findall(r"\d+", tab.evaluate(f"getComputedStyle(document.body).{name}"))[1])
        for name in ("backgroundColor", "color")
    )
    assert (paper - ink if scheme == "light" else ink - paper) > 150


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("page", ["tour", "slots/model", "experiments/slotaug/durability"])
def test_all_text_stands_out_from_the_page(pages, browser, scheme, page):
    script = """() => {
      const light = colour => colour.match(/\\d+/g).slice(0, 3).reduce((a, b) => a + b / 3, 0);
      const paper = light(getComputedStyle(document.body).backgroundColor);
      return [...document.querySelectorAll('main :not(script)')]
        .filter(e => [...e.childNodes].some(n => n.nodeType == 3 && n.data.trim()))
        .filter(e => Math.abs(light(getComputedStyle(e).color) - paper) < 70)
        .map(e => e.outerHTML.slice(0, 80));
    }"""
    assert Reader(browser, color_scheme=scheme).open(f"{page}.html").evaluate(script) == []


def test_sliders_work_with_no_kernel(pages, browser):
    explorer = Reader(browser).open("viz/widgets.html").locator(".explorer")

    def disc():
        columns = np.asarray(decoded(explorer.locator("img").get_attribute("src")))[60, :, 0] > 128
        return columns.sum(), columns.nonzero()[0].mean()

    width, middle = disc()
    explorer.locator("label", has_text="radius").locator("input").press("End")
    explorer.locator("label", has_text="right").locator("input").press("ArrowRight")
    assert disc()[0] / width == pytest.approx(0.5 / 0.2, rel=0.1) and disc()[1] > middle + 50
    assert explorer.locator("label", has_text="radius").inner_text().split() == ["radius", "0.5"]


def test_after_back_the_sliders_agree_with_the_picture(pages, browser):
    tab = Reader(browser).open("viz/widgets.html")
    tab.locator(".explorer input").first.press("End")
    tab.goto(ADDRESS + "papers.html")
    tab.go_back()
    assert tab.locator(".explorer").evaluate(SLIDERS_AGREE)


def test_every_combination_of_every_slider_is_stored(pages):
    for path, page in pages.items():
        for explorer in page.select(".explorer"):
            positions = math.prod(int(each["max"]) + 1 for each in explorer.select("input"))
            assert len(json.loads(explorer["data-frames"])) == positions, path


@pytest.mark.parametrize(
    "query, address",
    [
        ("train", "python.html#train"),
        ("scene.edit", "python.html#Scene.edit"),
        ("bind", "python.html#SlotAug.bind"),
        ("SlotAttention", "python.html#SlotAttention"),
        ("psgnet-video", "names.html#recipes"),
        ("aperture problem", "common_fate.html"),
    ],
)
def test_search_in_a_site_opened_as_files_puts_a_names_entry_first(pages, browser, query, address):
    tab = browser.new_page()
    tab.goto((SITE / "psg" / "graph.html").as_uri())
    tab.locator("#quarto-search button").click()
    tab.locator(".aa-Input").fill(query)
    tab.locator(".aa-Item a.search-result-link").first.click()
    tab.wait_for_url(lambda url: address in re.sub(r"\?[^#]*", "", url))


def test_the_reference_says_what_the_arguments_accept(pages):
    names, python = (pages[SITE / "reference" / f"{n}.html"] for n in ("names", "python"))
    assert {*RECIPES, *cards()} <= {code.text for code in names.select("td code")}
    assert "background" in python.find(id="Scene.edit").text and python.find(id="SlotAug.bind")


def test_the_site_hands_out_its_source_and_each_pages_notebook(pages, tmp_path):
    links = [link["href"] for link in pages[SITE / "index.html"].select("#run-it a[href]")]
    archive, wheel = (SITE / next(x for x in links if x.endswith(end)) for end in (".zip", ".whl"))
    names = {name.split("/", 1)[1] for name in zipfile.ZipFile(archive).namelist()}
    tracked = subprocess.check_output(["git", "ls-files"], cwd=ROOT, text=True).splitlines()
    assert {name for name in tracked if (ROOT / name).exists()} <= names
    assert "ocl_nb/weights/slotaug-clevr.safetensors" in zipfile.ZipFile(wheel).namelist()
    offered = (
        SITE / "slots" / unquote(pages[SITE / "slots" / "ark.html"].select_one(".source a")["href"])
    )
    assert offered.read_bytes() == (ROOT / "nbs" / "slots" / "03_ark.ipynb").read_bytes()


def decoded(uri):
    return Image.open(io.BytesIO(base64.b64decode(uri.split(",")[1]))).convert("RGB")


@pytest.mark.parametrize("by", ["mouse", "finger"])
def test_the_front_page_edits_as_the_library_does(pages, browser, scene, by):
    phone = {"viewport": {"width": 360, "height": 740}, "has_touch": True}
    tab = Reader(browser, **(phone if by == "finger" else {})).open("index.html")
    canvas = tab.locator(".stage[data-ready] canvas")
    canvas.scroll_into_view_if_needed()
    box = canvas.bounding_box()
    start, end = (
        {"x": box["x"] + x * box["width"] / 320, "y": box["y"] + y * box["height"] / 240}
        for x, y in [(73, 100), (213, 170)]
    )
    if by == "mouse":
        tab.mouse.move(**start)
        tab.mouse.down()
        tab.mouse.move(**end, steps=4)
        tab.mouse.up()
    else:
        screen = tab.context.new_cdp_session(tab)
        for kind, points in [("touchStart", [start]), ("touchMove", [end]), ("touchEnd", [])]:
            screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    tab.get_by_label("size").fill("0.4")
    tab.get_by_label("hue").fill("120")

    def error(target):
        drawn = decoded(canvas.evaluate("canvas => canvas.toDataURL()")).resize(target.size)
        return np.square(np.asarray(drawn) / 255 - np.asarray(target) / 255).mean()

    edited = scene.edit((73, 100), move=(140, 70), scale=2**0.4, hue=120).render()
    assert error(edited) < error(scene.picture) / 10
    tab.get_by_role("button", name="Reset").click()
    assert error(scene.picture) < error(edited) / 10


@pytest.fixture(scope="module")
def firefox():
    find = [sys.executable, "-c", "import programs; print(programs.installed('firefox'))"]
    prefix = subprocess.check_output(find, cwd=TOOLS, text=True).splitlines()[-1]
    options = webdriver.FirefoxOptions()
    options.binary_location = f"{prefix}/bin/FirefoxApp/firefox"
    options.add_argument("-headless")
    options.set_preference("network.dns.disabled", True)  # the pages are files
    libraries = os.environ | {"LD_LIBRARY_PATH": f"{prefix}/lib"}
    service = webdriver.FirefoxService(f"{prefix}/bin/geckodriver", env=libraries)
    with webdriver.Firefox(options, service) as driver:
        driver.set_window_size(1300, 1000)
        yield driver


def test_the_front_pages_drag_in_firefox(pages, firefox, scene):
    firefox.get((SITE / "index.html").as_uri())
    ready = "css selector", ".stage[data-ready] canvas"
    canvas = WebDriverWait(firefox, 30).until(lambda driver: driver.find_element(*ready))
    zoom = canvas.size["width"] / 320
    pointer = webdriver.ActionChains(firefox)
    pointer.move_to_element_with_offset(canvas, zoom * (73 - 160), zoom * (100 - 120))
    pointer.click_and_hold().move_by_offset(zoom * 140, zoom * 70).release().perform()

    drawn = decoded(firefox.execute_script("return arguments[0].toDataURL()", canvas))
    moved, still = (
        np.square(np.asarray(drawn.resize((320, 240))) / 255 - np.asarray(target) / 255).mean()
        for target in (scene.edit((73, 100), move=(140, 70)).render(), scene.picture)
    )
    assert moved < still / 5


def test_a_slider_in_firefox_before_and_after_back(pages, firefox):
    def shown():
        explorer = firefox.find_element("css selector", ".explorer")
        assert firefox.execute_script(f"return ({SLIDERS_AGREE})(arguments[0])", explorer)
        return explorer.find_element("css selector", "img").get_attribute("src")

    firefox.get((SITE / "viz" / "widgets.html").as_uri())
    first = shown()
    firefox.find_element("css selector", ".explorer input").send_keys(webdriver.Keys.END)
    assert shown() != first
    firefox.get((SITE / "papers.html").as_uri())
    firefox.back()
    shown()
    firefox.refresh()
    assert shown() == first


def test_the_workflows_pass_actionlint():
    workflows = sorted((ROOT / ".github" / "workflows").glob("*.yml"))
    assert workflows
    subprocess.run([sys.executable, TOOLS / "programs.py", "actionlint", *workflows], check=True)
