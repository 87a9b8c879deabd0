"""From the readings of `trace` to a score and a map, by a few numbers that are fitted on held-out training photos."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydantic import BaseModel
from scipy.ndimage import gaussian_filter

Grid = NDArray[np.float32]
"""Values over the whole picture, on a coarse regular grid."""

GRAIN_LIMIT = 4  # log-odds; one sure spot must not outvote its neighbourhood
# A lack of the known grain hardly speaks for a photo: an unknown generator or any resizing leaves none either.
_GRAIN_FLOOR = -0.3
# Blurred photos read as a little rebuilt: 0.8 log-odds for each unit of lost sharpness. Part of that is taken back.
_BLUR_DISCOUNT, _USUAL_SHARPNESS = 0.5, 3.5
# Regions are measured relative to the picture, so that a large photo gets no more chances of a false one.
_FIELD_SIDE = 64  # cells
_MAP_BLUR, _REGION_BLUR = 2.5, 4  # cells
_SMALLEST_CELL = 6  # px; in a small picture the blur still has to span several readings
# The best of many places has a far longer tail among photos than their mean has, above all among lossless ones.
# At full weight it would use up the whole false-alarm rate.
_REGION_HANDICAP, _REGION_WEIGHT = 1, 0.5


class Readings(NamedTuple):
    grain: Grid
    """Log-odds of `rebuilt`, at one value for 8 px."""
    whole: Grid
    """The structure readout for faithful reconstructions: about -0.5 is a photo, and 0.5 rebuilt."""
    local: Grid
    """The structure readout that also knows rough ones."""
    sharpness: float


class Scale(BaseModel):
    """Puts the median of real photos at 0 and their 95th percentile at 1."""

    median: float = 0
    high: float = 1

    @classmethod
    def of(cls, real: list[float]) -> "Scale":
        median, high = np.quantile(real, [0.5, 0.95])
        return cls(median=median, high=max(high, median + 1e-6))

    def __call__(self, value: float) -> float:
        return (value - self.median) / (self.high - self.median)


class Fusion(BaseModel):
    whole_weights: tuple[float, float]
    """Of grain and of structure, giving log-odds."""
    local_weights: tuple[float, float]
    whole_scale: Scale = Scale()
    region_scale: Scale = Scale()
    map_threshold: float = 0
    turn_gate: float = 0
    """The score of `trace` from which `auto` consults `turn`."""
    turn_scale: Scale = Scale()

    def whole_odds(self, readings: Readings) -> tuple[float, float]:
        """The log-odds that all of the picture came out of a decoder: from grain, and from structure."""
        grain, structure = max(readings.grain.mean(), _GRAIN_FLOOR), readings.whole.mean() + readings.local.mean()
        blur = _BLUR_DISCOUNT * (_USUAL_SHARPNESS - readings.sharpness)
        return float(self.whole_weights[0] * grain), float(self.whole_weights[1] * structure - blur)

    def field(self, readings: Readings, blur: float = _MAP_BLUR) -> Grid:
        """The log-odds that each place came out of a decoder."""
        rows, columns = readings.grain.shape
        zoom = min(_FIELD_SIDE / math.sqrt(rows * columns), 8 / _SMALLEST_CELL)
        size = max(1, round(columns * zoom)), max(1, round(rows * zoom))
        grain, local = resample(readings.grain.clip(-GRAIN_LIMIT, GRAIN_LIMIT), size), resample(readings.local, size)
        return gaussian_filter(self.local_weights[0] * grain + self.local_weights[1] * local, blur)

    def region_odds(self, readings: Readings) -> float:
        """The most suspicious region, with half of what the whole picture shares taken off."""
        field = self.field(readings, _REGION_BLUR)
        return float(field.max() - np.clip(np.median(field), -0.7, 3) / 2)

    def scores(self, readings: Readings) -> tuple[float, float]:
        """For the whole picture and for its most suspicious region. The larger is the picture's score."""
        region = self.region_scale(self.region_odds(readings)) - _REGION_HANDICAP
        return self.whole_scale(sum(self.whole_odds(readings))), min(region, _REGION_WEIGHT * region)


def resample(grid: Grid, size: tuple[int, int]) -> Grid:
    return np.asarray(Image.fromarray(grid).resize(size, Image.Resampling.BILINEAR))
