"""`search`, `compare` and `screen`."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from phenolake.errors import InputError
from phenolake_jobs.cli.column_options import reads_signatures
from phenolake_jobs.cli.common import (
    DEFAULT_CONFIG,
    ConfigOption,
    FigureOption,
    Format,
    FormatOption,
    LakeOption,
    ReleaseOption,
    ReportOption,
    app,
    lake_from,
    lake_if_built,
    say,
    show,
)

if TYPE_CHECKING:
    import pandas as pd

_ROWS_ON_A_TERMINAL = 20
_ROWS_OF_EACH_QUERY = 5
_LONGEST_NAME = 36
_FOR_PEOPLE = (
    "query_id", "name", "library", "direction", "match", "score", "match_p", "fdr", "n_genes", "shares", "reference_id",
)  # fmt: skip


class Direction(StrEnum):
    MIMIC = "mimic"
    REVERSAL = "reversal"


MethodOption = Annotated[str, typer.Option(help="What ranks the pairs: match, grs, connectivity, epsa...")]
DirectionOption = Annotated[Direction | None, typer.Option(help="Only mimics, or only reversals.")]
WhereOption = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME=VALUE", help="Only references with this metadata. Repeat a name for any of."),
]
FdrOption = Annotated[float | None, typer.Option("--fdr", help="Only rows with at most this FDR.")]
IndependentOption = Annotated[
    bool, typer.Option("--independent", help="Leave out pairs that share, or may share, samples.")
]
RollUpOption = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Test the references grouped by this metadata, such as drug."),
]


UpOption = Annotated[Path | None, typer.Option(metavar="FILE", help="A list of the genes that rise.")]
DownOption = Annotated[Path | None, typer.Option(metavar="FILE", help="A list of the genes that fall.")]


@app.command()
@reads_signatures("file", "up", "down")
def search(
    file: Annotated[
        Path | None,
        typer.Argument(help="Signatures: a table, a .rnk, a GMT or a list of genes; - reads a pipe."),
    ] = None,
    up: UpOption = None,
    down: DownOption = None,
    signature_id: Annotated[
        str | None, typer.Option("--id", help="Search with one of the lake's signatures.")
    ] = None,
    query_library: Annotated[
        str | None, typer.Option(help="The library of --id, if several have it.")
    ] = None,
    library: Annotated[list[str] | None, typer.Option(help="Search only this library. Repeatable.")] = None,
    top: Annotated[
        int | None, typer.Option(help="Rows for each query; 0 is all. By default all, or 20 on a terminal.")
    ] = None,
    method: MethodOption = "match",
    direction: DirectionOption = None,
    where: WhereOption = None,
    fdr: FdrOption = None,
    independent: IndependentOption = False,
    roll_up: RollUpOption = None,
    figure: FigureOption = None,
    report: ReportOption = None,
    output_format: FormatOption = None,
    config: ConfigOption = DEFAULT_CONFIG,
    lake: LakeOption = None,
    release: ReleaseOption = None,
) -> None:
    """Find the lake's signatures that mimic or reverse yours, best first."""
    from phenolake.signatures.search import search

    opened = lake_from(config, lake, release)
    options: dict[str, Any] = {
        "signature_id": signature_id,
        "query_library": query_library,
        "library": library,
        "top": top,
        "method": method,
        "direction": direction and direction.value,
        "where": _filters(where),
        "max_fdr": fdr,
        "independent": independent,
        "roll_up": roll_up,
    }
    is_screenful = top is None and output_format is None and sys.stdout.isatty()
    # One row more shows whether there are more, and a figure has rows of its own.
    needed: dict[str, Any] = {"top": _ROWS_ON_A_TERMINAL + 1} if is_screenful and not figure else {}
    found = search(opened, file, up=up, down=down, **options | needed)
    _draw(found, figure)
    if report:
        from phenolake.io.accounts import collected
        from phenolake.signatures.queries import up_and_down
        from phenolake.web.reports import save_report, search_report

        query = up_and_down(up, down) if up or down else file
        # The report reads the query again for each hit, which has been told of once.
        with collected():
            save_report(search_report(opened, query, **options), report)
    if is_screenful:
        found = _a_screenful(found)
    _show(found, output_format)


@app.command()
@reads_signatures("query", "reference")
def compare(
    query: Annotated[Path, typer.Argument(help="A signature file.")],
    reference: Annotated[Path, typer.Argument(help="Another.")],
    method: MethodOption = "match",
    output_format: FormatOption = None,
    config: Annotated[
        Path | None, typer.Option("--config", "-c", help="As --lake, for the config's lake.")
    ] = None,
    lake: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="A lake whose gene table matches different kinds of gene id."),
    ] = None,
) -> None:
    """Say how alike two signature files are. Needs no lake."""
    from phenolake.signatures.compare import compare

    opened = lake_if_built(config or DEFAULT_CONFIG, lake) if lake or config else None
    show(compare(query, reference, method=method, genes=opened), output_format)


@app.command()
def screen(
    query_library: Annotated[
        str | None, typer.Argument(help="Needed if the lake has several screens.")
    ] = None,
    reference_library: Annotated[str | None, typer.Argument(help="Needed if that has several.")] = None,
    query_id: Annotated[str | None, typer.Option("--id", help="Only this query's pairs.")] = None,
    top: Annotated[int, typer.Option(help="Rows to give; 0 is all.")] = 100,
    everything: Annotated[bool, typer.Option("--all", help="Give every row.")] = False,
    direction: DirectionOption = None,
    where: WhereOption = None,
    query_where: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="As --where, for queries.")
    ] = None,
    fdr: FdrOption = None,
    independent: IndependentOption = False,
    roll_up: RollUpOption = None,
    figure: FigureOption = None,
    output_format: FormatOption = None,
    config: ConfigOption = DEFAULT_CONFIG,
    lake: LakeOption = None,
    release: ReleaseOption = None,
) -> None:
    """Show the best pairs of a screen that `rebuild` has run, with their FDR and percentile."""
    from phenolake.signatures.screens import screen

    found = screen(
        lake_from(config, lake, release),
        query_library,
        reference_library,
        query_id=query_id,
        top=None if everything else top,
        direction=direction and direction.value,
        where=_filters(where),
        query_where=_filters(query_where),
        max_fdr=fdr,
        independent=independent,
        roll_up=roll_up,
    )
    _draw(found, figure)
    if not everything and len(found) == top > 0:
        say(f"The best {top:,} rows; --top N or --all gives more.")
    _show(found, output_format)


def _filters(given: list[str] | None) -> dict[str, list[str]]:
    filters: dict[str, list[str]] = {}
    for text in given or ():
        name, equals, value = text.partition("=")
        if not equals:
            raise InputError(f"A filter is written NAME=VALUE, such as disease=asthma, not {text!r}.")
        filters.setdefault(name.strip().lower(), []).append(value)
    return filters


def _a_screenful(found: "pd.DataFrame") -> "pd.DataFrame":
    is_one = found["query_id"].nunique() <= 1
    shown = _ROWS_ON_A_TERMINAL if is_one else _ROWS_OF_EACH_QUERY
    best = found.groupby("query_id").head(shown)
    if len(best) < len(found):
        each = "" if is_one else " of each query"
        say(f"The best {shown}{each}; --top N shows more, and a pipe gets all.")
    return best


def _show(found: "pd.DataFrame", output_format: Format | None) -> None:
    """People get the columns that decide; programs get all."""
    if output_format == Format.TABLE or (output_format is None and sys.stdout.isatty()):
        from phenolake.plots.style import shortened

        columns = [name for name in _FOR_PEOPLE if name in found] if "shares" in found else list(found)
        if found["query_id"].nunique() <= 1:
            columns.remove("query_id")
        if "shares" in found:
            if found["name"].equals(found["reference_id"]):
                columns.remove("name")
            found = found.assign(name=[shortened(name, _LONGEST_NAME) for name in found["name"]])
            say("--format tsv, or a pipe, also gives z, the percentile and all metadata.")
        found = found[columns]
    show(found, output_format)


def _draw(found: "pd.DataFrame", path: Path | None) -> None:
    if path:
        from phenolake.plots.matches import plot_matches
        from phenolake.plots.style import save_figure

        save_figure(plot_matches(found), path)
