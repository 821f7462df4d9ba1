"""What is this sample? Each query takes expression in any format, with any kind of gene identifier."""

import warnings
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from itertools import chain, islice
from typing import TYPE_CHECKING, TypeVar

import pandas as pd

from phenolake.errors import InputError
from phenolake.io.expression.reading import read_mapped_expression
from phenolake.io.expression.value_scales import RANKLESS_REASON, are_rankless
from phenolake.io.files import shard_range, source_name
from phenolake.io.output import joined
from phenolake.io.types import Expression, Source
from phenolake.labelling.labelled import Labelled
from phenolake.labelling.model import open_model
from phenolake.store.snapshot import Snapshot
from phenolake.threads import n_threads, query_pool

if TYPE_CHECKING:
    from phenolake.io.expression.reading import Cdfs

T = TypeVar("T")
R = TypeVar("R")

_SAMPLES_AT_ONCE = 256


def identify(lake: Snapshot, source: Source, cdf: "Cdfs" = ()) -> pd.DataFrame:
    """One row for each sample: its tissue, status, disease, material and sex."""
    return _answers(lake, source, cdf, Labelled.summary)


def label(lake: Snapshot, source: Source, all_concepts: bool = False, cdf: "Cdfs" = ()) -> pd.DataFrame:
    """Each sample's tissue, disease and cell type, a row each; or every concept."""
    return _answers(lake, source, cdf, Labelled.scores if all_concepts else Labelled.calls)


def nearest_samples(lake: Snapshot, source: Source, top: int = 10, cdf: "Cdfs" = ()) -> pd.DataFrame:
    """Each sample's most similar reference samples, with their series and labels."""
    return _answers(lake, source, cdf, lambda labelled: labelled.neighbors(top))


def call_genes(lake: Snapshot, source: Source, top: int = 20, cdf: "Cdfs" = ()) -> pd.DataFrame:
    """For each call, the highly expressed genes that most draw the sample towards the concept's samples."""
    return _answers(lake, source, cdf, lambda labelled: labelled.genes(top))


def primary_sites(
    lake: Snapshot, source: Source, biopsy_site: str | None = None, top: int = 5, cdf: "Cdfs" = ()
) -> pd.DataFrame:
    """For a metastasis, the tissues that it may have come from, best first, other than where it was found."""
    return _answers(lake, source, cdf, lambda labelled: labelled.primary_sites(biopsy_site, top))


def labelled_batches(
    lake: Snapshot, source: Source, cdf: "Cdfs" = (), refused: dict[str, str] | None = None
) -> Iterator[Labelled]:
    """Read and compare a query once, a few hundred samples at a time, for any number of answers."""
    return answered_batches(lake, source, cdf, lambda labelled: labelled, refused)


def answered_batches(
    lake: Snapshot,
    source: Source,
    cdf: "Cdfs",
    answer: Callable[[Labelled], R],
    refused: dict[str, str] | None = None,
) -> Iterator[R]:
    """Each batch's answer, in order. Several batches are answered at once.

    Samples that cannot be labelled are left out with a warning; if that is all of them, the query is refused.
    Given `refused`, it is filled with each such sample's reason instead.
    """
    name, n_batches = source_name(source), 0
    reasons = {} if refused is None else refused

    def batches() -> Iterator[tuple[Expression, slice]]:
        for expression in read_mapped_expression(
            source, lake.gene_index, open_model(lake).reference.gene_ids, cdf
        ):
            reasons.update(expression.rejected)
            n_samples = len(expression.values)
            n_pieces = -(-n_samples // _SAMPLES_AT_ONCE)
            yield from ((expression, shard_range(n_samples, (piece, n_pieces))) for piece in range(n_pieces))

    def answered(batch: tuple[Expression, slice]) -> tuple[list[R], dict[str, str]]:
        labelled, unusable = _label_batch(lake, *batch)
        return [answer(labelled)] if labelled else [], unusable

    for answers, unusable in _on_threads(answered, batches()):
        reasons |= unusable
        n_batches += len(answers)
        yield from answers
    if reasons and refused is None:
        first, reason = next(iter(reasons.items()))
        more = f" and {len(reasons) - 1} more" if len(reasons) > 1 else ""
        message = f"{name}: cannot label {first}{more}: {reason.removeprefix(f'{name}: ').rstrip('.')}."
        if not n_batches:
            raise InputError(message)
        warnings.warn(message, stacklevel=2)


def _on_threads(function: Callable[[T], R], items: Iterator[T]) -> Iterator[R]:
    """In order, and never far ahead of the caller, so that memory stays bounded."""
    first = list(islice(items, 2))
    if len(first) < 2:
        yield from map(function, first)
        return
    running: deque[Future[R]] = deque()
    with query_pool() as pool:
        for item in chain(first, items):
            running.append(pool.submit(function, item))
            if len(running) > n_threads() + 1:
                yield running.popleft().result()
        yield from (future.result() for future in running)


def _label_batch(
    lake: Snapshot, expression: Expression, rows: slice
) -> tuple[Labelled | None, dict[str, str]]:
    """The usable samples of one batch, and why each of the others is not."""
    model = open_model(lake)
    samples, values = expression.samples[rows], expression.values[rows]
    ids = samples["sample_id"].to_numpy()
    ranks, n_genes = model.ranks(values, expression.gene_ids)
    too_few = n_genes < model.least_genes
    rankless = are_rankless(values, samples.get("channels"), expression.gene_ids)
    reasons = {
        sample_id: f"it has only {count} of the reference's {len(model.universe)} genes, "
        f"and labelling needs {model.least_genes}"
        for sample_id, count in zip(ids[too_few], n_genes[too_few], strict=True)
    } | dict.fromkeys(ids[rankless], RANKLESS_REASON)
    usable = ~(too_few | rankless)
    if reasons:
        samples, values, ranks = samples[usable], values[usable], ranks[usable]
    batch = Expression(samples.reset_index(drop=True), expression.gene_ids, values)
    return Labelled(lake, batch, ranks) if usable.any() else None, reasons


def _answers(
    lake: Snapshot, source: Source, cdf: "Cdfs", answer: Callable[[Labelled], pd.DataFrame]
) -> pd.DataFrame:
    return joined(answered_batches(lake, source, cdf, answer))
