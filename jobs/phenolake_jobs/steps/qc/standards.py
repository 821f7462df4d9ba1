"""Job `qc_reference`: a sketch of every reference sample, and each tissue's profile for finding mixtures."""

from collections.abc import Sequence
from functools import partial
from itertools import chain

import numpy as np
import pandas as pd

from phenolake.io.genes.matching import align
from phenolake.labelling.identity.syllabus import organ_of
from phenolake.labelling.reference import Reference, ReferenceFiles, reference_files
from phenolake.labelling.sample_facts import CELL_LINE, TISSUE, TUMOUR, sample_facts
from phenolake.qc.kernels.closeness import SHORT_SKETCH_SIZE, closest, log_sketches, shortened
from phenolake.qc.kernels.mixtures import NO_GENE
from phenolake.qc.kernels.scales import as_logs, as_tpm
from phenolake.qc.kernels.tissue_profiles import Cohorts, cohort_levels, fit_profiles
from phenolake.qc.organs import is_ordinary, regions_among
from phenolake.qc.standards import QC_REFERENCE
from phenolake.store.blocks import blocks_with_keys, gather_samples, inventory, read_samples
from phenolake.store.manifest import Part
from phenolake.text.ontology import Ontology
from phenolake_jobs.engine.build import Build, Job
from phenolake_jobs.engine.output import Output

# These bound a fit's cost, however large the reference is.
_MOST_SERIES, _MOST_COHORTS_OF_A_SERIES, _MOST_SAMPLES = 8, 12, 20
_SAMPLES_PER_TASK, _SKETCHES_PER_TASK = 1000, 1 << 14
# Coarse enough to pack small; rounding here makes a lake and its pack answer alike.
_SKETCH_STEP = 2.0**-7


def run(build: Build) -> None:
    if files := reference_files(build.lake):
        build.ensure_one(QC_REFERENCE, files.key, partial(_fit, build, files))


def _fit(build: Build, files: ReferenceFiles, out: Output) -> dict[str, object]:
    reference, ontology = files.load(), build.lake.ontology
    ids = reference.samples["sample_id"]
    members = inventory(build.lake, ["sample_id", "block"], {"sample_id": ids.tolist()}).set_index(
        "sample_id"
    )
    members = members.loc[ids].reset_index()
    ids_in = members.groupby("block")["sample_id"].agg(list)
    tasks = [partial(_sketch, files, b, ids_in[b.key]) for b in blocks_with_keys(build.lake, ids_in.index)]
    sketches, is_sequenced = np.empty((len(ids), SHORT_SKETCH_SIZE), np.float32), np.empty(len(ids), bool)
    row_of = pd.Index(ids)
    for names, *measured in chain.from_iterable(build.map("sketches", tasks)):
        rows = row_of.get_indexer(names)
        sketches[rows], is_sequenced[rows] = measured
    members["is_sequenced"] = is_sequenced
    out.save("sketches", sketches)
    if files.is_large:
        out.save("homes", _homes(build, sketches, files.representatives()))

    chosen = _chosen(members, reference, ontology)
    cohorts = chosen.groupby("cohort").first()
    healthy = cohorts[~cohorts["is_tumour"]]
    organs = pd.Index(sorted(set(healthy["organ"])) if healthy["is_sequenced"].any() else [], object)
    if len(organs):
        runs = chosen.groupby(chosen["cohort"].searchsorted(chosen["cohort"]) // _SAMPLES_PER_TASK)
        calls = [partial(_levels, files, blocks_with_keys(build.lake, run["block"]), run) for _, run in runs]
        typical, high = np.concatenate(list(build.map("tissue profiles", calls)), axis=1)
        series, is_tumour, is_sequenced = (
            cohorts[n].to_numpy() for n in ("series", "is_tumour", "is_sequenced")
        )
        genes, profiles = fit_profiles(
            Cohorts(typical, high, series, organs.get_indexer(cohorts["organ"]), is_tumour, is_sequenced),
            np.array([is_ordinary(organ, ontology) for organ in organs]),
        )
        for name, array in (vars(profiles) | {"genes": genes}).items():
            out.save(name, array)
        organs = organs if (profiles.markers != NO_GENE).any() else organs[:0]
    return {"reference": files.key, "organs": organs.tolist()}


def _sketch(
    files: ReferenceFiles, block: Part, ids: list[str]
) -> list[tuple[pd.Series, np.ndarray, np.ndarray]]:
    """For each gene list: the samples, their sketches, and which were sequenced."""
    universe, found = files.gene_ids()[: files.part.value["n_universe"]], []
    for chunk in read_samples(files.storage, block, ids):
        logs = as_logs(chunk.values)
        steps = (shortened(log_sketches(align(logs, chunk.gene_ids, universe))) / _SKETCH_STEP).round()
        is_sequenced = as_tpm(logs, np.empty(0, int))[1]
        found.append((chunk.samples["sample_id"], (steps * _SKETCH_STEP).astype(np.float16), is_sequenced))
    return found


def _homes(build: Build, sketches: np.ndarray, representatives: np.ndarray) -> np.ndarray:
    """Each sample's nearest representative."""
    centres = sketches[representatives]
    runs = np.array_split(sketches, -(-len(sketches) // _SKETCHES_PER_TASK))
    return np.concatenate(list(build.map("sketches", [partial(closest, run, centres) for run in runs])))


def _chosen(members: pd.DataFrame, reference: Reference, ontology: Ontology) -> pd.DataFrame:
    """The samples that the profiles are made of, by ascending `cohort`. Sequenced series are preferred."""
    facts = sample_facts(reference, ontology)
    organs = facts["tissue_id"].map(
        {one: one and organ_of(one, ontology) for one in facts["tissue_id"].unique()}
    )
    organs = organs.mask(organs.isin(regions_among(set(organs), ontology)), "")
    samples = members.assign(
        series=reference.samples["series"],
        tissue_id=facts["tissue_id"],
        organ=organs.where(facts["material"] == TISSUE, ""),
        is_tumour=(facts["status"] == TUMOUR) | (facts["material"] == CELL_LINE),
    )
    samples = samples[samples["is_tumour"] | (samples["organ"] != "")]
    kinds = ["organ", "is_tumour"]
    samples = samples.assign(cohort=samples.groupby([*kinds, "is_sequenced", "series", "tissue_id"]).ngroup())
    samples = samples.sort_values(["is_sequenced", "cohort"], ascending=[False, True], kind="stable")
    series_turn = samples.groupby(kinds)["series"].transform(lambda series: pd.factorize(series)[0])
    cohort_turn = samples.groupby([*kinds, "series"])["cohort"].rank("dense")
    samples = samples[(series_turn < _MOST_SERIES) & (cohort_turn <= _MOST_COHORTS_OF_A_SERIES)]
    return samples.groupby("cohort").head(_MOST_SAMPLES).sort_values("cohort", kind="stable")


def _levels(files: ReferenceFiles, blocks: Sequence[Part], samples: pd.DataFrame) -> np.ndarray:
    """Typical and high x cohorts x the reference's genes."""
    gene_ids = files.gene_ids()
    values = gather_samples(files.storage, blocks, samples["sample_id"].tolist(), gene_ids)
    rows = samples.groupby("cohort").indices.values()
    return np.stack(
        [cohort_levels(as_tpm(as_logs(values[own]), np.arange(len(gene_ids)))[0]) for own in rows], 1
    )


JOB = Job(QC_REFERENCE, run, after=("ontology", "reference"), reads_word_lists=True)
