"""The reference without the samples whose expression contradicts their labels. Markers and maps use this."""

from dataclasses import dataclass

import numpy as np
import xxhash

from phenolake.errors import InputError
from phenolake.labelling.model import model_files
from phenolake.labelling.reference import (
    Reference,
    ReferenceFiles,
    open_reference,
    reference_files,
    representative_files,
)
from phenolake.store.manifest import Part
from phenolake.store.snapshot import Snapshot


@dataclass(frozen=True)
class TrustedFiles:
    """It pickles small, so tasks carry it."""

    files: ReferenceFiles
    left_out: list[int]

    @property
    def identity(self) -> str:
        return xxhash.xxh3_64_hexdigest(repr((self.files.key, self.left_out)).encode())

    def load(self) -> Reference:
        return self.cut(self.files.load())

    def cut(self, reference: Reference) -> Reference:
        return reference.only(~np.isin(np.arange(len(reference.samples)), self.left_out))


def trusted_files(lake: Snapshot) -> TrustedFiles | None:
    """None where the lake has no reference."""
    files = reference_files(lake)
    return None if files is None else TrustedFiles(files, _contradicted(lake, files))


def trusted_representatives(lake: Snapshot) -> TrustedFiles | None:
    """For what a fair sample of a large reference tells as well as all of it."""
    trusted, files = trusted_files(lake), representative_files(lake)
    if trusted is None or files is None:
        return None
    return TrustedFiles(files, np.flatnonzero(np.isin(files.representatives(), trusted.left_out)).tolist())


def _contradicted(lake: Snapshot, files: ReferenceFiles) -> list[int]:
    model = model_files(lake)
    if model is None or model.part.value["reference"] != files.key:
        return []
    if files.is_large:
        return lake.load(model.part, "left_out").tolist()
    return np.flatnonzero(lake.load(model.part, "contradicted")).tolist()


def open_trusted(lake: Snapshot) -> Reference:
    reference, trusted = open_reference(lake), trusted_files(lake)
    assert trusted is not None
    return lake.cached("trusted", lambda: trusted.cut(reference))


def current_parts(lake: Snapshot, step: str) -> list[Part]:
    """A job's parts, whose values name the samples that they were made from under "trusted"."""
    open_reference(lake)
    trusted, parts = trusted_files(lake), lake.parts(step)
    if trusted is None or not parts or parts[0].value["trusted"] != trusted.identity:
        raise InputError(f"This release has no {step} for its reference. Run a rebuild without --only.")
    return parts
