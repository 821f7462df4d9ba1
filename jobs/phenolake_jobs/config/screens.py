"""The `[[screens]]` sections."""

from typing import Self

from pydantic import Field, NonNegativeInt, field_validator, model_validator

from phenolake_jobs.config.section import Patterns, Section

MOST_PAIRS_KEPT = 50_000_000
TOP_OF_A_LARGE_SCREEN = 100


class Screen(Section):
    query: str
    """A library."""
    target: str = Field(alias="reference")
    """Another library, or the same one. In code, "reference" is kept for the labelled samples."""
    method: str = "match"
    """What ranks the pairs. Any other method is computed beside z and match, and is much slower."""
    top: NonNegativeInt | None = None
    """Keep each query's best N pairs in each direction; 0 keeps all. By default all, or 100 past 50 million pairs."""
    shortlist: bool = True
    """With `top`, find the best pairs by rough scores and score only those exactly. false scores every pair."""
    roll_up: Patterns = ()
    """Metadata of the targets, such as "drug", to test in `screen_groups`; redone whenever they grow."""

    @field_validator("method")
    @classmethod
    def _check_method(cls, name: str) -> str:
        # The registry imports numpy, which most configs need not wait for.
        if name != cls.model_fields["method"].default:
            from phenolake.signatures.kernels.methods import find_method

            find_method(name)
        return name

    @model_validator(mode="after")
    def _check_roll_up(self) -> Self:
        if self.top and self.roll_up:
            raise ValueError("roll_up tests the ranks of all pairs, so it cannot go with top")
        return self
