"""Expression values from any supported file."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from os import PathLike
from typing import NamedTuple, TypeAlias

import numpy as np

from phenolake.errors import InputError
from phenolake.io.accounts import told
from phenolake.io.expression.geo_samples import only_expression
from phenolake.io.files import CEL_SUFFIX, TABLE_FORMATS, is_raw_array, reading, wrong_format
from phenolake.io.genes.gene_index import GeneIndex
from phenolake.io.genes.matching import map_batches
from phenolake.io.inputs import Input, as_input
from phenolake.io.types import Expression, Source

Cdfs: TypeAlias = "str | PathLike[str] | Sequence[str | PathLike[str]]"


class _Reader(NamedTuple):
    read: Callable[[Input, tuple[int, int]], Iterator[Expression]]
    count_shards: Callable[[Input], int] = lambda path: 1


def read_expression(source: Source, shard: tuple[int, int] = (0, 1), cdf: Cdfs = ()) -> Iterator[Expression]:
    """Yield the samples of shard `i` of `n`, one Expression for each list of genes.

    A GEO file without data rows yields its sample text over zero genes.
    CEL files are normalised by MAS5, with their chip's file among `cdf`.
    """
    source = as_input(source)
    with reading(source):
        if _is_raw_array(source):
            from phenolake.io import affymetrix

            expressions = affymetrix.read_arrays(_array_paths(source), cdf, shard=shard)
        else:
            expressions = _reader(source).read(source, shard)
            if source.kind in ("series_matrix", "soft"):
                expressions = (only_expression(source.name, expression) for expression in expressions)
        for expression in expressions:
            yield replace(expression, account=replace(expression.account, source=source.name))


def count_shards(path: Source) -> int:
    """How many tasks this file is worth."""
    source = as_input(path)
    with reading(source):
        if _is_raw_array(source):
            from phenolake.io import affymetrix

            return affymetrix.count_shards(_array_paths(source))
        return _reader(source).count_shards(source)


def read_mapped_expression(
    source: Source, index: GeneIndex, lake_ids: np.ndarray, cdf: Cdfs = ()
) -> Iterator[Expression]:
    """A query's samples over a lake's identifiers. After the last, says how the source was read."""
    source = as_input(source)
    return told(map_batches(read_query_expression(source, cdf), index, lake_ids, source.name))


def read_query_expression(source: Source, cdf: Cdfs = ()) -> Iterator[Expression]:
    """Like `read_expression`, for a query: a file in which no sample has values is refused.

    Every Expression has samples and genes. Samples without values are in the `rejected` of one of them.
    """
    source = as_input(source)
    name, last = source.name, None
    rejected: dict[str, str] = {}
    no_rows = (
        f"{name}: the file describes its samples but has no data rows, as is usual for RNA-seq in GEO. "
        "Use the series' count table."
    )
    for expression in read_expression(source, cdf=cdf):
        rejected |= expression.rejected
        if not len(expression.gene_ids):
            rejected |= dict.fromkeys(expression.samples["sample_id"], no_rows)
        elif len(expression.samples):
            if last:
                yield replace(last, rejected={})
            last = expression
    if last is None:
        raise InputError(next(iter(rejected.values()), f"{name}: the file has no samples."))
    yield replace(last, rejected=rejected)


def _is_raw_array(source: Input) -> bool:
    # A tar archive or a CEL file is known by its name too, so that a damaged one gets its own message.
    if is_raw_array(source) or source.kind in ("cel", "tar"):
        return True
    return source.kind == "folder" and any(CEL_SUFFIX.search(file.name) for file in source.path.iterdir())


def _array_paths(source: Input) -> Cdfs:
    return source.path if source.is_path else source.source


def _reader(source: Input) -> _Reader:
    """Only the one format's code is imported, which a first answer would feel."""
    match source.kind:
        case kind if kind in TABLE_FORMATS:
            from phenolake.io.expression import tables

            return _Reader(tables.read_expression_table, tables.count_table_shards)
        case "series_matrix":
            from phenolake.io.expression import series_matrix

            return _Reader(series_matrix.read_series_matrix, series_matrix.count_series_matrix_shards)
        case "soft":
            from phenolake.io.expression import soft

            return _Reader(soft.read_soft, soft.count_soft_shards)
        case "gct":
            from phenolake.io.expression import gct

            return _Reader(gct.read_gct, gct.count_gct_shards)
        case "hdf5":
            from phenolake.io.expression.sliced import hdf5

            return _Reader(hdf5.read_hdf5, hdf5.count_hdf5_shards)
        case "anndata":
            from phenolake.io.expression.sliced import annotated

            return _Reader(annotated.read_anndata, annotated.count_anndata_shards)
        case "folder" | "files":
            from phenolake.io.expression.sample_files import read_sample_files

            return _Reader(lambda files, _: read_sample_files(files, read_expression))
    raise wrong_format(source, source.kind, "expression values")
