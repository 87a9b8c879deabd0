"""e(x): how far a picture lies from its own reconstruction."""

from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from overpaint.engine.autoencoder import load_autoencoder
from overpaint.engine.hardware import Hardware
from overpaint.engine.lpips import load_lpips
from overpaint.images import Pixels
from overpaint.settings import Settings


def error_maps(pictures: list[Pixels], autoencoder: str, settings: Settings) -> list[NDArray[np.float32]]:
    """One map for each picture, whose mean is e(x). Pictures of one size share a batch."""
    hardware = Hardware.of(settings)
    by_size = defaultdict(list)
    for index, picture in enumerate(pictures):
        by_size[picture.shape].append(index)
    maps = {}
    for indices in by_size.values():
        reconstructions = load_autoencoder(autoencoder, hardware).reconstruct([pictures[i] for i in indices])
        for index, reconstruction in zip(indices, reconstructions, strict=True):
            maps[index] = load_lpips(hardware).error_map(pictures[index], reconstruction).numpy()
    return [maps[index] for index in range(len(pictures))]
