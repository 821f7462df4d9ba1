"""The tables that a page and a report both show for a file of samples."""

import warnings
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from phenolake.errors import InputError
from phenolake.io.expression.reading import count_shards
from phenolake.io.files import file_format, source_name
from phenolake.io.tables.cells import examples
from phenolake.io.types import Source
from phenolake.labelling.labelled import Labelled
from phenolake.labelling.model import open_model
from phenolake.labelling.queries import labelled_batches
from phenolake.lake.facade import Lake
from phenolake.qc.queries import check_labelled
from phenolake.qc.standards import QC_REFERENCE
from phenolake.text.kinds import ANATOMY, CELL_TYPE, DISEASE
from phenolake.web.contents import reference_samples, with_findings
from phenolake.web.rivals import with_rivals

if TYPE_CHECKING:
    from phenolake.io.expression.reading import Cdfs

_MOST_SHARDS = 2


class SampleResults(NamedTuple):
    tables: dict[str, pd.DataFrame]
    verdict: str
    """What the checks found, in a sentence; empty where the release cannot check."""
    batches: list[Labelled]


def label_results(
    lake: Lake,
    source: Source,
    cdf: "Cdfs" = (),
    sheet: Source | None = None,
    top: int = 15,
    most_samples: int | None = None,
) -> SampleResults:
    """`summary`, `calls`, `rivals`, `neighbors`, `genes`, each sample's `top` concepts as `scores`, the
    `landscape` with them and, where the release can check, `findings` and `checks`."""
    batches = _batches(lake, source, cdf, most_samples)
    calls, scores = [batch.calls() for batch in batches], [batch.scores() for batch in batches]
    pieces = {
        "summary": [_summary(lake, *own) for own in zip(batches, calls, strict=True)],
        "calls": calls,
        "rivals": [with_rivals(lake, *own) for own in zip(batches, calls, scores, strict=True)],
        "neighbors": [batch.neighbors() for batch in batches],
        "genes": [batch.genes() for batch in batches],
        "scores": [rows.groupby("sample_id").head(top) for rows in scores],
    }
    tables = {name: pd.concat(frames, ignore_index=True) for name, frames in pieces.items()}
    tables["landscape"] = lake.landscape(batches)
    _warn_of_own_neighbors(tables["neighbors"])
    if sheet is None and not lake.parts(QC_REFERENCE):
        return SampleResults(tables, "", batches)
    checked = check_labelled(lake, batches, {}, source_name(source), sheet)
    tables["summary"] = with_findings(tables["summary"], checked.findings)
    tables |= {"findings": checked.findings, "checks": checked.checks}
    return SampleResults(tables, checked.verdict, batches)


def _batches(lake: Lake, source: Source, cdf: "Cdfs", most_samples: int | None) -> list[Labelled]:
    too_many = InputError(
        f"{source_name(source)}: more than {most_samples} samples, which is this server's limit. "
        "Send fewer, or use the command line."
    )
    # The header alone gives away a file of thousands, such as one of single cells. Archives shard finely.
    if most_samples and file_format(source) != "tar" and count_shards(source) > _MOST_SHARDS:
        raise too_many
    batches = []
    for batch in labelled_batches(lake, source, cdf):
        batches.append(batch)
        if most_samples and sum(len(one.sample_ids) for one in batches) > most_samples:
            raise too_many
    return batches


def _summary(lake: Lake, batch: Labelled, calls: pd.DataFrame) -> pd.DataFrame:
    rows = summary_of_calls(batch.sample_ids, calls)
    if open_model(lake).files.identity:
        rows = batch.summary().join(rows[["cell_type", "cell_type_id"]])
    else:
        warnings.warn("This release cannot tell a sample's status. Run `phenolake rebuild`.", stacklevel=2)
    given = batch.expression.samples.reindex(columns=["title"])["title"].fillna("").to_numpy()
    known = reference_samples(lake)["title"].reindex(batch.sample_ids, fill_value="")
    rows.insert(1, "title", np.where(given != "", given, known))
    return rows


def summary_of_calls(sample_ids: np.ndarray, calls: pd.DataFrame) -> pd.DataFrame:
    """A row for each sample, with its call of each kind: all that a lake of format 1 knows."""
    rows = pd.DataFrame({"sample_id": sample_ids})
    for kind, name in ((ANATOMY, "tissue"), (DISEASE, "disease"), (CELL_TYPE, "cell_type")):
        own = calls[(calls["kind"] == kind) & (calls["concept_id"] != "")].drop_duplicates("sample_id")
        own = own.set_index("sample_id")[["concept", "concept_id"]].reindex(sample_ids, fill_value="")
        rows[[name, f"{name}_id"]] = own.to_numpy()
    return rows


def _warn_of_own_neighbors(neighbors: pd.DataFrame) -> None:
    if len(own := neighbors["sample_id"][neighbors["sample_id"] == neighbors["neighbor_id"]]):
        warnings.warn(
            f"{len(own):,} of the samples matched a reference sample of the same name: {examples(own)}. "
            "If that is the sample itself, its calls flatter.",
            stacklevel=2,
        )
