"""`trace`: finds what a generator's decoder leaves in pixel grain and in structure, and shows where."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from overpaint.detectors import Evidence
from overpaint.engine import hub
from overpaint.engine.workspace import Workspace
from overpaint.runtime.names import DINOV2
from overpaint.settings import Settings
from overpaint.storage.store import file_sha256
from overpaint.tracer.fusion import CellMap, Fusion, Readings
from overpaint.tracer.weights import read_card, weights_path

GIVES_MAP = True

_MAP_SIDE = 1024  # px at most
_EDITED_SHARE = 0.75  # marked at most
_UNTOUCHED_ODDS, _UNTOUCHED_SHARE = -1, 0.15  # a part of the picture that clearly shows no trace


def describe(settings: Settings) -> dict[str, object]:
    read_card(weights_path(settings))
    return {"version": 2, "weights": file_sha256(weights_path(settings)), "backbone": hub.pin(DINOV2)}


def trained_on(settings: Settings) -> list[str]:
    return read_card(weights_path(settings)).photos


def detect(pictures: list[Image.Image], settings: Settings, workspace: Workspace | None = None) -> list[Evidence]:
    from overpaint.engine.hardware import Hardware
    from overpaint.tracer.reader import load_tracer

    path = weights_path(settings)
    tracer = load_tracer(path, Hardware.of(settings))
    fusion = read_card(path).fusion
    workspace = workspace or Workspace()
    return [_weigh(workspace.of_picture(picture, tracer, tracer.read), fusion, picture.size) for picture in pictures]


class Marks(NamedTuple):
    map: Image.Image
    share: float
    """Of the picture that the map marks."""
    field: CellMap

    @property
    def is_partial(self) -> bool:
        return self.share < _EDITED_SHARE

    @property
    def reason(self) -> str:
        down, across = (np.array(np.unravel_index(self.field.argmax(), self.field.shape)) + 0.5) / self.field.shape
        place = f"in a region {across:.0%} across and {down:.0%} down"
        return f"decoder trace: {_strength(self.field.max())} {place}; {self.share:.0%} of the image is marked"


def mark(readings: Readings, fusion: Fusion, size: tuple[int, int]) -> Marks:
    field = fusion.field(readings)
    levels = (127.5 + 127.5 * np.tanh((field - fusion.map_threshold) / 2)).round().astype(np.uint8)  # the sigmoid
    shrink = min(1, _MAP_SIDE / max(size))
    width, height = (max(1, round(side * shrink)) for side in size)
    map_ = Image.fromarray(levels).resize((width, height), Image.Resampling.BILINEAR)
    return Marks(map_, float((levels > 127).mean()), field)


def _weigh(readings: Readings, fusion: Fusion, size: tuple[int, int]) -> Evidence:
    marks, (whole, region) = mark(readings, fusion, size), fusion.scores(readings)
    untouched = np.quantile(marks.field, _UNTOUCHED_SHARE) < _UNTOUCHED_ODDS
    if region > 0 and marks.is_partial and (untouched or region > whole):
        return Evidence(max(whole, region), marks.reason, "edited", map=marks.map)
    grain, structure = map(_strength, fusion.whole_odds(readings))
    found = f"{grain} in the pixel grain, {structure} in edges and textures"
    reason = f"decoder trace: {found}; {marks.share:.0%} of the image is marked"
    return Evidence(max(whole, region), reason, map=marks.map)


def _strength(log_odds: float) -> str:
    word = "none" if log_odds < 0.25 else "faint" if log_odds < 0.75 else "clear" if log_odds < 2.5 else "strong"
    return f"{word} ({log_odds:+.1f})"
