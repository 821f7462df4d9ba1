"""What each sample looks like, and how far each concept's scores can be trusted."""

from phenolake_schemas.table import DOUBLE, FLOAT, INT, TEXT, Column, Table

_SCORE = Column(
    "score",
    FLOAT,
    "The enrichment score after the second pass, 0 to 1. A reference sample is scored without its own fold of series, "
    "so it gets 0 for a concept that only that fold has.",
)
_FPR = Column(
    "fpr",
    FLOAT,
    "The share of the concept's non-members whose out-of-fold score is as high; never 0. "
    "For a disease, only its own tissues' samples count.",
)

NEIGHBORS = Table(
    "neighbors",
    "One row per sample and each of its nearest reference samples.",
    ("sample_id", "rank"),
    (
        Column("sample_id", TEXT, "The sample."),
        Column("rank", INT, "1 for the nearest."),
        Column("neighbor_id", TEXT, "The reference sample; never the sample itself."),
        Column("similarity", FLOAT, "By the configured similarity, -1 to 1."),
        Column("spearman", FLOAT, "Their rank correlation over the gene universe."),
    ),
)

ENRICHMENT = Table(
    "enrichment",
    "One row per sample and concept. Samples without ranks, or with too few genes, have none.",
    ("sample_id", "concept_id"),
    (
        Column("sample_id", TEXT, "The sample."),
        Column("concept_id", TEXT, "The concept."),
        _SCORE,
        _FPR,
        Column("es", FLOAT, "The enrichment score itself, 0 to 1."),
    ),
)

CALLS = Table(
    "calls",
    "One row per sample and kind of concept for which its expression gives a confident answer.",
    ("sample_id", "kind"),
    (
        Column("sample_id", TEXT, "The sample."),
        Column("kind", TEXT, "anatomy, cell_type or disease."),
        Column(
            "concept_id",
            TEXT,
            "Its tissue or disease in `identities`, or its most specific confident cell type.",
        ),
        _SCORE,
        _FPR,
        Column("probability", DOUBLE, "As in `identities`; null for a cell type."),
    ),
)

IDENTITIES = Table(
    "identities",
    "One row per scored sample: what its expression says it is. A reference sample is judged without its fold of "
    "series. For research, not diagnosis.",
    ("sample_id",),
    (
        Column("sample_id", TEXT, "The sample."),
        Column(
            "tissue", TEXT, "Its organ, a part of it, or what the likely organs share; empty without a call."
        ),
        Column("tissue_id", TEXT, "That ontology term."),
        Column("tissue_probability", DOUBLE, "The chance that it is right, calibrated on series left out."),
        Column(
            "status", TEXT, "tumour, diseased, normal-like or cannot tell, judged against its own tissue."
        ),
        Column("disease", TEXT, "As far down the ontology as the evidence goes; empty without a call."),
        Column("disease_id", TEXT, "That ontology term."),
        Column(
            "disease_probability",
            DOUBLE,
            "The chance that it is right, had cases and controls been equally likely.",
        ),
        Column("material", TEXT, "tissue, cells or cell line; empty where that cannot be told."),
        Column("sex", TEXT, "male or female, from XIST and Y genes; empty where that cannot be told."),
        Column(
            "note", TEXT, "The closest tissues where none is called; for normal-like, the diseases tested."
        ),
    ),
)

CONCEPT_PERFORMANCE = Table(
    "concept_performance",
    "One row per concept: how well its scores find its samples.",
    ("concept_id",),
    (
        Column("concept_id", TEXT, "The concept."),
        Column("concept", TEXT, "Its name."),
        Column("n_samples", INT, "Reference samples that have it; of a large reference, representatives."),
        Column("n_series", INT, "Series groups among them."),
        Column(
            "auc",
            DOUBLE,
            "Area under the ROC curve, with whole series left out; null where `note` says why. "
            "For a disease, only its own tissues' samples count.",
        ),
        Column("average_precision", DOUBLE, "Area under the precision-recall curve, from the same scores."),
        Column(
            "auc_leave_one_out",
            DOUBLE,
            "The paper's test, which leaves a sample's own series in and flatters.",
        ),
        Column("auc_first_pass", DOUBLE, "As `auc`, for the enrichment score without the second pass."),
        Column("null_mean", DOUBLE, "The mean score of its non-members."),
        Column("null_sd", DOUBLE, "Their standard deviation, at least 0.02."),
        Column(
            "call_above",
            FLOAT,
            "The enrichment score above which a cell type is called, or a primary site is confident; "
            "null if no sample names it directly.",
        ),
        Column("note", TEXT, "Why it could not be validated, or empty."),
    ),
)
