"""Options and output that commands share. Nothing heavy is imported until a command runs."""

import os
import shutil
import sys
import tempfile
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from phenolake_jobs.cli.program_group import ProgramGroup

if TYPE_CHECKING:
    from phenolake.io.output import Frames
    from phenolake.lake.facade import Lake

DEFAULT_CONFIG = Path("phenolake.toml")
_BYTES_HELD = 1 << 26

app = typer.Typer(
    cls=ProgramGroup,
    help="Label samples, find markers and match signatures in a Delta lake of gene-expression data.",
    no_args_is_help=True,
    # It stays a group of commands even when it has only one.
    callback=lambda: None,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


class Format(StrEnum):
    TABLE = "table"
    TSV = "tsv"
    JSON = "json"


def check_writable(path: Path | None) -> Path | None:
    """A wrong output path must not show only once the work is done."""
    if path is not None:
        if path.is_dir():
            raise typer.BadParameter(f"{path} is a folder, not a file.")
        if not path.parent.is_dir():
            raise typer.BadParameter(f"there is no folder {path.parent}.")
        if not os.access(path if path.exists() else path.parent, os.W_OK):
            raise typer.BadParameter(f"{path} may not be written.")
    return path


def _output_option(name: str, description: str) -> Any:
    return typer.Option(name, help=description, metavar="FILE", callback=check_writable)


ConfigOption = Annotated[Path, typer.Option("--config", "-c", help="The config file.")]
LakeOption = Annotated[
    str | None,
    typer.Option(
        "--lake", metavar="DIR", help="A lake's folder or URL, a pack, or `atlas`; else the config's."
    ),
]
ReleaseOption = Annotated[
    int | None, typer.Option("--release", help="An older release, in place of the newest.")
]
FormatOption = Annotated[
    Format | None, typer.Option("--format", help="By default: a table, or TSV in a pipe.")
]
FigureOption = Annotated[Path | None, _output_option("--figure", "Also draw a figure, as .png or .svg.")]
ReportOption = Annotated[Path | None, _output_option("--report", "Also write a self-contained .html report.")]
# A script may give every command the same -c and --lake.
UnusedConfigOption = Annotated[Path | None, typer.Option("--config", "-c", help="Accepted, and not needed.")]
UnusedLakeOption = Annotated[
    str | None, typer.Option("--lake", metavar="DIR", help="Accepted, and not needed.")
]


def lake_location(config: Path, lake: str | None) -> str:
    """For commands that write to a lake, which the atlas cannot stand in for."""
    if lake is not None:
        return lake
    from phenolake.errors import InputError
    from phenolake_jobs.config import load_config

    if _names_no_lake(config, lake):
        raise InputError(f"Name a lake with --lake DIR, or a config with -c FILE: there is no ./{config}.")
    return load_config(config).lake_location


def query_location(config: Path, lake: str | None) -> str | None:
    """What `open_lake` takes: None, which is the atlas, where there is no lake and no config."""
    return None if _names_no_lake(config, lake) else lake_location(config, lake)


def _names_no_lake(config: Path, lake: str | None) -> bool:
    return lake is None and config == DEFAULT_CONFIG and not config.exists()


def lake_from(config: Path, lake: str | None, release: int | None = None) -> "Lake":
    """Open what the options name, and say which reference that is. Scripts on a lake of their own stay quiet."""
    from phenolake.lake.facade import open_lake
    from phenolake.store.pack import is_pack

    opened = open_lake(query_location(config, lake), release)
    if is_pack(opened) or sys.stderr.isatty():
        say(f"Reference: {opened.description}.")
    return opened


def lake_if_built(config: Path, lake: str | None) -> "Lake | None":
    """For commands that a lake only helps."""
    from phenolake.errors import InputError

    location = query_location(config, lake)
    try:
        return lake_from(config, location)
    except InputError as error:
        say(f"Note: going on without a lake. {error}")
        return None


def say(message: str) -> None:
    """Messages go to standard error, so that standard output holds only results."""
    print(message, file=sys.stderr)


def show(frames: "Frames", output_format: Format | None = None) -> None:
    """Pieces wait in a file until the last, so that memory stays flat and a failure prints no half of a table."""
    from phenolake.io import output

    chosen = output_format or (Format.TABLE if sys.stdout.isatty() else Format.TSV)
    writers = {Format.TABLE: output.write_table, Format.TSV: output.write_tsv, Format.JSON: output.write_json}
    with tempfile.SpooledTemporaryFile(_BYTES_HELD, prefix="phenolake-") as waiting:
        writers[chosen](frames, waiting)
        waiting.seek(0)
        sys.stdout.flush()
        shutil.copyfileobj(waiting, sys.stdout.buffer)
    sys.stdout.buffer.flush()
