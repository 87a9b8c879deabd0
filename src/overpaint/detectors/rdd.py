"""The image part of RDD: HFI, less half of the HFI of the picture turned 90°, which a decoder did not make."""

import numpy as np
from PIL import Image

from overpaint.detectors import Evidence
from overpaint.engine import reconstruction
from overpaint.engine.workspace import Workspace
from overpaint.settings import Settings

_TURNED_WEIGHT = 0.5


def describe(settings: Settings) -> dict[str, object]:
    return {"version": 1, **reconstruction.describe(settings)}


def detect(pictures: list[Image.Image], settings: Settings, workspace: Workspace | None = None) -> list[Evidence]:
    evidence = []
    for view in (reconstruction.view(picture, settings, workspace) for picture in pictures):
        blurred = reconstruction.low_pass(view)
        errors = reconstruction.errors([view, blurred, np.rot90(view), np.rot90(blurred)], settings, workspace)
        upright, turned = errors[1].value - errors[0].value, errors[3].value - errors[2].value
        reason = f"a slight blur moves its reconstruction error by {upright:+.4f}, and by {turned:+.4f} when turned"
        evidence.append(Evidence(upright - _TURNED_WEIGHT * turned, reason, family=errors[0].autoencoder))
    return evidence
