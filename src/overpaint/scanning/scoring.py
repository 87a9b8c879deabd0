"""Runs a detector over a stream of images, decoding the next while it works on the last."""

import math
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import TypeVar

from PIL import Image

from overpaint.detectors import Evidence, find_detector, run_detector
from overpaint.editors import Edit
from overpaint.engine.workspace import Workspace
from overpaint.imaging import images
from overpaint.imaging.declared import Declaration, read_declaration
from overpaint.imaging.texture import lack_of_evidence
from overpaint.inputs.sources import Source, read_content
from overpaint.runtime.errors import BadImage, caught
from overpaint.runtime.interrupts import raise_if_interrupted
from overpaint.settings import Settings

VERSION = 1  # of decoding and screening, which every detector's score depends on
_BATCH_PIXELS = 16_000_000  # a batch closes at this many decoded pixels, so large photos go one at a time
_BATCH_IMAGES = 8

Key = TypeVar("Key")


@dataclass(frozen=True)
class Outcome:
    """What one image's content yields, before any calibration."""

    width: int
    height: int
    evidence: Evidence | None = None
    abstention: str | None = None
    """Why there is no evidence."""
    declaration: Declaration | None = None
    edits: tuple[Edit, ...] = ()


Decoded = tuple[Image.Image, Declaration | None] | BadImage


def configuration(settings: Settings) -> dict[str, object]:
    """All that decides a score. Device and precision are left out, since they move it by rounding only."""
    return {"detector": settings.detector, "decoding": VERSION, **find_detector(settings.detector).describe(settings)}


def decode(source: Source | Image.Image) -> Decoded:
    return caught(_decode, source)


def _decode(source: Source | Image.Image) -> Decoded:
    if isinstance(source, Image.Image):
        # A copy, as the caller's iterator may reuse the object while the detector is still to see it.
        return images.upright_rgb(images.load(source)).copy(), None
    content = read_content(source)
    image = images.open_image(content)
    return images.upright_rgb(image), read_declaration(content, image)


def examine(
    stream: Iterable[tuple[Key, Decoded]], settings: Settings, workspace: Workspace | None = None
) -> Iterator[tuple[Key, Outcome | BadImage]]:
    """Results in the stream's order. The stream is drawn on another thread, one batch ahead of the detector.

    Edits that the detector makes are kept in the workspace's store.
    """
    workspace = workspace or Workspace()
    batches = _screened_batches(stream)
    with ThreadPoolExecutor(1, "overpaint-decode") as decoder:
        upcoming = decoder.submit(next, batches, None)
        while batch := upcoming.result():
            upcoming = decoder.submit(next, batches, None)
            pictures = [picture for _, _, picture in batch if picture]
            found = iter(_detect(pictures, settings, workspace.fresh()))
            for key, outcome, picture in batch:
                yield key, _with_evidence(outcome, next(found)) if picture and isinstance(outcome, Outcome) else outcome


def examine_one(picture: Image.Image, settings: Settings, workspace: Workspace) -> Outcome | BadImage:
    """For a picture that has been screened."""
    return _with_evidence(Outcome(*picture.size), _detect([picture], settings, workspace)[0])


def _detect(pictures: list[Image.Image], settings: Settings, workspace: Workspace) -> list[Evidence | BadImage]:
    """An image that exhausts memory costs its own row. Any other failure is not the image's, and stops the run."""
    raise_if_interrupted()
    try:
        return [*run_detector(pictures, settings, workspace)] if pictures else []
    except (MemoryError, RuntimeError) as error:
        # PyTorch reports a failed allocation as a RuntimeError, on every device.
        if isinstance(error, RuntimeError) and "memory" not in str(error):
            raise
    if len(pictures) == 1:
        return [BadImage("the detector ran out of memory on it", "too-large")]
    return [_detect([picture], settings, workspace)[0] for picture in pictures]


def _with_evidence(outcome: Outcome, evidence: Evidence | BadImage) -> Outcome | BadImage:
    if isinstance(evidence, BadImage):
        return evidence
    if not math.isfinite(evidence.score):
        return replace(outcome, abstention=f"no finite score: {evidence.reason}", edits=evidence.edits)
    return replace(outcome, evidence=replace(evidence, edits=()), edits=evidence.edits)


def _screened_batches(
    stream: Iterable[tuple[Key, Decoded]],
) -> Iterator[list[tuple[Key, Outcome | BadImage, Image.Image | None]]]:
    """Each entry has a picture only if the detector should see it."""
    batch: list[tuple[Key, Outcome | BadImage, Image.Image | None]] = []
    pixels, limit = 0, 1
    for key, decoded in stream:
        if isinstance(decoded, BadImage):
            batch.append((key, decoded, None))
        else:
            picture, declaration = decoded
            abstention = lack_of_evidence(picture)
            outcome = Outcome(*picture.size, abstention=abstention, declaration=declaration)
            batch.append((key, outcome, None if abstention else picture))
            pixels += picture.width * picture.height
        if len(batch) >= limit or pixels >= _BATCH_PIXELS:
            yield batch
            # Batches start small, so that the detector is not left waiting for a full first one.
            batch, pixels, limit = [], 0, min(2 * limit, _BATCH_IMAGES)
    if batch:
        yield batch
