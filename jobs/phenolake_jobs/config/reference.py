"""The `[reference]` section."""

from pydantic import Field

from phenolake_jobs.config.section import Section


class ReferenceSettings(Section):
    pack: str | None = None
    """A pack's file or URL, or "atlas". It labels the lake's samples, and no reference is fitted from them."""
    min_samples: int = Field(3, ge=2)
    """The labelled samples that a concept needs. Fewer keeps rare concepts, with noisier scores."""
    max_samples: int = Field(200_000, ge=10)
    """The most samples in the reference. A refit's time, and the memory of finding markers, grow in proportion."""
    representatives: int = Field(8000, ge=10)
    """The most reference samples that the model is fitted to. Its memory and scoring time grow in proportion."""
    universe_share: float = Field(0.95, gt=0.5, le=1)
    """The share of reference samples that must have a gene for similarity to use it."""
    refit_growth: float = Field(0.05, ge=0)
    """New and corrected labels wait until they pass this share of the reference. Every refit moves all scores."""
