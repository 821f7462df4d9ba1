"""Samples: new ones, the lake's own, their series, and the landscape."""

from typing import Annotated

import numpy as np
import pandas as pd
from fastapi import APIRouter, File, Query, Response, UploadFile

from phenolake.errors import InputError
from phenolake.labelling.reference import open_reference, reference_files
from phenolake.lake.facade import Lake
from phenolake.landscape.maps import VARIANCE_EXPLAINED
from phenolake.store.blocks import samples_of_series
from phenolake.text.kinds import HEALTHY
from phenolake.web.answers import Answer, attachment, endpoint
from phenolake.web.api.catalogs import find_series, signatures_of_series
from phenolake.web.contents import is_only_pack, reference_samples, rows_held, with_findings
from phenolake.web.paging import Page, paged
from phenolake.web.reports import label_report
from phenolake.web.sample_results import label_results, summary_of_calls
from phenolake.web.uploads import Columns, Samples, Sheet, saved_uploads

MOST_SAMPLES = 500
router = APIRouter(tags=["Samples"])
Cdf = Annotated[UploadFile | None, File(description="The chip description that a CEL file needs.")]
Accession = Annotated[str, Query(alias="id", max_length=1000, description="Its accession or name.")]


@endpoint(router, "POST", "/label")
def label(
    lake: Lake,
    limit: int,
    columns: Columns,
    file: Samples,
    cdf: Cdf = None,
    sheet: Sheet = None,
    top: Annotated[int, Query(ge=1, description="The most rows of `scores` for each sample.")] = 15,
) -> Answer:
    """Say what tissue and disease each sample is, and check it. For research, not diagnosis.

    Tables: summary (a row for each sample), findings, checks, calls, rivals, neighbors, genes, scores and places.
    """
    with saved_uploads(limit, file, cdf, sheet) as (path, chip, stated):
        source = columns(path)
        tables, verdict, _ = label_results(lake, source, [chip] if chip else [], stated, top, MOST_SAMPLES)
    places = tables.pop("landscape")
    tables["places"] = places.loc[places["is_new"], ["sample_id", "pc1", "pc2", "pc3"]]
    return Answer(tables, {"verdict": verdict}, source.stem)


@endpoint(router, "POST", "/label/report")
def report_on_samples(
    lake: Lake, limit: int, columns: Columns, file: Samples, cdf: Cdf = None, sheet: Sheet = None
) -> Response:
    """The same as one self-contained HTML file."""
    with saved_uploads(limit, file, cdf, sheet) as (path, chip, stated):
        report = label_report(lake, source := columns(path), [chip] if chip else [], stated, MOST_SAMPLES)
    return attachment(report.html, source.stem, "label-report.html", "text/html")


@endpoint(router, "GET", "/sample")
def sample(lake: Lake, sample_id: Accession) -> Answer:
    """One of the lake's samples.

    Tables: sample, labels, summary, findings, calls and neighbors. A pack holds only the first two.
    The fact `concepts` names the labels that are concepts of the reference.
    """
    about = find_sample(lake, sample_id)
    if about.empty:
        raise InputError(f"There is no sample {sample_id!r} here.")
    ids = about["sample_id"].tolist()
    own = {"sample_id": ids}
    calls, findings = (
        _named(lake, rows_held(lake, "calls", where=own)),
        rows_held(lake, "findings", where=own),
    )
    neighbors = rows_held(lake, "neighbors", where=own).sort_values("rank")
    summary = rows_held(lake, "identities", where=own)
    tables = {
        "sample": about,
        "labels": _labels(lake, ids),
        "summary": summary_of_calls(np.array(ids), calls) if summary.empty and len(neighbors) else summary,
        "findings": findings,
        "calls": calls,
        "neighbors": neighbors.join(reference_samples(lake)[["series", "title"]], on="neighbor_id"),
    }
    known = open_reference(lake).concepts["concept_id"] if reference_files(lake) else []
    return Answer(
        tables, {"concepts": sorted(set(tables["labels"]["concept_id"]).intersection(known))}, ids[0]
    )


@endpoint(router, "GET", "/series")
def series(lake: Lake, name: Accession, page: Annotated[Page, paged(1000)]) -> Answer:
    """One study: its samples, as labelled and as judged, and the signatures made from it.

    Tables: samples, signatures and skipped_contrasts.
    """
    name = find_series(lake, name)
    known = reference_samples(lake)
    own = [] if is_only_pack(lake) else samples_of_series(lake, name)
    samples = (
        lake.table("samples", where={"sample_id": own})
        if own
        else known[[name in cell.split("|") for cell in known["series"]]]
    )
    where = {"sample_id": samples["sample_id"].tolist()}
    labels = _labels(lake, where["sample_id"]).groupby("sample_id")["concept"].agg("|".join)
    rows = samples[["sample_id", "title", "platform", "flags", "in_reference"]]
    rows = rows.assign(labels=rows["sample_id"].map(labels))
    rows = rows.merge(rows_held(lake, "identities", where=where), "left", "sample_id")
    skipped = lake.cached("web skipped", lambda: rows_held(lake, "skipped_contrasts"))
    tables = {
        "signatures": signatures_of_series(lake, name),
        "skipped_contrasts": skipped[skipped["series"] == name],
    }
    facts = {"series": name, "platforms": sorted(set(rows["platform"]) - {""})}
    rows = with_findings(rows, rows_held(lake, "findings", where=where))
    return Answer(tables, facts, name).with_long(page, {"samples": rows})


@endpoint(router, "GET", "/landscape")
def landscape(lake: Lake) -> Answer:
    """Where each reference sample lies.

    Table: landscape.
    """
    places = lake.cached("web landscape", lake.landscape)
    columns = ["sample_id", "pc1", "pc2", "pc3", "tissue_id", "tissue"]
    facts = {VARIANCE_EXPLAINED: places.attrs[VARIANCE_EXPLAINED]}
    return Answer({"landscape": places[columns]}, facts, "reference")


def find_sample(lake: Lake, text: str) -> pd.DataFrame:
    """Its row of `samples`, or none. An accession may be in any letter case."""
    known = reference_samples(lake)
    for sample_id in dict.fromkeys([text, text.strip(), text.strip().upper()]):
        # A lake whose reference is a pack has that pack's samples only there.
        for rows in (lake.table("samples", where={"sample_id": sample_id}), known[known.index == sample_id]):
            if len(rows):
                return rows
    return known[known.index.str.casefold() == text.strip().casefold()][:1] if len(known) else known


def _labels(lake: Lake, ids: list[str]) -> pd.DataFrame:
    """Those given directly. A pack keeps the reference's labels, and not where they came from."""
    rows = rows_held(lake, "annotations", where={"sample_id": ids}).query("origin != 'ancestor'")
    if rows.empty and reference_samples(lake).index.isin(ids).any():
        samples = open_reference(lake).samples.reindex(columns=["sample_id", "labels"])
        rows = samples[samples["sample_id"].isin(ids)].explode("labels").dropna()
        rows = rows.rename(columns={"labels": "concept_id"})
    rows = _named(lake, rows)
    kinds = rows["concept_id"].map(lake.ontology.kind)
    return rows.assign(concept=rows["concept"].mask(rows["concept_id"] == HEALTHY, "healthy"), kind=kinds)


def _named(lake: Lake, rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(concept=pd.Series(map(lake.ontology.name, rows["concept_id"]), rows.index, object))
