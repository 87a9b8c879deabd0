"""`likeness`: how much a picture looks like what generators make, as learnt from their real outputs."""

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


def features_of(pictures: list[Image.Image], settings: Settings, workspace: Workspace) -> layout.Vectors:
    from overpaint.engine.hardware import Hardware
    from overpaint.likeness.features import load_reader

    reader = load_reader(Hardware.of(settings))
    return workspace.of_pictures(pictures, reader, reader.read)


def detect(pictures: list[Image.Image], settings: Settings, workspace: Workspace | None = None) -> list[Evidence]:
    head = weights.load_head(weights.weights_path(settings))
    # One at a time, so that a score's rounding does not depend on its batch.
    scores = [
        float(head.score(vector[None])[0]) for vector in features_of(pictures, settings, workspace or Workspace())
    ]
    return [
        Evidence(score, f"as a whole it scores {score:+z.2f}, from real (-1) to generated (+1)") for score in scores
    ]
