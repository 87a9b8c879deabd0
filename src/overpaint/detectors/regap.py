"""ReGap: e(Tx) - e(x) for an edit T. Edits draw a photo towards a decoder's manifold, and its output off it."""

import math
from dataclasses import replace
from statistics import fmean

from PIL import Image

from overpaint.detectors import Evidence
from overpaint.editors import edits
from overpaint.engine import reconstruction
from overpaint.engine.workspace import Workspace
from overpaint.settings import Settings

NEEDS_EDITS = True


def describe(settings: Settings) -> dict[str, object]:
    made_by = [edits.describe(kind, settings) for kind in settings.edits.kinds]
    return {"version": 1, **reconstruction.describe(settings), "edits": made_by, "combine": settings.regap.combine}


def detect(pictures: list[Image.Image], settings: Settings, workspace: Workspace | None = None) -> list[Evidence]:
    workspace = workspace or Workspace()
    return [_probe(picture, settings, workspace) for picture in pictures]


def _probe(picture: Image.Image, settings: Settings, workspace: Workspace) -> Evidence:
    view = reconstruction.view(picture, settings, workspace)
    attempts = [edits.make(view, kind, settings, workspace) for kind in settings.edits.kinds]
    # A failed edit has a gap of 0, which lies above most photos' gaps: counted, it would convict them.
    made = {edit.kind: edited for edit, edited in attempts if edited is not None}
    failures = [f"{edit.kind} failed: {edit.failure}" for edit, _ in attempts if edit.failure]
    if not made:
        return Evidence(math.nan, "; ".join(failures), edits=tuple(edit for edit, _ in attempts))

    before, *later = reconstruction.errors([view, *made.values()], settings, workspace)
    after = {kind: error.value for kind, error in zip(made, later, strict=True)}
    gaps = [value - before.value for value in after.values()]
    moves = ", ".join(f"{kind} {gap:+.4f}" for kind, gap in zip(after, gaps, strict=True))
    return Evidence(
        {"max": max(gaps), "mean": fmean(gaps), "min": min(gaps)}[settings.regap.combine],
        "; ".join([f"edits move its reconstruction error from {before.value:.4f} by: {moves}", *failures]),
        family=before.autoencoder,
        edits=tuple(replace(edit, error_before=before.value, error_after=after.get(edit.kind)) for edit, _ in attempts),
    )
