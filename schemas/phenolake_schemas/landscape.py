"""The map of the reference's samples, and how alike its tissues are."""

from phenolake_schemas.table import BOOL, FLOAT, INT, TEXT, Column, Table

LANDSCAPE = Table(
    "landscape",
    "One row per reference sample: its place in the landscape.",
    ("sample_id",),
    (
        Column("sample_id", TEXT, "The sample."),
        Column("pc1", FLOAT, "Its place along the first axis."),
        Column("pc2", FLOAT, "Its place along the second axis."),
        Column("pc3", FLOAT, "Its place along the third axis."),
        Column("tissue_id", TEXT, "Its most specific anatomy or cell type concept; empty if it has none."),
        Column("tissue", TEXT, "That concept's name."),
    ),
)

LANDSCAPE_AXES = Table(
    "landscape_axes",
    "One row per axis of the landscape.",
    ("axis",),
    (
        Column("axis", TEXT, "The column of `landscape`."),
        Column(
            "variance_explained",
            FLOAT,
            "The share of the centred, scaled ranks' variance that lies along it.",
        ),
    ),
)

NETWORK = Table(
    "network",
    "One row per pair of tissues, each being the samples whose most specific tissue it is.",
    ("concept_id_a", "concept_id_b"),
    (
        Column("concept_id_a", TEXT, "The tissue whose id sorts first."),
        Column("concept_id_b", TEXT, "The other tissue."),
        Column(
            "correlation", FLOAT, "Spearman's correlation of their most typical samples, over 100 subsamples."
        ),
        Column("is_edge", BOOL, "Whether the correlation is above 0.8."),
        Column("n_samples_a", INT, "Samples of the first tissue; of a large reference, representatives."),
        Column("n_samples_b", INT, "Samples of the other."),
    ),
)
