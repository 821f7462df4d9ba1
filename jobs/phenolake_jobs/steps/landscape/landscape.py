"""The landscape of the reference. One task makes a few passes over its representatives, and places the others."""

from functools import partial
from typing import Any

import numpy as np

from phenolake.labelling.spaces import universe_blocks
from phenolake.labelling.trusted import TrustedFiles, trusted_files, trusted_representatives
from phenolake.landscape.maps import axis_rows, fit_reference, sample_rows
from phenolake_jobs.engine.build import Build, Job
from phenolake_jobs.engine.fingerprints import fingerprint
from phenolake_jobs.engine.output import Output
from phenolake_schemas.landscape import LANDSCAPE, LANDSCAPE_AXES


def run(build: Build) -> None:
    if (files := trusted_files(build.lake)) and (chosen := trusted_representatives(build.lake)):
        discount = build.config.markers.batch_discount
        build.ensure(
            LANDSCAPE.name, {fingerprint(files.identity, discount): partial(fit, files, chosen, discount)}
        )


def fit(
    files: TrustedFiles, representatives: TrustedFiles, batch_discount: float, out: Output
) -> dict[str, Any]:
    reference = representatives.load()
    fitted = fit_reference(reference, np.arange(reference.n_universe), batch_discount)
    coordinates = fitted.coordinates
    if files.files.is_large:
        reference = files.load()
        coordinates = np.vstack(list(map(fitted.projection.place, universe_blocks(files.files))))[
            reference.kept
        ]
    out.write(LANDSCAPE, sample_rows(reference, coordinates))
    out.write(LANDSCAPE_AXES, axis_rows(fitted))
    out.save("mean", fitted.projection.mean)
    out.save("loadings", fitted.projection.loadings)
    return {"trusted": files.identity, "batch_discount": batch_discount}


JOB = Job(
    "landscape", run, after=("reference", "model"), settings=lambda config: config.markers.batch_discount
)
