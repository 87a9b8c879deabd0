"""`likeness`: how much a picture looks like what generators make, as learnt from their real outputs."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from overpaint.detectors import Evidence
from overpaint.engine.workspace import Workspace
from overpaint.likeness import layout, weights
from overpaint.settings import Settings
from overpaint.storage.store import file_sha256


def describe(settings: Settings) -> dict[str, object]:
    weights.check(path := weights.weights_path(settings))
    return {"version": 1, "weights": file_sha256(path), "features": layout.describe_features()}


def trained_on(settings: Settings) -> list[str]:
    return [example.content for example in weights.read_examples(weights.weights_path(settings))]


def features_of(picture: Image.Image, settings: Settings, workspace: Workspace) -> NDArray[np.float32]:
    from overpaint.engine.hardware import Hardware
    from overpaint.likeness.features import load_reader

    reader = load_reader(Hardware.of(settings))
    return workspace.of_picture(picture, reader, reader.read)


def detect(pictures: list[Image.Image], settings: Settings, workspace: Workspace | None = None) -> list[Evidence]:
    head, workspace = weights.load_head(weights.weights_path(settings)), workspace or Workspace()
    scores = [float(head.score(features_of(picture, settings, workspace)[None])[0]) for picture in pictures]
    return [Evidence(score, f"its look rates {score:+.2f}, where -1 is real and +1 generated") for score in scores]
