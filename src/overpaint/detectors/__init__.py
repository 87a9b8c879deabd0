"""The detector contract. The table of detectors is `runtime.names.DETECTORS`.

A detector is a module with the two functions of `Detector`. It imports PyTorch inside `detect`, so that a scan
whose results are all stored never pays for it. It may also have:

- a third, optional parameter of `detect`, `workspace`, to share its work on an image with other detectors;
- `GIVES_MAP = True`, if its evidence has a `map`;
- `NEEDS_EDITS = True`, if a benchmark should make ReGap's edits beforehand;
- `trained_on(settings)`, which returns the starts of the SHA-256 of its training photos, to keep out of calibrations.
"""

import importlib
import inspect
from dataclasses import dataclass
from typing import Literal, Protocol, cast

from PIL.Image import Image

from overpaint.editors import Edit
from overpaint.engine.workspace import Workspace
from overpaint.runtime.names import CLASSIFIER_PREFIX
from overpaint.settings import Settings


@dataclass(frozen=True)
class Evidence:
    score: float
    """Higher is more suspicious. NaN abstains, and `reason` then says why."""
    reason: str
    """What was measured, in words that stay true whether or not the image is flagged."""
    kind: Literal["generated", "edited"] = "generated"
    """The verdict, should the score be significant."""
    family: str | None = None
    """The autoencoder that fits best."""
    map: Image | None = None
    """8-bit grey over the whole picture: 255 times the probability that the place was repainted."""
    error_map: Image | None = None
    edits: tuple[Edit, ...] = ()


class Detector(Protocol):
    def describe(self, settings: Settings) -> dict[str, object]:
        """All that decides a score: a version to raise with each change of method, settings and pinned models."""

    def detect(self, pictures: list[Image], settings: Settings) -> list[Evidence]:
        """Pictures are upright RGB of any sizes, and have passed `texture.lack_of_evidence`."""


def find_detector(name: str) -> Detector:
    module = "classifier" if name.startswith(CLASSIFIER_PREFIX) else name
    return cast(Detector, importlib.import_module(f"{__name__}.{module}"))


def run_detector(pictures: list[Image], settings: Settings, workspace: Workspace) -> list[Evidence]:
    detect = find_detector(settings.detector).detect
    shared = {"workspace": workspace} if "workspace" in inspect.signature(detect).parameters else {}
    return detect(pictures, settings, **shared)
