"""The detector contract, and the table of detectors.

A detector is a module with the two functions of `Detector`. It imports PyTorch inside `detect`, so that a scan
whose results are all stored never pays for it. It may also have:

- `GIVES_MAP = True`, if its evidence has a `map`;
- `NEEDS_EDITS = True`, if a benchmark should make ReGap's edits beforehand;
- `trained_on(settings)`, which returns the starts of the SHA-256 of its training photos, to keep out of calibrations.
"""

import importlib
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Protocol, cast

if TYPE_CHECKING:  # the command line reads the table for its help, which must be quick
    from PIL.Image import Image

    from overpaint.settings import Settings

DETECTORS = ("auto", "trace", "turn", "aeroblade", "regap", "hfi", "rdd", "rigid")
CLASSIFIER_PREFIX = "hf:"


@dataclass(frozen=True)
class Edit:
    """One edit that a picture was probed with. The fields are columns of the table `edits`."""

    kind: str
    editor: str
    prompt: str
    seed: int
    failure: str | None = None
    path: str | None = None
    mask_path: str | None = None
    error_before: float | None = None
    error_after: float | None = None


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
    map: "Image | None" = None
    """8-bit grey over the whole picture: 255 times the probability that the place was repainted."""
    error_map: "Image | None" = None
    edits: tuple[Edit, ...] = ()


class Detector(Protocol):
    def describe(self, settings: "Settings") -> dict[str, object]:
        """All that decides a score: a version to raise with each change of method, settings and pinned models."""

    def detect(self, pictures: list["Image"], settings: "Settings") -> list[Evidence]:
        """Pictures are upright RGB of any sizes, and have passed `texture.lack_of_evidence`."""


def module_name(detector: str) -> str:
    if detector.startswith(CLASSIFIER_PREFIX):
        return "overpaint.detectors.classifier"
    if detector not in DETECTORS:
        raise ValueError(f"there is no detector {detector!r}; choose one of {', '.join(DETECTORS)} or hf:MODEL")
    return f"{__name__}.{detector}"


def find_detector(name: str) -> Detector:
    return cast(Detector, importlib.import_module(module_name(name)))
