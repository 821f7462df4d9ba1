"""Screens: every pair of two signature libraries, and what is known only once all pairs are."""

from phenolake_schemas.table import DOUBLE, FLOAT, INT, LONG, TEXT, Column, Table

_QUERY_LIBRARY = Column("query_library", TEXT, "The screen's query library.")
_QUERY = Column("query_id", TEXT, "The query signature.")
_REFERENCE_LIBRARY = Column("reference_library", TEXT, "The screen's reference library.")

CONCORDANCE = Table(
    "concordance",
    "One row per pair of a screen. A library against itself has each pair once, the lesser id as the query. "
    "Scores are null where a pair has under 5 common genes or one side is constant over them.",
    ("query_library", "query_id", "reference_library", "reference_id"),
    (
        _QUERY_LIBRARY,
        _QUERY,
        _REFERENCE_LIBRARY,
        Column("reference_id", TEXT, "The reference signature."),
        Column("n_genes", INT, "Genes that both have; with a list, listed genes."),
        Column("z", FLOAT, "The GRS statistic, which ignores direction; null for a plain list."),
        Column("signed_z", FLOAT, "GRS with directions: negative for a reversal; null without effects."),
        Column("neg_log10_p", FLOAT, "-log10 of the one-sided p-value of z under gene permutation."),
        Column("match", FLOAT, "The default score, -1 to 1, ranked by its size; negative for a reversal."),
        Column("score", FLOAT, "The score of the screen's method; null where that is match."),
        Column("match_p", FLOAT, "How often a contrast of random groups of real samples matches as well."),
    ),
)

SCREENS = Table(
    "screens",
    "One row per screen.",
    ("query_library", "reference_library"),
    (
        _QUERY_LIBRARY,
        _REFERENCE_LIBRARY,
        Column("method", TEXT, "The method that ranks its pairs."),
        Column("top", INT, "Rows kept per query in each direction; null where every pair is kept."),
        Column("n_pairs", LONG, "Pairs with a p-value, whether kept or not."),
    ),
)

SCREEN_DISTRIBUTION = Table(
    "screen_distribution",
    "One row per narrow range of a screen's values. Join on low <= value < high for FDR or percentile.",
    ("query_library", "reference_library", "measure", "low"),
    (
        _QUERY_LIBRARY,
        _REFERENCE_LIBRARY,
        Column(
            "measure",
            TEXT,
            "match_p, neg_log10_p, or strength: the score that ranks the screen, unsigned if it has a direction. "
            "A screen with a shortlist has no neg_log10_p.",
        ),
        Column("low", FLOAT, "The least value of the range."),
        Column("high", FLOAT, "The value that the range stops short of."),
        Column(
            "n_pairs",
            LONG,
            "Pairs in the range, whether kept or not. Those off a shortlist count by rough scores.",
        ),
        Column("percentile", DOUBLE, "The percentage of the screen's pairs in this range or below it."),
        Column(
            "fdr",
            DOUBLE,
            "Benjamini and Hochberg's FDR over the whole screen. That of match_p is the one to use.",
        ),
    ),
)

SCREEN_GROUPS = Table(
    "screen_groups",
    "One row per query and group of references, such as a drug, with either p-value at most 0.05.",
    ("query_library", "query_id", "reference_library", "attribute", "value"),
    (
        _QUERY_LIBRARY,
        _QUERY,
        _REFERENCE_LIBRARY,
        Column("attribute", TEXT, "The metadata that groups the references, such as drug."),
        Column("value", TEXT, "The group."),
        Column("n_signatures", INT, "Its references that have a score."),
        Column("mean_score", FLOAT, "Their mean score by the screen's method."),
        Column("rank_z", FLOAT, "The normal-scores statistic of their ranks among the query's references."),
        Column("neg_log10_p", FLOAT, "-log10 of its p-value."),
        Column("fdr", DOUBLE, "Benjamini and Hochberg's FDR of match_p over all the query's groups."),
        Column("direction", TEXT, "mimic, reversal, neither, or empty without effects."),
        Column("match_p", DOUBLE, "Its references' match_p, combined with their directions."),
    ),
)
