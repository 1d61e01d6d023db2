"""A notebook as a page: its prose, its code marked by role, and its stored outputs."""

import ast
import base64
import html
import io
import json
import re
import textwrap
from dataclasses import dataclass
from itertools import groupby

import yaml
from PIL import Image

from book.links import NBS, page_of, relink

# On these pages the code that measures is folded away.
FINDINGS_FIRST = (
    "experiments/0*",
    "experiments/slotaug/*",
    "experiments/psgnet/*",
    "benchmarks/0[16]*",
    "papers*",
)
HOW_TO = "guides/*"  # here alone, the long code that draws a figure is not
VERDICT = re.compile(r"\*\*(holds|does not hold|inconclusive)\*\*")
CHECKS = re.compile(r"^\s*(assert |test_fail\(|\S*assert_\w+\()", re.MULTILINE)


@dataclass
class Cell:
    kind: str
    source: str
    directives: dict  # "#| fig-alt: A cube." is {"fig-alt": "A cube."}
    outputs: list

    @property
    def exported(self):
        return "export" in self.directives or "exports" in self.directives

    @property
    def only_imports(self):
        starts = {line.split()[0] for line in self.source.splitlines() if line[:1].strip()}
        return starts <= {"import", "from", ")", "if"} and "import" in self.source

    @property
    def definitions(self):
        """The public functions and classes that it exports."""
        body = ast.parse(self.source).body if self.exported else []
        kinds = ast.FunctionDef | ast.ClassDef
        return [node for node in body if isinstance(node, kinds) and node.name[0] != "_"]


@dataclass
class Code:
    cell: Cell
    role: str  # library, test, demo or folded
    label: str


def notebooks():
    return sorted(path for path in NBS.rglob("*.ipynb") if ".ipynb_checkpoints" not in path.parts)


def read_cells(path):
    directive = re.compile(r"^#\| *([\w-]+):? *(.*)\n?", re.MULTILINE)
    cells = []
    for cell in json.loads(path.read_bytes())["cells"]:
        kind, source, directives = cell["cell_type"], "".join(cell["source"]), {}
        if kind == "code":
            source, directives = directive.sub("", source), dict(directive.findall(source))
        cells.append(Cell(kind, source, directives, cell.get("outputs", [])))
    return cells


def module_of(cells):
    """The module that the cells export, as `slots.attention`."""
    return next((c.directives["default_exp"] for c in cells if "default_exp" in c.directives), None)


def titled(markdown, **options):
    """Move a page's heading, and the quoted line under it, into its front matter."""
    heading = re.match(r"# (.+)\n*(?:> (.+))?", markdown)
    front = {"title": heading[1]} | ({"description": heading[2]} if heading[2] else {}) | options
    return f"---\n{yaml.safe_dump(front)}---\n{markdown[heading.end() :]}\n"


def raw(markup):
    return f"````{{=html}}\n{markup}\n````"


def notebook_page(path, stage):
    """The Markdown of a notebook. Its figures are written beside the page, under `stage`."""
    cells, page, parts = read_cells(path), stage / page_of(path), []
    prose = "\n".join(cell.source for cell in cells if cell.kind == "markdown")
    headings = re.findall(r"^##+ (.*?)(?: \{#(.*)\})?$", prose, re.MULTILINE)
    anchors = {anchor or text.strip("`").lower() for text, anchor in headings}
    for index, cell in enumerate(cells):
        if cell.kind == "markdown":
            parts.append(_prose(cell.source, path))
        elif "code-fold" in cell.directives:
            parts.append(_solution(cell))
        elif cell.source.strip() and ("hide" not in cell.directives or cell.exported):
            role = _role(cell, path)
            label = {"library": f"ocl_nb.{module_of(cells)}", "test": "test"}.get(role, "")
            parts.append(Code(cell, role, label.removesuffix(".__init__")))
            for number, output in enumerate(cell.outputs):
                figure = page.with_name(f"{page.stem}-{index}-{number}")
                parts.append(_output(output, cell.directives.get("fig-alt", ""), figure, path))
    parts.append(_source(path))
    runs = groupby(parts, lambda part: part.role if isinstance(part, Code) else "")
    blocks = [_code([*run], anchors) if role else "\n\n".join(run) for role, run in runs]
    return titled("\n\n".join(blocks))


def _solution(cell):
    """An exercise's solution, folded. Its opening comment is the explanation."""
    comment, code = re.fullmatch(r"((?:#.*\n)*)(?s:(.*))", cell.source).groups()
    words = html.escape(" ".join(line[2:] for line in comment.splitlines()))
    words = re.sub(r"`(.+?)`", r"<code>\1</code>", words)
    summary = f"<summary>{cell.directives['code-summary']}</summary>"
    opening = raw(f'<details class="solution">{summary}<p>{words}</p>')
    return "\n\n".join([opening, f"````python\n{code}\n````", raw("</details>")])


def _source(path):
    name, up = path.relative_to(NBS.parent).as_posix(), "../" * page_of(path).count("/")
    address = f"{up}downloads/{name}".replace(".ipynb", "%2Eipynb")  # or Quarto seeks its page
    return raw(
        f'<p class="source">This page is a notebook: <a href="{address}" download>'
        f'download it</a>. It runs as <code>{name}</code> in <a href="{up}index.html#run-it">'
        "the source</a>, where it finds its data.</p>"
    )


def _prose(markdown, path):
    def badge(verdict):
        return f"[{verdict[1]}]{{.verdict .{verdict[1].replace(' ', '-')}}}"

    return VERDICT.sub(badge, relink(markdown, path))


def _role(cell, path):
    checks = CHECKS.search(cell.source)
    draws = any("data" in output for output in cell.outputs) and not cell.exported
    if (
        cell.only_imports
        or "export" in cell.directives
        or (any(map(path.match, FINDINGS_FIRST)) and (cell.exported or cell.outputs or not checks))
        or (draws and cell.source.count("\n") >= 10 and not path.match(HOW_TO))
    ):
        return "folded"
    return "library" if cell.exported else "test" if checks else "demo"


def _code(run, anchors):
    """Neighbouring cells of one role, as one block, with an anchor for each definition."""
    names = [node.name for code in run for node in code.cell.definitions]
    targets = raw("".join(f'<span id="{name}"></span>' for name in names if name not in anchors))
    listing = "````python\n" + "\n\n\n".join(code.cell.source for code in run) + "\n````"
    if run[0].role != "folded":
        attributes = f'.code .{run[0].role} data-label="{run[0].label}"'
        return f"{targets}\n\n::: {{{attributes}}}\n{listing}\n:::"
    summary = "imports" if all(code.cell.only_imports for code in run) else "code"
    summary += textwrap.shorten(f": {', '.join(names)}", 80, placeholder=" …") if names else ""
    opening = raw(f'<details class="folded"><summary>{summary}</summary>')
    return "\n\n".join([targets, opening, listing, raw("</details>")])


def _output(output, alt, figure, path):
    data = {kind: "".join(value) for kind, value in output.get("data", {}).items()}
    markup = data.get("text/html") or data.get("text/markdown")
    if markup:
        shown = raw(markup) if markup.lstrip().startswith("<") else _prose(markup, path)
        return f"::: output\n{shown}\n:::"
    for kind in ("png", "jpeg"):
        if f"image/{kind}" in data:
            file, content = figure.with_suffix(f".{kind}"), base64.b64decode(data[f"image/{kind}"])
            file.parent.mkdir(exist_ok=True)
            file.write_bytes(content)
            width, height = Image.open(io.BytesIO(content)).size
            size, alt = f'width="{width}" height="{height}"', html.escape(alt.strip('"'))
            image = f'<img src="{file.name}" alt="{alt}" {size}>'
            return raw(f'<div class="output"><a href="{file.name}">{image}</a></div>')
    text = data.get("text/plain") or "".join(output["text"])
    return raw(f'<pre class="output">{html.escape(text.rstrip())}</pre>')
