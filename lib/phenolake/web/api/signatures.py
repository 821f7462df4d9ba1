"""Signatures: making one, searching, explaining a match, and browsing the libraries."""

from typing import Annotated, Any, NamedTuple

import pandas as pd
from fastapi import APIRouter, Depends, File, Query, Response, UploadFile

from phenolake.errors import InputError
from phenolake.io.types import Signatures
from phenolake.lake.facade import Lake
from phenolake.signatures import search as searching
from phenolake.signatures.contrasts import differential
from phenolake.signatures.kernels.methods import DEFAULT_METHOD
from phenolake.signatures.libraries import library_names
from phenolake.signatures.queries import one_signature, read_any, up_and_down
from phenolake.text.controls import is_control
from phenolake.web.answers import Answer, Text, attachment, endpoint
from phenolake.web.api.catalogs import signature_finder
from phenolake.web.paging import Page, paged
from phenolake.web.reports import search_report
from phenolake.web.search_results import by_direction, match_results
from phenolake.web.uploads import Columns, Samples, Sheet, saved_uploads

router = APIRouter(tags=["Signatures"])


class _Asked(NamedTuple):
    """What a request says its query is. Exactly one of `file`, the two lists and `signature_id` is given."""

    file: UploadFile | None
    up: UploadFile | None
    down: UploadFile | None
    signature_id: str | None
    library: str | None
    query_id: str | None
    columns: Any


class _Query(NamedTuple):
    given: Signatures | None
    """None for one of the lake's."""
    subject: str
    names: list[str]
    """All the signatures in its file."""


async def _asked(
    columns: Columns,
    file: Annotated[
        UploadFile | None, File(description="A table of genes with statistics, or a list.")
    ] = None,
    up: Annotated[UploadFile | None, File(description="In place of `file`: the genes that rise.")] = None,
    down: Annotated[UploadFile | None, File(description="The genes that fall.")] = None,
    signature_id: Annotated[
        str | None, Query(alias="id", description="Or one of the lake's signatures.")
    ] = None,
    query_library: Annotated[
        str | None, Query(description="The library of `id`, if several have it.")
    ] = None,
    query_id: Annotated[
        str | None, Query(description="Which of a file's signatures; else its first.")
    ] = None,
) -> _Asked:
    return _Asked(file, up, down, signature_id, query_library, query_id, columns)


async def _filters(
    where: Annotated[list[str] | None, Query(description="NAME=VALUE of the references. Repeatable.")] = None,
    max_fdr: Annotated[float | None, Query(description="Only rows with at most this FDR.")] = None,
    independent: Annotated[bool, Query(description="Leave out pairs that may share samples.")] = False,
    roll_up: Annotated[str | None, Query(description="Test references grouped by this metadata.")] = None,
) -> dict[str, Any]:
    wanted: dict[str, list[str]] = {}
    for name, _, value in (text.partition("=") for text in where or ()):
        wanted.setdefault(name.strip().casefold(), []).append(value)
    return {"where": wanted, "max_fdr": max_fdr, "independent": independent, "roll_up": roll_up}


Asked = Annotated[_Asked, Depends(_asked)]
Filters = Annotated[dict[str, Any], Depends(_filters)]


async def _search_options(
    asked: Asked,
    filters: Filters,
    library: Annotated[list[str] | None, Query(description="Search only this library. Repeatable.")] = None,
    method: Annotated[str, Query(description="What ranks the pairs.")] = DEFAULT_METHOD,
) -> dict[str, Any]:
    own = {"signature_id": asked.signature_id, "query_library": asked.library}
    return own | {"library": library, "method": method} | filters


SearchOptions = Annotated[dict[str, Any], Depends(_search_options)]


@endpoint(router, "POST", "/factors")
def factors(lake: Lake, limit: int, columns: Columns, file: Samples, sheet: Sheet = None) -> Answer:
    """The groups that a signature could compare.

    Table: levels.
    """
    with saved_uploads(limit, file, sheet) as (path, stated):
        found = differential.sheet_factors(columns(path), stated)
    rows = [(name, level, is_control(level)) for name, levels in found.items() for level in levels]
    return Answer({"levels": pd.DataFrame(rows, columns=["factor", "level", "is_control"])})


@endpoint(router, "POST", "/signature")
def signature(
    lake: Lake,
    limit: int,
    columns: Columns,
    page: Annotated[Page, paged(100)],
    file: Samples,
    sheet: Sheet = None,
    design: Annotated[
        list[str] | None, Query(description="A formula, or each of its columns in turn.")
    ] = None,
    contrast: Annotated[list[str] | None, Query(description="COLUMN:CASE:CONTROL, or each in turn.")] = None,
) -> Answer:
    """Test each gene for a difference between two groups of your samples.

    Table: signature, which `search` takes whole, as top=0&download=signature gives it.
    """
    with saved_uploads(limit, file, sheet) as (path, stated):
        rows = differential.signature(source := columns(path), stated, *map(_alone, (design, contrast)))
    rows = rows.assign(symbol=_symbols(lake, rows["gene"])) if "symbol" not in rows else rows
    answer = Answer({}, {"summary": rows.attrs["summary"]}, f"{source.stem} {' '.join(contrast or ())}")
    return answer.with_long(page, {"signature": rows})


@endpoint(router, "POST", "/search")
def search(
    lake: Lake, limit: int, asked: Asked, options: SearchOptions, page: Annotated[Page, paged(100)]
) -> Answer:
    """Find the signatures that mimic or reverse one.

    Tables: mimics, reversals and undirected (where a side has no effects), each best first.
    The fact `queries` names the signatures of a file that has several; `significant` counts FDRs of at most 0.05.
    """
    query = _read(asked, limit)
    is_cut = not options["roll_up"]
    found = searching.search(
        lake, query.given, top=page.depth if is_cut else None, each_direction=is_cut, **options
    )
    tables = by_direction(found)
    counts = [(len(rows), int((rows["fdr"] <= searching.SIGNIFICANT_FDR).sum())) for rows in tables.values()]
    totals, significant = (
        dict(zip(tables, own, strict=True)) for own in zip(*found.attrs.get("counts", counts), strict=True)
    )
    answer = Answer({}, {"queries": query.names, "significant": significant}, query.subject)
    answer.with_long(page, tables).facts["totals"] = totals
    return answer


@endpoint(router, "POST", "/search/report")
def report_on_search(lake: Lake, limit: int, asked: Asked, options: SearchOptions) -> Response:
    """The same as one self-contained HTML file."""
    query = _read(asked, limit)
    report = search_report(lake, query.given, **options)
    return attachment(report, query.subject, "search-report.html", "text/html")


@endpoint(router, "POST", "/match")
def match(
    lake: Lake,
    limit: int,
    asked: Asked,
    page: Annotated[Page, paged(50)],
    reference_id: str,
    library: Annotated[str | None, Query(description="The reference's library.")] = None,
) -> Answer:
    """Explain one hit.

    Tables: genes and, if the lake has any, gene_sets.
    """
    query = _read(asked, limit)
    given = query.given or lake.signature(str(asked.signature_id), asked.library)
    tables = match_results(lake, given, lake.signature(reference_id, library), None)
    return Answer({}, subject=f"{query.subject[:38]} vs {reference_id}").with_long(page, tables)


@endpoint(router, "GET", "/signatures")
def signatures(
    lake: Lake, page: Annotated[Page, paged(100)], q: Text = "", library: str | None = None
) -> Answer:
    """Find signatures by name or metadata.

    Table: signatures.
    """
    found = signature_finder(lake).find(q)
    found = found[found["library"].isin(library_names(lake, library))]
    return Answer({}, subject=f"{library or ''} {q}").with_long(page, {"signatures": found})


def _read(asked: _Asked, limit: int) -> _Query:
    has_lists = asked.up is not None or asked.down is not None
    if (asked.file is not None) + has_lists + (asked.signature_id is not None) != 1:
        raise InputError(
            "Give either a signature file, lists of genes up and down, or the id of one of the lake's signatures."
        )
    if asked.signature_id is not None:
        return _Query(None, asked.signature_id, [])
    with saved_uploads(limit, asked.file, asked.up, asked.down) as (path, up, down):
        if path is None:
            return _Query(up_and_down(up, down), "gene lists", [])
        batches = list(read_any(source := asked.columns(path)))
        names = [name for batch in batches for name in batch.signatures["signature_id"]]
        chosen = asked.query_id or next(iter(names), None)
        holder = next((batch for batch in batches if chosen in set(batch.signatures["signature_id"])), source)
        subject = f"{source.stem} {chosen}" if len(names) > 1 else source.stem
        return _Query(one_signature(holder, chosen), subject, names)


def _alone(given: list[str] | None) -> list[str] | str | None:
    return given[0] if given and len(given) == 1 else given


def _symbols(lake: Lake, genes: pd.Series) -> pd.Series:
    return pd.Series(lake.gene_index.symbols(lake.gene_index.map_ids(genes)), genes.index)
