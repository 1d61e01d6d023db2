"""The reference pages, read from the exported cells, the tables of names and the commands."""

import ast
import copy
import html
import re
from dataclasses import asdict
from itertools import groupby

import click

import ocl_nb
from book.links import page_of
from book.pages import module_of, notebooks, read_cells, titled
from ocl_nb.cli.commands import main
from ocl_nb.datasets.catalogue import GENERATORS
from ocl_nb.experiments.claims import EXPERIMENTS
from ocl_nb.training.plan import Plan
from ocl_nb.zoo.cards import cards
from ocl_nb.zoo.recipes import RECIPES

# What the names in `ocl_nb` and `ocl_nb.datasets` return.
RETURNED = [
    "editing.objects.SceneObject",
    "editing.painters.Sprite",
    "editing.editor.Editor",
    "slots.model.SlotAug",
    "slots.attention.Binding",
    "slots.instructions.instruction",
    "psg.scene_graph.SceneGraph",
    "psg.extensions.tree_graph.RegionTree",
]


def build():
    """The pages by their paths, and the (name, address, summary) of each entry, for the search."""
    modules, entries = {}, []
    for path in notebooks():
        cells = read_cells(path)
        if nodes := {node.name: node for cell in cells for node in cell.definitions}:
            modules[module_of(cells)] = f"../{page_of(path)}", nodes
    pages = {
        "reference/python.md": python_page(modules, entries),
        "reference/names.md": names_page(entries),
        "reference/commands.md": commands_page(entries),
        "reference/modules.md": modules_page(modules, entries),
    }
    return pages, entries


def python_page(modules, entries):
    def home(thing):
        return f"{thing.__module__}.{thing.__name__}".removeprefix("ocl_nb.")

    homes = {name: home(getattr(ocl_nb, name)) for name in ocl_nb.__all__}
    homes |= {f"datasets.{n}": home(getattr(ocl_nb.datasets, n)) for n in ocl_nb.datasets.__all__}
    homes = {f"ocl_nb.{name}": homes[name] for name in sorted(homes, key=lambda n: n[0].isupper())}
    homes |= {f"ocl_nb.nn.{n}": home(getattr(ocl_nb.nn, n)) for n in ocl_nb.nn.__all__}
    classes = {name: node for _, nodes in modules.values() for name, node in nodes.items()}
    parts = [
        "# Python\n> What `import ocl_nb` gives you, and the objects that it returns.",
        "[Names](names.md) lists the models, recipes, settings and data sets that these take.",
    ]
    for title, where in (homes | {where.split(".")[-1]: where for where in RETURNED}).items():
        module, name = where.rsplit(".", 1)
        (page, nodes), anchor = modules[module], title.split(".")[-1]
        parts.append(f"## `{title}` {{#{anchor}}}")
        entries.append((title, f"reference/python.md#{anchor}", _summary(nodes[name])))
        if isinstance(node := nodes[name], ast.FunctionDef):
            parts += _function(node, title)
        else:
            parts += _class(node, anchor, classes, entries)
        parts.append(f"[The code of `{anchor}`, with examples]({page}#{name})")
    return titled("\n\n".join(parts), **{"toc-depth": 2})


def _summary(node):
    return html.escape((ast.get_docstring(node) or "").split("\n\n")[0])


def _function(node, name):
    return [f"```python\n{_signature(node, name)}\n```", ast.get_docstring(node) or ""]


def _class(node, name, classes, entries):
    yield ast.get_docstring(node) or ""
    inherited = [base for base in map(ast.unparse, node.bases) if base in classes]
    if "Model" in inherited:
        yield "It also has the methods of [`Model`](#Model)."
    body = [m for base in inherited if base != "Model" for m in classes[base].body] + node.body
    fields = [ast.unparse(member) for member in body if isinstance(member, ast.AnnAssign)]
    if fields := [field for field in fields if field[0] != "_"]:
        yield "```python\n" + "\n".join(fields) + "\n```"
    methods = {member.name: member for member in body if isinstance(member, ast.FunctionDef)}
    if "__init__" in methods:
        yield from _function(methods["__init__"], name)
    for method in (each for each in methods.values() if each.name[0] != "_"):
        title = f"{name}.{method.name}"
        entries.append((title, f"reference/python.md#{title}", _summary(method)))
        yield f"### `{title}` {{#{title}}}"
        yield from _function(method, method.name)


def _signature(function, name):
    answer = ast.unparse(function.returns).strip("'")
    if any(ast.unparse(each).endswith("property") for each in function.decorator_list):
        return f"{name}: {answer}"
    arguments = copy.deepcopy(function.args)
    arguments.args = [each for each in arguments.args if each.arg not in ("self", "cls")]
    listed = re.sub(r"=(?!=)", " = ", ast.unparse(arguments))
    if len(name + listed + answer) > 76:
        each = re.split(r", (?=\*|\w+: )", listed)
        listed = "\n" + "".join(f"    {argument},\n" for argument in each)
    return f"{name}({listed})" + f" -> {answer}" * (function.name != "__init__")


def names_page(entries):
    def table(anchor, heading, rows):
        for name, about in rows.items():
            entries.append((name, f"reference/names.md#{anchor}", html.escape(about)))
        lines = [f"| `{name}` | {about} |" for name, about in rows.items()]
        return "\n".join([f"| name | {heading} |", "| -- | ---- |", *lines])

    def listed(settings):
        return ", ".join(f"`{name}={value!r}`" for name, value in asdict(settings).items())

    kinds = {type(recipe.settings): name for name, recipe in reversed(RECIPES.items())}
    parts = [
        "# Names\n> The strings that `load`, `train`, `generate` and the commands accept.",
        "## Shipped models {#models}",
        "`ocl_nb.load` and `--model` take these, or a run folder. "
        "[The model cards](../zoo/cards.md) give their training and their scores.",
        table("models", "what it is", {name: card["about"] for name, card in cards().items()}),
        "## Recipes {#recipes}",
        "`ocl_nb.train` and `ocl-nb train` take these. Without data of your own, a recipe trains "
        "on the generated scenes named.",
        table(
            "recipes", "what it trains", {k: f"{r.about}; `{r.data}`" for k, r in RECIPES.items()}
        ),
        "## Settings {#settings}",
        "`settings={NAME: VALUE}` and `--set NAME=VALUE` change a network's settings. Here are "
        "those of one recipe for each kind of network; each network's page explains them.",
        *(f"`{name}`\n:   {listed(RECIPES[name].settings)}" for name in sorted(kinds.values())),
        "In training they also change [the plan](../training/plan.md#Plan), apart from `steps` "
        f"and `seed`, which are arguments. Its defaults are {listed(Plan())}.",
        "## Generated scenes {#scenes}",
        "`ocl_nb.datasets.generate`, `data=` and `--data` take these. "
        "[The index of data](../datasets/index.md) describes them.",
        table(
            "scenes",
            "height x width",
            {k: "{} x {}".format(*g.size) for k, g in GENERATORS.items()},
        ),
        "## Experiments {#experiments}",
        "`ocl-nb reproduce` takes these, or `all`.",
        table("experiments", "what it tests", {k: each.title for k, each in EXPERIMENTS.items()}),
    ]
    return titled("\n\n".join(parts))


def commands_page(entries):
    parts = [
        "# Command line\n> Every command of `ocl-nb`, with its options.",
        "`python -m ocl_nb` is the same program. [What the commands write](../cli/outputs.md) "
        "gives the files' formats, and [Names](names.md) lists the models and recipes.",
    ]
    top = click.Context(main, info_name="ocl-nb")
    for name, command in main.commands.items():
        context = click.Context(command, top, name)
        usage = " ".join([context.command_path, *command.collect_usage_pieces(context)])
        parts += [f"## `{name}`", f"```sh\n{usage}\n```", _plain(command.help)]
        entries.append((f"ocl-nb {name}", f"reference/commands.md#{name}", html.escape(usage)))
        options = [each for each in command.params if isinstance(each, click.Option)]
        if rows := [row for option in options if (row := option.get_help_record(context))]:
            table = [f"| `{option}` | {_plain(about)} |" for option, about in rows]
            parts.append("\n".join(["| option | meaning |", "| -- | --- |", *table]))
    return titled("\n\n".join(parts))


def _plain(text):
    return re.sub(r"([\\`*_\[\]<>|$-])", r"\\\1", " ".join(text.split()))


def modules_page(modules, entries):
    parts = [
        "# Every module\n> Each function and class, linked to the page that explains and tests it.",
        "This is a map of the source. What stays the same from release to release is the "
        "[Python](python.md) and [command-line](commands.md) interface, and what the tour and the "
        "guides use.",
    ]
    for package, names in groupby(modules, lambda module: module.split(".")[0]):
        rows = ["| module | defines |", "| - | ---- |"]
        for module in names:
            page, nodes = modules[module]
            links = ", ".join(f"[`{name}`]({page}#{name})" for name in nodes)
            rows.append(f"| [{module.split('.')[-1]}]({page}) | {links} |")
            entries += [(f"{module}.{k}", f"{page[3:]}#{k}", _summary(nodes[k])) for k in nodes]
        parts += [f"## `ocl_nb.{package}` {{#{package}}}", "\n".join(rows)]
    return titled("\n\n".join(parts))
