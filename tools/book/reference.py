"""The reference pages, read from the exported cells and from the commands themselves."""

import ast
import copy
import re
from itertools import groupby

import click

import ocl_nb
from book.links import page_of
from book.pages import module_of, notebooks, read_cells, titled
from ocl_nb.cli.commands import main

# What the names in `ocl_nb` and `ocl_nb.datasets` answer with.
ANSWERS = [
    "editing.objects.SceneObject",
    "editing.painters.Sprite",
    "editing.editor.Editor",
    "psg.scene_graph.SceneGraph",
    "psg.extensions.tree_graph.RegionTree",
]


def pages():
    modules = {}
    for path in notebooks():
        cells = read_cells(path)
        if nodes := {node.name: node for cell in cells for node in cell.definitions}:
            modules[module_of(cells)] = f"../{page_of(path)}", nodes
    return {
        "reference/python.md": python_page(modules),
        "reference/commands.md": commands_page(),
        "reference/modules.md": modules_page(modules),
    }


def python_page(modules):
    def home(thing):
        return f"{thing.__module__}.{thing.__name__}".removeprefix("ocl_nb.")

    homes = {name: home(getattr(ocl_nb, name)) for name in ocl_nb.__all__}
    homes |= {f"datasets.{n}": home(getattr(ocl_nb.datasets, n)) for n in ocl_nb.datasets.__all__}
    homes = {f"ocl_nb.{name}": homes[name] for name in sorted(homes, key=lambda n: n[0].isupper())}
    homes |= {f"ocl_nb.nn.{n}": home(getattr(ocl_nb.nn, n)) for n in ocl_nb.nn.__all__}
    classes = {name: node for _, nodes in modules.values() for name, node in nodes.items()}
    parts = ["# Python\n> What `import ocl_nb` gives you, and what that answers with."]
    for title, where in (homes | {where.split(".")[-1]: where for where in ANSWERS}).items():
        module, name = where.rsplit(".", 1)
        page, nodes = modules[module]
        parts += [f"## `{title}` {{#{title.split('.')[-1]}}}", *_entry(nodes[name], title, classes)]
        parts.append(f"[The code, with examples]({page}#{name})")
    return titled("\n\n".join(parts), **{"toc-depth": 2})


def _entry(node, title, classes):
    if isinstance(node, ast.FunctionDef):
        yield f"```python\n{_signature(node, title)}\n```"
        yield ast.get_docstring(node) or ""
        return
    yield ast.get_docstring(node) or ""
    members = []
    bases = [classes[name] for name in map(ast.unparse, node.bases) if name in classes]
    for member in (member for each in [*bases, node] for member in each.body):
        if isinstance(member, ast.AnnAssign) and ast.unparse(member.target)[0] != "_":
            members.append(ast.unparse(member))
        elif isinstance(member, ast.FunctionDef) and not re.match("_(?!_init__)", member.name):
            about = ast.get_docstring(member) or ""
            comment = "".join(f"# {line}\n" for line in about.splitlines() if line)
            name = node.name if member.name == "__init__" else member.name
            members.append(f"\n{comment}{_signature(member, name)}")
    if members:
        yield "```python\n" + "\n".join(members).strip() + "\n```"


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


def commands_page():
    parts = [
        "# Command line\n> Every command of `ocl-nb`, with its options.",
        "`python -m ocl_nb` is the same program. [What the commands write](../cli/outputs.md) "
        "gives the files' formats.",
    ]
    top = click.Context(main, info_name="ocl-nb")
    for name, command in main.commands.items():
        context = click.Context(command, top, name)
        usage = " ".join([context.command_path, *command.collect_usage_pieces(context)])
        parts += [f"## `{name}`", f"```sh\n{usage}\n```", _plain(command.help)]
        options = [each for each in command.params if isinstance(each, click.Option)]
        if rows := [row for option in options if (row := option.get_help_record(context))]:
            table = [f"| `{option}` | {_plain(about)} |" for option, about in rows]
            parts.append("\n".join(["| option | meaning |", "| -- | --- |", *table]))
    return titled("\n\n".join(parts))


def _plain(text):
    return re.sub(r"([\\`*_\[\]<>|$-])", r"\\\1", " ".join(text.split()))


def modules_page(modules):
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
        parts += [f"## `ocl_nb.{package}` {{#{package}}}", "\n".join(rows)]
    return titled("\n\n".join(parts))
