"""The command that says what a sample is."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from phenolake.errors import InputError
from phenolake_jobs.cli.column_options import reads_expression
from phenolake_jobs.cli.common import (
    DEFAULT_CONFIG,
    ConfigOption,
    Format,
    FormatOption,
    LakeOption,
    ReleaseOption,
    ReportOption,
    app,
    lake_from,
    say,
    show,
)

if TYPE_CHECKING:
    import pandas as pd

    from phenolake.io.inputs import Input
    from phenolake.labelling.labelled import Labelled
    from phenolake.lake.facade import Lake


@app.command()
@reads_expression("files")
def label(
    context: typer.Context,
    files: Annotated[
        list[Path],
        typer.Argument(help="Expression values in any supported format, many one-sample files, or a folder."),
    ],
    summary: Annotated[
        bool, typer.Option("--summary", help="One row for each sample: the default on a terminal.")
    ] = False,
    calls: Annotated[
        bool, typer.Option("--calls", help="One row for each call, with its evidence: the default in a pipe.")
    ] = False,
    all_concepts: Annotated[
        bool, typer.Option("--all", help="Every concept's score, not only the calls.")
    ] = False,
    neighbors: Annotated[
        bool, typer.Option("--neighbors", help="List the nearest reference samples.")
    ] = False,
    genes: Annotated[bool, typer.Option("--genes", help="List the genes behind each call.")] = False,
    primary_site: Annotated[
        bool, typer.Option("--primary-site", help="Rank a metastasis's origins.")
    ] = False,
    biopsy_site: Annotated[
        str | None, typer.Option(metavar="TISSUE", help="Rank origins, leaving out where it was found.")
    ] = None,
    top: Annotated[
        int | None,
        typer.Option(min=0, help="The most rows for each sample, or with --genes each call; 0 is all."),
    ] = None,
    cdf: Annotated[
        list[Path] | None, typer.Option(help="A CDF for CEL files; repeatable. By default, the config's.")
    ] = None,
    report: ReportOption = None,
    config: ConfigOption = DEFAULT_CONFIG,
    lake: LakeOption = None,
    release: ReleaseOption = None,
    output_format: FormatOption = None,
) -> None:
    """Say what tissue and disease each sample is. For research, not diagnosis."""
    from phenolake.io.inputs import as_input
    from phenolake.labelling.model import IDENTITY
    from phenolake.labelling.queries import answered_batches

    primary_site = primary_site or biopsy_site is not None
    views = summary + calls + all_concepts + neighbors + genes + primary_site
    if views > 1:
        raise InputError("Choose one of --summary, --calls, --all, --neighbors, --genes and --primary-site.")
    file = as_input(files)
    opened, chips = lake_from(config, lake, release), cdf or configured_cdfs(context, config, file)
    # Scripts and old lakes get the calls.
    summary |= (
        not views
        and sys.stdout.isatty()
        and output_format in (None, Format.TABLE)
        and bool(opened.parts(IDENTITY))
    )
    limit = {} if top is None else {"top": top or sys.maxsize}

    def answer(batch: "Labelled") -> "pd.DataFrame":
        if summary:
            return batch.summary()
        if neighbors:
            return batch.neighbors(**limit)
        if genes:
            return batch.genes(**limit)
        if primary_site:
            return batch.primary_sites(biopsy_site, **limit)
        rows = batch.scores() if all_concepts else batch.calls()
        return rows.groupby("sample_id").head(top) if top else rows

    if report:
        show(map(answer, _write_report(opened, file, chips, report)), output_format)
    else:
        show(answered_batches(opened, file, chips, answer), output_format)
    if summary and sys.stderr.isatty():
        say("For research, not diagnosis.")


def _write_report(lake: "Lake", file: "Input", cdfs: list[Path], path: Path) -> list["Labelled"]:
    """Returns the labelled samples, so that the file is read once."""
    from phenolake.web.reports import label_report, save_report

    report = label_report(lake, file, cdfs)
    save_report(report.html, path)
    for line in (*report.read, *(f"Note: {note}" for note in report.notes)):
        say(line)
    return report.batches


def configured_cdfs(context: typer.Context, config: Path, file: "Input") -> list[Path]:
    from phenolake.io.files import is_raw_array

    if not (is_raw_array(file.name) and config.exists()):
        return []
    from phenolake_jobs.config import load_config
    from phenolake_jobs.engine.source_finding import find_sources

    settings = load_config(config)
    found = find_sources({"cdfs": settings.cel.cdfs}, settings.folder, {}, settings.folder)
    return [context.with_resource(cdf.local()) for cdf in found["cdfs"]]
