"""Queries on your own Spark: a DataFrame in, a DataFrame out, and nothing runs until you ask for its rows.

Each executor opens the lake itself, at the release that was the newest when the function was called. So it needs
Phenolake installed, and must reach the lake or pack by the same path or URL. The atlas needs no more than that.
"""

import uuid
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from os import PathLike
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

from phenolake import Lake, open_lake
from phenolake.errors import InputError, PhenolakeError
from phenolake.io.accounts import collected
from phenolake.io.inputs import Input
from phenolake.labelling.reference import open_reference
from phenolake_jobs.dataframes.rows import GENE, Item, Layout, conformed, spark_schema
from phenolake_jobs.engine.runners import use_one_thread

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

LakeChoice: TypeAlias = str | PathLike[str] | Lake | None
Query: TypeAlias = Callable[[Lake, list[Item]], pd.DataFrame]

PROBLEM = "problem"
_SAMPLES_AT_ONCE = 256
_SIGNATURE_IDS = ("query_id", "signature_id", "signature", "sample_id")


def label(
    samples: "DataFrame",
    *,
    lake: LakeChoice = None,
    genes: Sequence[str] | None = None,
    all_concepts: bool = False,
    summary: bool = False,
) -> "DataFrame":
    """Label samples as `Lake.label` does, or with `summary` as `Lake.identify`.

    Parameters
    ----------
    samples
        Long, as `sample_id, gene, value`; or a row for each sample, as `sample_id` and one array of values.
    lake
        A lake's or pack's location, or an opened one. By default, the atlas.
    genes
        The identifier of each place in the arrays, unless an array column `genes` or `gene_ids` gives them.

    Returns
    -------
    The same columns, then `problem`: null, but for the one row of a sample that cannot be labelled.
    """
    if summary and all_concepts:
        raise InputError("Choose one of summary and all_concepts.")
    layout, opened = Layout.of(samples, ("sample_id",), genes, one_value=True), _opened(lake)
    reference = open_reference(opened)
    known = reference.gene_ids[: reference.n_universe]
    trial = Item("trial", known, {"value": np.random.default_rng(0).lognormal(3, 1, len(known))})
    query = partial(_label, summary, all_concepts)
    return _mapped(
        samples, layout, opened, query, "sample_id", _quietly(query, opened, [trial]), _SAMPLES_AT_ONCE
    )


def search(
    signatures: "DataFrame", *, lake: LakeChoice = None, genes: Sequence[str] | None = None, **options: Any
) -> "DataFrame":
    """Search each signature as `Lake.search` does, with its options, such as `library` and `top`.

    Parameters
    ----------
    signatures
        Long, as `signature_id, gene, p, effect`; or a row for each signature, with `p` and `effect` as arrays.
        One signed statistic, such as `t` or `value`, may stand in for the two.
    lake, genes
        As for `label`.

    Returns
    -------
    The same columns, with the signature in `query_id`, then `problem` as for `label`.
    """
    layout, opened = Layout.of(signatures, _SIGNATURE_IDS, genes), _opened(lake)
    return _mapped(
        signatures, layout, opened, partial(_search, options), "query_id", _hits(opened, options), 1
    )


def _label(summary: bool, all_concepts: bool, lake: Lake, samples: list[Item]) -> pd.DataFrame:
    # Readers tidy names such as /runs/s1.bam, so the samples go by numbers.
    names = [f"sample {number}" for number in range(len(samples))]
    table = pd.DataFrame(np.column_stack([v for s in samples for v in s.columns.values()]), columns=names)
    table.insert(0, GENE, samples[0].genes)
    source = Input(table, gene_column=GENE, sample_columns=names)
    rows = lake.identify(source) if summary else lake.label(source, all_concepts)
    return rows.assign(
        sample_id=rows["sample_id"].map(dict(zip(names, (s.id for s in samples), strict=True)))
    )


def _search(options: dict[str, Any], lake: Lake, signatures: list[Item]) -> pd.DataFrame:
    (signature,) = signatures
    table = pd.DataFrame({GENE: signature.genes, **signature.columns})
    named = {f"{name}_column": name for name in ("p", "effect") if name in table}
    return lake.search(Input(table, gene_column=GENE, **named), **options).assign(query_id=signature.id)


def _hits(lake: Lake, options: dict[str, Any]) -> pd.DataFrame:
    """The hits of a made-up signature, which have every column that a search with these options can give."""
    lists = lake.table("genes", ["gene_id"])["gene_id"].to_numpy()
    genes = lists if len(lists) else lake.signature(*_some_signature(lake)).gene_ids
    random = np.random.default_rng(0)
    trial = Item("trial", genes, {"p": random.random(len(genes)), "effect": random.normal(size=len(genes))})
    _quietly(partial(_search, options | {"top": 1}), lake, [trial])
    unfiltered = {name: value for name, value in options.items() if name in ("library", "method", "roll_up")}
    return _quietly(partial(_search, unfiltered | {"top": 1}), lake, [trial])


def _some_signature(lake: Lake) -> list[str]:
    index = lake.table("signature_index", ["signature_id", "library", "n_genes"])
    if index.empty:
        raise InputError(f"{lake.description} has no signatures to search.")
    return index.loc[index["n_genes"].idxmax()].tolist()[:2]


def _opened(lake: LakeChoice) -> Lake:
    return lake if isinstance(lake, Lake) else open_lake(lake)


@dataclass(frozen=True)
class _Pinned:
    """What an executor needs to open the same reference."""

    root: str
    release: int
    description: str
    call: str
    """A lake may be made anew under a worker that lives on, so nothing is remembered from call to call."""


@lru_cache(maxsize=1)
def _open_pinned(pinned: _Pinned) -> Lake:
    use_one_thread()
    lake = open_lake(None if pinned.root == "atlas" else pinned.root, pinned.release)
    if lake.description != pinned.description:
        raise PhenolakeError(f"An executor has {lake.description}, and the driver {pinned.description}.")
    return lake


def _mapped(
    frame: "DataFrame",
    layout: Layout,
    lake: Lake,
    query: Query,
    key: str,
    example: pd.DataFrame,
    at_once: int,
) -> "DataFrame":
    pinned = _Pinned(lake.storage.root, lake.release, lake.description, uuid.uuid4().hex)
    columns = example.iloc[:0].assign(**{PROBLEM: pd.Series(dtype=object)})

    def answer(batches: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        for items in layout.items(batches, at_once):
            yield conformed(pd.concat(_answers(query, _open_pinned(pinned), items, key)), columns)

    schema = spark_schema(columns, {key: {"reference": lake.description}})
    return layout.arranged(frame).mapInPandas(answer, schema)


def _answers(query: Query, lake: Lake, items: list[Item], key: str) -> list[pd.DataFrame]:
    """Nobody sees an executor's warnings, and one bad sample must not end the job, so it gets a row that says why."""
    try:
        if items[0].problem:
            raise InputError(items[0].problem)
        rows = _quietly(query, lake, items)
    except InputError as error:
        if type(error) is not InputError:
            raise
        if len(items) == 1:
            return [pd.DataFrame({key: [items[0].id], PROBLEM: [str(error).removeprefix("the DataFrame: ")]})]
        found, left_out = [], items
    else:
        answered = set(rows[key])
        found, left_out = [rows], [item for item in items if item.id not in answered and len(items) > 1]
    return found + [rows for item in left_out for rows in _answers(query, lake, [item], key)]


def _quietly(query: Query, lake: Lake, items: list[Item]) -> pd.DataFrame:
    with collected(), warnings.catch_warnings(action="ignore"):
        return query(lake, items)
