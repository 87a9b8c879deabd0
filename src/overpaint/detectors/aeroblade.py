"""AEROBLADE (Ricker et al., 2024): a generated image is rebuilt with less error than a photo."""

import numpy as np
from PIL import Image

from overpaint.detectors import Evidence
from overpaint.engine import reconstruction
from overpaint.engine.workspace import Workspace
from overpaint.settings import Settings

ERROR_MAP_WHITE = 0.25  # the LPIPS error that the 16-bit map stores as 65535


def describe(settings: Settings) -> dict[str, object]:
    return {"version": 1, **reconstruction.describe(settings)}


def detect(pictures: list[Image.Image], settings: Settings, workspace: Workspace | None = None) -> list[Evidence]:
    evidence = []
    for error in reconstruction.errors(
        [reconstruction.view(picture, settings, workspace) for picture in pictures], settings, workspace
    ):
        levels = (np.minimum(error.places / ERROR_MAP_WHITE, 1) * 65535).round().astype(np.uint16)
        reason = f"{error.autoencoder} rebuilds it with an error of {error.value:.4f}"
        error_map = Image.fromarray(levels) if levels.ndim else None
        evidence.append(Evidence(-error.value, reason, family=error.autoencoder, error_map=error_map))
    return evidence
