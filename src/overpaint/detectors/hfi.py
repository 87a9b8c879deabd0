"""HFI (Choi et al., 2024): e(Fx) - e(x), F a low-pass filter. A photo's finest detail is what its decoder loses."""

from PIL import Image

from overpaint.detectors import Evidence
from overpaint.engine import reconstruction
from overpaint.engine.workspace import Workspace
from overpaint.settings import Settings


def describe(settings: Settings) -> dict[str, object]:
    return {"version": 1, **reconstruction.describe(settings)}


def detect(pictures: list[Image.Image], settings: Settings, workspace: Workspace | None = None) -> list[Evidence]:
    evidence = []
    for view in (reconstruction.view(picture, settings, workspace) for picture in pictures):
        plain, blurred = reconstruction.errors([view, reconstruction.low_pass(view)], settings, workspace)
        reason = f"a slight blur takes its reconstruction error from {plain.value:.4f} to {blurred.value:.4f}"
        evidence.append(Evidence(blurred.value - plain.value, reason, family=plain.autoencoder))
    return evidence
