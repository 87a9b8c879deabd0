"""Training pairs: a crop of a real photo beside its own reconstruction."""

import io
import math
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter, JpegImagePlugin
from skimage.segmentation import felzenszwalb

from overpaint.imaging.images import Pixels, upright_rgb

VERSION = 1
SIDE = 192  # px; leaves a whole training crop after shrinking by half
JPEG_BLOCK = 16  # px, with subsampled chroma
RESAMPLERS = (Image.Resampling.BICUBIC, Image.Resampling.LANCZOS, Image.Resampling.BILINEAR, Image.Resampling.BOX)
_DENOISERS: tuple[ImageFilter.Filter, ...] = (ImageFilter.MedianFilter(3), ImageFilter.SMOOTH())


@dataclass(frozen=True)
class Pair:
    real: Pixels
    fake: Pixels
    segments: NDArray[np.uint8]
    """A region number for each pixel. Regions follow the picture's edges, and give masks the shape of objects."""
    jpeg: NDArray[np.int16]
    """Subsampling, then the quantisation tables, where `real` still lies on its file's JPEG grid; else empty."""


def make_pairs(
    photo: Image.Image, seed: str, reconstructors: Sequence[Callable[[list[Pixels]], list[Pixels]]]
) -> Iterator[Pair]:
    """One pair from a web-sized photo, and up to four from a large one. None from a photo smaller than a crop."""
    draw = random.Random(seed)
    picture = upright_rgb(photo)
    if min(picture.size) < SIDE:
        return
    for _ in range(min(4, max(1, round(math.sqrt(picture.width * picture.height) / 500)))):
        scale = _draw_scale(draw, min(picture.size))
        # The better of two draws favours texture without leaving out skies and walls.
        crop = max((_draw_crop(draw, picture, scale) for _ in range(2)), key=_detail)
        on_grid = scale == 1 and picture is photo
        if draw.random() < 0.08:  # as phones and editors denoise
            crop, on_grid = crop.filter(draw.choice(_DENOISERS)), False
        real = np.asarray(crop)
        segments = felzenszwalb(real[::2, ::2], scale=300, sigma=0.8, min_size=250).repeat(2, 0).repeat(2, 1)
        jpeg = _jpeg_settings(photo) if on_grid else []
        yield Pair(real, draw.choice(reconstructors)([real])[0], segments.astype(np.uint8), np.array(jpeg, np.int16))


def _draw_scale(draw: random.Random, short_side: int) -> float:
    """Shrinking wipes a photo's JPEG history, which would otherwise be the easiest way to tell the halves apart."""
    kind = draw.random()
    if kind < 0.35:
        return 1
    if kind < 0.42:
        return draw.uniform(1.05, 1.6)
    smallest = min(1, max(SIDE, short_side / 5) / short_side)
    return math.exp(draw.uniform(math.log(smallest), math.log(max(smallest, 0.8))))


def _draw_crop(draw: random.Random, picture: Image.Image, scale: float) -> Image.Image:
    span = min(round(SIDE / scale), *picture.size)
    left, top = (draw.randrange(0, side - span + 1, JPEG_BLOCK) for side in picture.size)
    return picture.crop((left, top, left + span, top + span)).resize((SIDE, SIDE), draw.choice(RESAMPLERS))


def _detail(crop: Image.Image) -> float:
    return float(np.abs(np.diff(np.asarray(crop.convert("L"), np.int16))).mean())


def _jpeg_settings(photo: Image.Image) -> list[int]:
    if not isinstance(photo, JpegImagePlugin.JpegImageFile):
        return []
    return [JpegImagePlugin.get_sampling(photo), *(step for table in photo.quantization.values() for step in table)]


def pack(pairs: Sequence[Pair]) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, **{f"{name}{n}": array for n, pair in enumerate(pairs) for name, array in vars(pair).items()})
    return buffer.getvalue()


def unpack(path: Path) -> list[Pair]:
    names = list(Pair.__dataclass_fields__)
    with np.load(io.BytesIO(path.read_bytes())) as arrays:
        return [Pair(*(arrays[f"{name}{n}"] for name in names)) for n in range(len(arrays) // len(names))]
