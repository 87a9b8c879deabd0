"""Pixel metrics of one map. Nothing is kept from one map to the next."""

import numpy as np
from numpy.typing import NDArray

from overpaint.imaging.masks import Mask

CONVENTION = (
    "Per image, then averaged; marked above 0.5; the map is never inverted, and borders count. "
    "Authentic images are reported apart, as the area marked on them."
)
METRICS = ("accuracy", "f1", "auroc", "ap")

Map = NDArray[np.float32]
"""The probability that each pixel was repainted."""


def pixel_metrics(values: Map, truth: Mask) -> dict[str, float | None]:
    """`truth` marks at least one pixel. AUROC is None if it marks them all.

    Exact, from the two classes sorted apart: sorting values is several times faster than sorting their indices.
    """
    inside, outside = np.sort(values[truth]), np.sort(values[~truth])
    hits, false_alarms = (len(part) - int(part.searchsorted(np.float32(0.5), "right")) for part in (inside, outside))
    starts = np.flatnonzero(np.r_[True, inside[1:] != inside[:-1]])
    weights = np.diff(starts, append=len(inside)) / len(inside)
    below, up_to = outside.searchsorted(inside[starts], "left"), outside.searchsorted(inside[starts], "right")
    found = len(inside) - starts
    return {
        "accuracy": (hits + len(outside) - false_alarms) / truth.size,
        "f1": 2 * hits / (hits + false_alarms + len(inside)),
        "auroc": float((weights * (below + up_to)).sum()) / (2 * len(outside)) if len(outside) else None,
        "ap": float((weights * found / (found + len(outside) - below)).sum()),
    }
