"""`python docs/generate.py` writes commands.md and python.md from the program's help and the docstrings."""

import ast
import inspect
import re
import textwrap
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import typer

import phenolake
import phenolake_jobs
from phenolake_jobs.cli.main import load_commands
from phenolake_jobs.cli.program_group import SECTIONS

_ORIGIN = "`python docs/generate.py` writes this page from the code."
_WIDTH = 110
_SHARED = ("--config", "--lake", "--release", "--format")
_OUTPUT = """\
Results go to standard output, and messages to standard error. A terminal gets a table, which rounds numbers and
may leave columns out, so scripts should read TSV or JSON. In TSV, text that a spreadsheet would run as a
formula gets a leading apostrophe, and tabs and line breaks become spaces.

The exit code is 0 when done, and 2 for bad usage or input. It is 1 if the run failed, or if `verify` or `qc
--strict` found something."""
_PYTHON = """\
Each [command](commands.md) is also a function. Queries take a path or a DataFrame, return a DataFrame, and need
no Java. Bad input raises `phenolake.InputError`, and any other failure `phenolake.PhenolakeError`. Notes are
Python warnings.

```python
import phenolake

atlas = phenolake.open_lake()  # or open_lake("lake"), after phenolake_jobs.rebuild("phenolake.toml")
atlas.identify(phenolake.example("tumours"))
atlas.markers("liver", top=10)
atlas.search(phenolake.example("airway-signature"), top=20)
```"""


def commands() -> Iterator[str]:
    program: Any = typer.main.get_command(load_commands())
    yield f"# Commands\n\n`phenolake COMMAND --help` says the same. {_ORIGIN}"
    for title, names in SECTIONS.items():
        yield f"**{title}:** " + ", ".join(f"[{name}](#{name})" for name in names.split())
    yield _OUTPUT
    yield "Many commands share these options."
    yield _table([row for row in _rows(program.commands["markers"])[1] if _shared_name(row)])
    for name, command in sorted(program.commands.items()):
        usage, rows = _rows(command)
        yield f"## {name}\n\n    phenolake {name} {usage}\n\n{inspect.cleandoc(command.help)}"
        if own := [row for row in rows if not _shared_name(row)]:
            yield _table(own)
        if shared := [
            f"`{_shared_name(row)}`" for row in rows if _shared_name(row) and "not needed" not in row[1]
        ]:
            yield f"Also {', '.join(shared)}."


def _rows(command: Any) -> tuple[str, list[tuple[str, str]]]:
    """From the parameters themselves: how typer words them changes with its version."""
    context = command.context_class(command)
    shown = [parameter for parameter in command.params if not getattr(parameter, "hidden", False)]
    arguments = [_spelling(each, context) for each in shown if each.param_type_name == "argument"]
    return " ".join([*arguments, "[OPTIONS]"]), [(_spelling(each, context), _meaning(each)) for each in shown]


def _spelling(parameter: Any, context: Any) -> str:
    name = (parameter.metavar or parameter.name.upper()).strip("[].")
    if parameter.param_type_name == "argument":
        name += "..." * (parameter.nargs == -1)
        return name if parameter.required else f"[{name}]"
    flags = ", ".join(sorted(parameter.opts, key=len) + parameter.secondary_opts)
    if parameter.is_flag:
        return flags
    kind = parameter.get_help_record(context)[0].removeprefix(flags)
    if choices := re.search(r"[\w-]+(\|[\w-]+)+", kind):
        return f"{flags} {choices[0]}"
    plain = "N" if re.search("int|float", kind, re.I) else "PATH" if "path" in kind.lower() else "TEXT"
    return f"{flags} {parameter.metavar or plain}"


def _meaning(parameter: Any) -> str:
    notes = [parameter.help or ""]
    if parameter.required and parameter.param_type_name == "option":
        notes.append("Required.")
    elif parameter.default is True:
        notes.append("On by default.")
    elif isinstance(parameter.default, str | int | float | Path) and parameter.default is not False:
        notes.append(f"Default: `{parameter.default}`." * (parameter.default != ""))
    if isinstance(parameter.envvar, str):
        notes.append(f"Or set `{parameter.envvar}`.")
    return " ".join(notes)


def _shared_name(row: tuple[str, str]) -> str | None:
    return next((name for name in _SHARED if name in row[0].split()), None)


def _table(rows: list[tuple[str, str]]) -> str:
    cells = [(f"`{name}`", " ".join(text.split())) for name, text in rows]
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in cells]
    return "\n".join(["| Give | Meaning |", "|---|---|", *lines])


def python() -> Iterator[str]:
    yield f"# Python\n\n{_ORIGIN}\n\n{_PYTHON}"
    for prefix, owner in (
        ("phenolake", phenolake),
        ("lake", phenolake.Lake),
        ("phenolake_jobs", phenolake_jobs),
        ("phenolake_jobs.dataframes", phenolake_jobs.dataframes),
    ):
        yield f"## {prefix}"
        for name in getattr(owner, "__all__", None) or _queries():
            member = getattr(owner, name)
            if not inspect.ismodule(member):
                call = f"```text\n{_signature(member)}\n```\n\n" if inspect.isfunction(member) else ""
                yield f"### {prefix}.{name}\n\n{call}{_description(member)}".rstrip()


def _queries() -> list[str]:
    """A lake's own methods, without the store's plumbing that it inherits."""
    classes = (phenolake.Lake, *phenolake.Lake.__bases__)
    return sorted({"table"} | {name for each in classes for name in vars(each) if not name.startswith("_")})


def _signature(function: Callable[..., Any]) -> str:
    """From the source, where types have their short names; with the defaults' values, not their names."""
    node: Any = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    written = {each.arg: each.annotation for each in ast.walk(node.args) if isinstance(each, ast.arg)}
    parameters = [
        parameter.replace(annotation=_Code(ast.unparse(written[name])))
        for name, parameter in inspect.signature(function).parameters.items()
        if name != "self"
    ]
    signature = inspect.Signature(parameters, return_annotation=_Code(ast.unparse(node.returns)))
    line = f"{node.name}{signature}"
    # Break only between parameters.
    return (
        line
        if len(line) <= _WIDTH
        else re.sub(r"(\(|, )(?=\*|\w+: )", lambda m: f"{m[1].strip()}\n    ", line)
    )


class _Code(str):
    def __repr__(self) -> str:
        return self.strip("'")


def _description(member: Any) -> str:
    """Docstrings with sections keep their layout."""
    text = inspect.getdoc(member) or ""
    return re.sub(r"^(Parameters\n---|Args:\n).*", "```text\n\\g<0>\n```", text, flags=re.M | re.S)


def pages() -> dict[Path, str]:
    return {
        Path(__file__).with_name(f"{page.__name__}.md"): "\n\n".join(page()) + "\n"
        for page in (commands, python)
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text)
