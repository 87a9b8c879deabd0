"""Masks as people save them: 0/1 or 0/255, blurred by JPEG, or at another size than their image."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from overpaint.imaging.images import open_image, upright_rgb
from overpaint.runtime.errors import BadImage

Mask = NDArray[np.bool_]

_SHAPE_TOLERANCE = 0.05


def read_mask(path: Path, size: tuple[int, int]) -> Mask:
    """True where the file is bright, at this width and height."""
    try:
        image = open_image(path.read_bytes())
    except OSError as error:
        raise BadImage(f"the mask cannot be read: {error.strerror}") from error
    if abs(image.width / image.height * size[1] / size[0] - 1) > _SHAPE_TOLERANCE:
        raise BadImage(f"the mask is {image.width}x{image.height} px, which is not the shape of {size[0]}x{size[1]}")
    levels = np.asarray(upright_rgb(image)).max(2)
    bright = levels > (0 if levels.max() == 1 else 127)
    return np.asarray(Image.fromarray(bright).resize(size, Image.Resampling.NEAREST))
