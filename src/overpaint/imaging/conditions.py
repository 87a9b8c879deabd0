"""The ways in which an image reaches a scan: those that a calibration holds for, and those that a benchmark tries."""

import random
from collections.abc import Iterator

from PIL import Image

from overpaint.imaging.images import crop_to, pillow_limits, recompress, rescale
from overpaint.imaging.texture import MIN_SIDE

VERSION = 1
CONDITIONS = ("lossless", "jpeg", "shrunk", "shrunk+jpeg")
_LONGEST_JPEG = 65500  # px
_SHARED_LONG_SIDE = 2048  # px; about the most that messengers and social sites keep


def saved_versions(photo: Image.Image, seed: str) -> Iterator[tuple[str, Image.Image]]:
    """The photo under each condition. Shrinking also wipes its JPEG history, as if it had never been compressed."""
    draw = random.Random(seed)
    photo = crop_to(photo, _LONGEST_JPEG)
    scale = draw.uniform(0.5, 0.9) * min(1, _SHARED_LONG_SIDE / max(photo.size))
    resample = draw.choice([Image.Resampling.BICUBIC, Image.Resampling.LANCZOS, Image.Resampling.BILINEAR])
    shrunk = rescale(photo, min(1, max(scale, MIN_SIDE / min(photo.size))), resample)
    versions = photo, recompress(photo, quality=draw.randint(70, 95)), shrunk
    yield from zip(CONDITIONS, (*versions, recompress(shrunk, quality=draw.randint(70, 95))), strict=True)


@pillow_limits
def degrade(picture: Image.Image, condition: str) -> Image.Image:
    """`condition` joins steps with `+`: `jpeg70` is one save, and `crop80` enlarges the middle 80% of each side.

    `original` and `png` leave the pixels alone, as detectors see nothing else of a file.
    """
    for step in condition.split("+"):
        if step.startswith("jpeg"):
            picture = recompress(crop_to(picture, _LONGEST_JPEG), quality=int(step[4:]))
        elif step.startswith("crop"):
            across, down = (side * (100 - int(step[4:])) // 200 for side in picture.size)
            kept = picture.crop((across, down, picture.width - across, picture.height - down))
            picture = kept.resize(picture.size, Image.Resampling.BICUBIC)
    return picture
