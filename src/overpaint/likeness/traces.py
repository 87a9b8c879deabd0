"""What `auto` adds to `likeness`, which sees a picture's style and so is blind to a decoder's trace in a real photo.

Both additions come from the grain network's pass over the whole picture, and are silent once it has been compressed.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.ndimage import gaussian_filter

from overpaint.imaging.texture import vividness
from overpaint.likeness.layout import SHARPNESS, STRUCTURE_READOUTS
from overpaint.tracer.fusion import CellMap, field_size, resample

VERSION = 1

_GRAIN_WEIGHT = 0.3
# Dither reads as a decoder's grain, but the structure readouts then speak against it. So does a smoothed photo, which
# has no sharp part. Trust in the grain grows from none to full over each of these ranges.
_TRUSTED_STRUCTURE, _TRUSTED_SHARPNESS = (-0.5, -0.1), (2.6, 3.1)
_SEAM_WEIGHT, _SUREST_SEAM = 0.77, 4
_GRAIN_IN_REGION, _SUREST_GRAIN = 0.25, 6
_VIVID_DISCOUNT = 3  # a vivid object in a photo that kept its fine colour reads as repainted
_BACKGROUND_WEIGHT = 0.6  # a repainted region lies in a photo that shows no trace, and a filter covers it all
_BLUR = 3  # cells of the field
# So steep that regions leave the ranking alone, and take about a quarter of the false alarms at the default rate.
_REGION_SLOPE, _REGION_ZERO = 1.2, 4.0


class Traces(NamedTuple):
    grain: float
    """About the log-odds that all of the picture came out of a decoder, or 0 if they are less."""
    region: float
    """How far its most suspicious region stands out."""

    def scores(self, likeness: float) -> tuple[float, float]:
        """For the whole picture and for that region, on the scale of `likeness`. The larger is the picture's."""
        return likeness + _GRAIN_WEIGHT * self.grain, _REGION_SLOPE * (self.region - _REGION_ZERO)


def find_traces(picture: Image.Image, grain: CellMap, seams: CellMap, features: NDArray[np.float32]) -> Traces:
    trust = np.interp(features[STRUCTURE_READOUTS].sum(), _TRUSTED_STRUCTURE, (0, 1))
    trust *= np.interp(features[SHARPNESS], _TRUSTED_SHARPNESS, (0, 1))
    seam_odds, grain_odds, vivid = (
        gaussian_filter(resample(cells, field_size(grain)), _BLUR)
        for cells in (
            _SEAM_WEIGHT * seams.clip(-_SUREST_SEAM, _SUREST_SEAM),
            _GRAIN_IN_REGION * grain.clip(-_SUREST_GRAIN, _SUREST_GRAIN),
            _VIVID_DISCOUNT * vividness(picture),
        )
    )
    region = (seam_odds + grain_odds - vivid).max() - _BACKGROUND_WEIGHT * np.quantile(seam_odds, 0.2)
    return Traces(float(trust * max(grain.mean(), 0)), float(region))
