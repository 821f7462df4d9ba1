"""Job `reference`: which labelled samples the lake scores against, their concepts, genes and ranks.

The reference stays frozen, so that scores do not move every night. It is refitted when a member's values change
or leave, when enough new and corrected labels are waiting, or on request.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from phenolake.io.expression.value_scales import value_scales
from phenolake.io.genes.gene_names import positions_in
from phenolake.labelling.kernels.universe import gene_universe
from phenolake.labelling.reference import (
    REFERENCE,
    REFERENCE_RANKS,
    REPRESENTATIVE_RANKS,
    REPRESENTATIVES,
    reference_files,
)
from phenolake.stats.membership import Membership
from phenolake.stats.ranks import universe_ranks
from phenolake.store.blocks import (
    INVENTORY,
    SAMPLE_BLOCKS,
    blocks_with_keys,
    gather_samples,
    read_samples,
)
from phenolake.store.manifest import Part
from phenolake.store.storage import Storage
from phenolake.text.kinds import OTHER
from phenolake.text.ontology import Ontology
from phenolake_jobs.engine.build import Build, Job
from phenolake_jobs.engine.fingerprints import fingerprint
from phenolake_jobs.engine.output import Output
from phenolake_jobs.steps.ingest.blocks.packing import BLOCK_ROWS, ROWS_FOR_THE_DRIVER
from phenolake_jobs.steps.labelling.candidates import STATED, Choice, Frozen, Labels, choose_candidates
from phenolake_jobs.steps.labelling.representatives import choose_representatives
from phenolake_schemas.samples import CONCEPTS

_SAVED_COLUMNS = [
    "sample_id",
    "series_group",
    "series",
    "platform",
    "from_text",
    "labels",
    "subject",
    "sex",
    "insists",
]


_FROZEN = ("candidates", "candidates_copy")
"""Saved twice, since nothing else remembers what the labels were at the last fit."""
_BLOCKS_PER_TASK = 32


def run(build: Build) -> None:
    settings = build.config.reference
    choose = partial(choose_candidates, Labels.of(build.lake), _frozen(build), settings)
    is_small = sum(piece.value["n_samples"] for piece in build.lake.parts(INVENTORY)) < ROWS_FOR_THE_DRIVER
    choice = choose() if is_small else next(build.map("candidates", [choose]))
    candidates = choice.samples
    build.ensure_one(REFERENCE, _identity(build, candidates), partial(_fit, build, choice))
    build.report.notes += _notes(choice, settings.max_samples)
    if files := reference_files(build.lake):
        members = candidates.set_index("sample_id").loc[files.column("sample_id").to_pylist()].reset_index()
        _ensure_ranks(build, REFERENCE_RANKS, files.part, members, build.config.markers.values == "scaled")
        if files.is_large:
            chosen = members.take(files.representatives())
            _ensure_ranks(build, REPRESENTATIVE_RANKS, files.part, chosen, with_scaled=False)
            build.report.notes.append(
                f"The model is fitted to {len(chosen):,} representatives of {len(members):,} reference samples."
            )


def _notes(choice: Choice, most: int) -> list[str]:
    n_taken, notes = len(choice.samples), []
    waiting = [f"{choice.n_corrected} corrected sample(s)"] * bool(choice.n_corrected)
    waiting += ["new links between series"] * choice.has_new_links
    if choice.n_labelled > most:
        notes.append(f"The reference takes {n_taken:,} of {choice.n_labelled:,} labelled samples.")
    elif choice.n_labelled > n_taken:
        waiting.insert(0, f"{choice.n_labelled - n_taken} newly labelled sample(s)")
    if waiting:
        notes.append(
            f"{' and '.join(waiting).capitalize()} wait for the reference's next refit, or for --refit."
        )
    return notes


def _identity(build: Build, samples: pd.DataFrame) -> str:
    """All that a fit depends on. Series count as a partition: a group's name may change as others join it."""
    ontology, settings = build.lake.ontology, build.config.reference
    given = {concept for labels in set(samples["labels"]) for concept in labels}
    terms = sorted(given.union(*map(ontology.ancestors, given)))
    return fingerprint(
        samples[["sample_id", "digest", *STATED]],
        pd.factorize(samples["series_group"])[0],
        [(term, ontology.name(term), ontology.kind(term), ontology.ancestors(term)) for term in terms],
        (settings.min_samples, settings.max_samples, settings.representatives, settings.universe_share),
    )


def _frozen(build: Build) -> Frozen | None:
    """The last fit's samples, unless a refit is asked for, or the settings or their terms have changed."""
    for part in [] if build.options.full or build.options.refit else build.last.parts(REFERENCE):
        whole = [name for name in _FROZEN if part.saved.get(name) not in build.lost]
        if whole and _FROZEN[1] in part.saved:
            samples = build.last.load_table(part, whole[0]).to_pandas().drop(columns="is_member")
            samples["labels"] = pd.Series(list(map(tuple, samples["labels"])), dtype=object)
            if set(STATED) <= set(samples) and build.key(REFERENCE, _identity(build, samples)) == part.key:
                return Frozen(samples, part.value["n_labelled"])
    return None


def _fit(build: Build, choice: Choice, out: Output) -> dict[str, int]:
    candidates = choice.samples
    gene_ids, n_universe, is_member = _choose_genes(build, candidates)
    frozen = candidates.drop(columns="block").assign(is_member=is_member)
    for name in _FROZEN:
        out.save(name, pa.Table.from_pandas(frozen, preserve_index=False))
    members = candidates[is_member].reset_index(drop=True)
    members["series"] = pd.factorize(members["series_group"])[0].astype(np.int32)
    concepts, membership = _concepts(build.lake.ontology, members, build.config.reference.min_samples)
    if len(concepts):
        out.write(CONCEPTS, concepts)
        out.save(
            "samples",
            pa.Table.from_pandas(members[_SAVED_COLUMNS]),
        )
        out.save("genes", pa.table({"gene_id": pa.array(gene_ids, pa.string())}))
        out.save("offsets", membership.offsets)
        out.save("members", membership.members)
        _save_representatives(members, concepts, membership, build.config.reference.representatives, out)
    return {
        "n_samples": len(members) if len(concepts) else 0,
        "n_universe": n_universe,
        "n_labelled": choice.n_labelled,
    }


def _save_representatives(
    members: pd.DataFrame, concepts: pd.DataFrame, membership: Membership, most: int, out: Output
) -> None:
    if len(members) <= most or len(rows := choose_representatives(members, membership, most)) == len(members):
        return
    chosen = members.take(rows).reset_index(drop=True)
    chosen["series"] = pd.factorize(chosen["series"])[0].astype(np.int32)
    own = membership.of_items(np.isin(np.arange(len(members)), rows))
    counted = concepts.assign(n_samples=own.sizes, n_series=_n_series(own, chosen["series"].to_numpy()))
    out.save(REPRESENTATIVES, rows)
    out.save(f"{REPRESENTATIVES}_samples", pa.Table.from_pandas(chosen[_SAVED_COLUMNS]))
    out.save(f"{REPRESENTATIVES}_concepts", CONCEPTS.conform(counted))
    out.save(f"{REPRESENTATIVES}_offsets", own.offsets)
    out.save(f"{REPRESENTATIVES}_members", own.members)


def _n_series(membership: Membership, series: np.ndarray) -> list[int]:
    return [len(np.unique(series[membership[index]])) for index in range(len(membership))]


def _choose_genes(build: Build, candidates: pd.DataFrame) -> tuple[np.ndarray, int, np.ndarray]:
    """The reference's genes, universe first; the universe's size; and the candidates that have enough of it."""
    if candidates.empty:
        return np.empty(0, object), 0, np.empty(0, bool)
    blocks = {block.key: block for block in build.lake.parts(SAMPLE_BLOCKS)}
    wanted = [(blocks[str(key)], ids.tolist()) for key, ids in candidates.groupby("block")["sample_id"]]
    size = min(_BLOCKS_PER_TASK, -(-len(wanted) // (2 * build.runner.slots)))
    calls = [
        partial(_gene_patterns, build.lake.storage, wanted[at : at + size])
        for at in range(0, len(wanted), size)
    ]
    found = [group for groups in build.map("gene universe", calls) for group in groups]
    all_genes = pa.chunked_array([genes for genes, _ in found]).unique().sort()
    gene_ids = all_genes.to_numpy(zero_copy_only=False)
    samples_with: dict[bytes, list[str]] = {}
    for genes, patterns in found:
        places = positions_in(all_genes, genes)
        for pattern, sample_ids in patterns.items():
            has_gene = np.unpackbits(np.frombuffer(pattern, np.uint8))[places].astype(bool) & (places >= 0)
            samples_with.setdefault(np.packbits(has_gene).tobytes(), []).extend(sample_ids)
    packed = np.frombuffer(b"".join(samples_with), np.uint8).reshape(len(samples_with), -1)
    counts = np.array([len(sample_ids) for sample_ids in samples_with.values()])
    universe, kept = gene_universe(packed, len(gene_ids), counts, build.config.reference.universe_share)
    others = np.unpackbits(np.bitwise_or.reduce(packed[kept]), count=len(gene_ids)).astype(bool) & ~universe
    members = [
        name for names, keep in zip(samples_with.values(), kept, strict=True) if keep for name in names
    ]
    is_member = candidates["sample_id"].isin(members).to_numpy()
    return np.concatenate([gene_ids[universe], gene_ids[others]]), int(universe.sum()), is_member


def _gene_patterns(
    storage: Storage, wanted: Sequence[tuple[Part, list[str]]]
) -> list[tuple[pa.Array, dict[bytes, list[str]]]]:
    """For each gene list, the samples that have each distinct subset of it, as packed bits."""
    groups: dict[tuple[str, ...], dict[bytes, list[str]]] = {}
    for chunk in (chunk for block, ids in wanted for chunk in read_samples(storage, block, ids)):
        patterns = groups.setdefault(tuple(chunk.gene_ids), {})
        has_gene = np.packbits(~np.isnan(chunk.values), axis=1)
        for sample_id, bits in zip(chunk.samples["sample_id"], has_gene, strict=True):
            patterns.setdefault(bits.tobytes(), []).append(sample_id)
    return [(pa.array(genes, pa.string()), patterns) for genes, patterns in groups.items()]


def _concepts(ontology: Ontology, members: pd.DataFrame, min_samples: int) -> tuple[pd.DataFrame, Membership]:
    samples_of: dict[str, list[np.ndarray]] = {}
    n_direct: dict[str, int] = {}
    codes, label_sets = pd.factorize(members["labels"])
    for code, rows in pd.Series(codes).groupby(codes).indices.items():
        for concept in label_sets[code]:
            n_direct[concept] = n_direct.get(concept, 0) + len(rows)
        for concept in set(label_sets[code]).union(*map(ontology.ancestors, label_sets[code])):
            samples_of.setdefault(concept, []).append(rows)
    kept = {
        c
        for c, rows in samples_of.items()
        if sum(map(len, rows)) >= min_samples and ontology.kind(c) != OTHER
    }
    ids = sorted(kept)
    membership = Membership.from_sets((np.concatenate(samples_of[concept]) for concept in ids), len(members))
    # Terms on a cycle are each other's ancestors; neither counts as above the other.
    above = {c: {a for a in ontology.ancestors(c) & kept if c not in ontology.ancestors(a)} for c in ids}
    concepts = {
        "concept_id": ids,
        "name": list(map(ontology.name, ids)),
        "kind": list(map(ontology.kind, ids)),
        "n_samples": membership.sizes,
        "n_series": _n_series(membership, members["series"].to_numpy()),
        "n_direct": [n_direct.get(concept, 0) for concept in ids],
        "parents": [sorted(above[c].difference(*(above[a] for a in above[c]))) for c in ids],
        "ancestors": [sorted(above[concept]) for concept in ids],
    }
    return pd.DataFrame(concepts), membership


def _ensure_ranks(build: Build, step: str, reference: Part, members: pd.DataFrame, with_scaled: bool) -> None:
    genes = fingerprint(
        build.lake.load_table(reference, "genes")["gene_id"].to_pylist(), reference.value["n_universe"]
    )
    tasks = {}
    for start in range(0, len(members), BLOCK_ROWS):
        rows = members.iloc[start : start + BLOCK_ROWS]
        blocks = blocks_with_keys(build.lake, rows["block"])
        key = fingerprint(genes, with_scaled, rows[["sample_id", "digest"]])
        tasks[key] = partial(_rank, reference, blocks, rows["sample_id"].tolist(), with_scaled)
    build.ensure(step, tasks)


def _rank(
    reference: Part, blocks: Sequence[Part], ids: list[str], with_scaled: bool, out: Output
) -> dict[str, int]:
    gene_ids = out.storage.table(reference.saved["genes"])["gene_id"].to_numpy()
    values = gather_samples(out.storage, blocks, ids, gene_ids)
    out.save("ranks", universe_ranks(values, np.arange(len(gene_ids)) < reference.value["n_universe"]).T)
    if with_scaled:
        out.save("scaled", scaled_logs(values).T)
    return {"n_samples": len(ids)}


def scaled_logs(values: np.ndarray) -> np.ndarray:
    """The paper's values for localization: each sample's logs, scaled to -1..1."""
    logs = values.copy()
    is_linear = np.isin(value_scales(values), ("counts", "linear"))
    logs[is_linear] = np.arcsinh(values[is_linear] / 2)
    low, high = np.nanmin(logs, axis=1, keepdims=True), np.nanmax(logs, axis=1, keepdims=True)
    return 2 * (logs - low) / np.maximum(high - low, np.finfo(np.float32).tiny) - 1


JOB = Job(
    "reference",
    run,
    after=("expression", "inventory", "annotations", "ontology"),
    settings=lambda config: (config.reference, config.markers.values),
    options=("refit",),
    version=5,
)
