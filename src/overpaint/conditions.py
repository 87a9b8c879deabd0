"""The ways in which a real photo reaches a scan. A calibration holds for each."""

import random
from collections.abc import Iterator

from PIL import Image

from overpaint.images import recompress, rescale
from overpaint.texture import MIN_SIDE

VERSION = 1
CONDITIONS = ("lossless", "jpeg", "shrunk", "shrunk+jpeg")
_LONGEST_JPEG = 65500  # px
_SHARED_LONG_SIDE = 2048  # px; about the most that messengers and social sites keep


def saved_versions(photo: Image.Image, seed: str) -> Iterator[tuple[str, Image.Image]]:
    """The photo under each condition. Shrinking also wipes its JPEG history, as if it had never been compressed."""
    draw = random.Random(seed)
    if max(photo.size) > _LONGEST_JPEG:
        photo = photo.crop((0, 0, min(photo.width, _LONGEST_JPEG), min(photo.height, _LONGEST_JPEG)))
    scale = draw.uniform(0.5, 0.9) * min(1, _SHARED_LONG_SIDE / max(photo.size))
    resample = draw.choice([Image.Resampling.BICUBIC, Image.Resampling.LANCZOS, Image.Resampling.BILINEAR])
    shrunk = rescale(photo, min(1, max(scale, MIN_SIDE / min(photo.size))), resample)
    versions = photo, recompress(photo, quality=draw.randint(70, 95)), shrunk
    yield from zip(CONDITIONS, (*versions, recompress(shrunk, quality=draw.randint(70, 95))), strict=True)
