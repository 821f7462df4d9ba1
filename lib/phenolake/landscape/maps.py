"""The landscape of the reference or of a part of it, with new samples placed in it."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from os import PathLike
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from phenolake.errors import InputError
from phenolake.io.genes.gene_list import read_gene_list
from phenolake.io.types import Source
from phenolake.labelling.concept_names import find_concept, samples_of, within_concept
from phenolake.labelling.labelled import Labelled
from phenolake.labelling.phenotypes import most_specific_tissues, phenotype_codes
from phenolake.labelling.queries import labelled_batches
from phenolake.labelling.reference import Reference
from phenolake.labelling.spaces import gene_slices
from phenolake.labelling.trusted import current_parts
from phenolake.landscape.kernels.axes import N_AXES, Fit, Projection, fit_landscape
from phenolake.markers.gene_lookup import find_genes
from phenolake.store.snapshot import Snapshot
from phenolake_schemas.landscape import LANDSCAPE, LANDSCAPE_AXES

if TYPE_CHECKING:
    from phenolake.io.expression.reading import Cdfs

AXES = [f"pc{number + 1}" for number in range(N_AXES)]
VARIANCE_EXPLAINED = "variance_explained"
VALUES_PER_BLOCK = 1 << 21
_FEWEST_GENES = 64
_LEAST_SAMPLES = 3


def landscape(
    lake: Snapshot,
    project: "Source | list[Labelled] | None" = None,
    *,
    within: str | None = None,
    without: Sequence[str] = (),
    genes: "Source | Iterable[str] | None" = None,
    regions: Sequence[str] = (),
    plain: bool = False,
    cdf: "Cdfs" = (),
) -> pd.DataFrame:
    """`sample_id, pc1, pc2, pc3, tissue_id, tissue, region, is_new`, with the new samples of `project` first."""
    (part,) = current_parts(lake, LANDSCAPE.name)
    reference = within_concept(lake, within)
    for concept in _listed(without):
        reference = reference.only(~samples_of(reference, find_concept(lake, concept)))
    region_rows = [find_concept(lake, concept) for concept in _listed(regions)]
    picks = (
        np.arange(reference.n_universe) if genes is None else _chosen_genes(lake, genes, reference.n_universe)
    )
    if within is None and not without and genes is None and not plain:
        samples, axes = lake.read(LANDSCAPE).to_pandas(), lake.read(LANDSCAPE_AXES).to_pandas()
        projection = Projection(lake.load(part, "mean"), lake.load(part, "loadings"))
    else:
        if len(reference.samples) < _LEAST_SAMPLES:
            raise InputError(
                f"A landscape needs {_LEAST_SAMPLES} samples; {len(reference.samples)} are left."
            )
        fit = fit_reference(reference, picks, 0 if plain else part.value["batch_discount"])
        samples, axes, projection = sample_rows(reference, fit.coordinates), axis_rows(fit), fit.projection
    samples = samples.assign(region="" if region_rows else samples["tissue"], is_new=False)
    for row in reversed(region_rows):
        samples.loc[reference.membership[row], "region"] = reference.concepts["name"][row]
    if project is not None:
        samples = pd.concat([*_projected(lake, project, cdf, picks, projection), samples], ignore_index=True)
    samples.attrs[VARIANCE_EXPLAINED] = dict(zip(AXES, axes[VARIANCE_EXPLAINED].tolist(), strict=True))
    return samples


def fit_reference(reference: Reference, genes: np.ndarray, batch_discount: float) -> Fit:
    """Fit axes on some of the reference's genes, given in ascending order."""

    def blocks() -> Iterator[np.ndarray]:
        for span in gene_slices(slice(0, len(genes)), len(reference.kept), VALUES_PER_BLOCK, _FEWEST_GENES):
            here = genes[span]
            # A run of genes is a cheaper read than a list of them.
            yield reference.values(slice(here[0], here[-1] + 1) if np.ptp(here) < len(here) else here)

    return fit_landscape(
        blocks, phenotype_codes(reference), reference.samples["series"].to_numpy(), batch_discount
    )


def sample_rows(reference: Reference, coordinates: np.ndarray) -> pd.DataFrame:
    tissue = most_specific_tissues(reference)
    ids, names = (np.append(reference.concepts[column], "")[tissue] for column in ("concept_id", "name"))
    return _placed(reference.samples["sample_id"], coordinates).assign(tissue_id=ids, tissue=names)


def axis_rows(fit: Fit) -> pd.DataFrame:
    return pd.DataFrame({"axis": AXES, "variance_explained": fit.variance_explained.astype(np.float32)})


def _placed(sample_ids: Iterable[str], coordinates: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(
        {"sample_id": list(sample_ids), **dict(zip(AXES, coordinates.T.astype(np.float32), strict=True))}
    )


def _listed(concepts: Sequence[str]) -> Sequence[str]:
    return [concepts] if isinstance(concepts, str) else concepts


def _chosen_genes(lake: Snapshot, genes: "Source | Iterable[str]", n_universe: int) -> np.ndarray:
    """Only the universe's: where a whole platform lacks a gene, that would shape the map."""
    is_table = isinstance(genes, str | PathLike | pd.DataFrame)
    columns = [find_genes(lake, list(column)) for column in (read_gene_list(genes) if is_table else [genes])]  # type: ignore[arg-type]
    usable, given = max(
        ((g[(g >= 0) & (g < n_universe)], len(g)) for g in columns), key=lambda found: len(found[0])
    )
    message = (
        f"{len(usable)} of the list's {given} genes are among those that nearly all reference samples have"
    )
    if len(np.unique(usable)) < 2:
        raise InputError(f"{message}; a landscape needs two.")
    if len(usable) < given:
        warnings.warn(f"{message}; the landscape uses only these.", stacklevel=3)
    return np.unique(usable)


def _projected(
    lake: Snapshot, source: "Source | list[Labelled]", cdf: "Cdfs", genes: np.ndarray, projection: Projection
) -> Iterator[pd.DataFrame]:
    for batch in source if isinstance(source, list) else labelled_batches(lake, source, cdf):
        places = _placed(batch.sample_ids, projection.place(batch.ranks[:, genes]))
        yield places.assign(tissue_id="", tissue="", region="", is_new=True)
