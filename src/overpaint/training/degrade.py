"""What happens to images on their way to a scan. Both halves of a pair get the same, so none of it tells them apart."""

import math
import random
from collections.abc import Callable
from functools import partial

import numpy as np
from PIL import Image, ImageEnhance, ImageFilter
from scipy.ndimage import gaussian_filter

from overpaint.imaging.filters import as_picture
from overpaint.imaging.images import recompress
from overpaint.training.pairs import RESAMPLERS

Step = Callable[[Image.Image], Image.Image]

_WATERMARK_STEP = 20  # levels of chroma
_FILTERS = (
    ImageFilter.SMOOTH,
    ImageFilter.DETAIL,
    ImageFilter.GaussianBlur(0.6),
    ImageFilter.GaussianBlur(1.2),
    ImageFilter.UnsharpMask(1, 70, 0),
)


def draw_scale(draw: random.Random, smallest: float) -> float:
    kind = draw.random()
    if kind < 0.5:
        return 1
    if kind < 0.6:
        return 2.2 ** draw.random()
    return math.exp(draw.uniform(math.log(max(smallest, 0.55)), 0))


def draw_steps(draw: random.Random, side: int, lossless: bool) -> list[Step]:
    """In the order of real life: a watermark, retouching, an earlier save, resizing to `side`, and a last save."""
    steps: list[Step] = []
    if draw.random() < 0.12:
        steps.append(partial(watermark, seed=draw.getrandbits(32)))
    if draw.random() < 0.18:
        gamma, gain = math.exp(draw.uniform(-0.4, 0.4)), draw.choice([0.6, 1, 1, 1.5])
        curve = [min(255, round(gain * 255 * (level / 255) ** gamma)) for level in range(256)] * 3
        saturation = draw.choice([0, 0.7, 1.3, 1.8])
        steps.append(lambda image: ImageEnhance.Color(image.point(curve)).enhance(saturation))
    # Most photos at hand were once JPEGs, which hold little fine colour. Film scans and raw conversions hold much, and
    # without these two steps the network takes that for a decoder's trace.
    if draw.random() < 0.1:
        steps.append(
            partial(_misregister, channel=draw.choice([0, 2]), axis=draw.randrange(2), share=draw.random() / 2)
        )
    if draw.random() < 0.25:
        sigma, colour, size = 0.4 * 8 ** draw.random(), draw.random(), draw.choice([0, 0, 0.6, 0.9])
        steps.append(partial(_add_noise, sigma=sigma, colour=colour, size=size, seed=draw.getrandbits(32)))
    if draw.random() < 0.1:
        kernel = draw.choice(_FILTERS)
        steps.append(lambda image: image.filter(kernel))
    if draw.random() < 0.1 and not lossless:
        steps.append(partial(recompress, quality=draw.randint(40, 90)))
    resample = draw.choice(RESAMPLERS[:3])
    steps.append(lambda image: image.resize((side, side), resample))
    kind = 1 if lossless else draw.random()
    if kind < 0.64:
        steps.append(
            partial(recompress, quality=round(draw.triangular(60, 100, 85)), subsampling=draw.choice([0, 2, 2]))
        )
    elif kind < 0.67:
        steps.append(partial(recompress, format="WEBP", quality=draw.randint(75, 95), method=0))
    return steps


def watermark(image: Image.Image, seed: int) -> Image.Image:
    """What Stable Diffusion's invisible watermark does to one chroma plane, with a random message.

    Every 2 px cell is transposed, and in each 8 px block the highest cell is moved to encode a bit. Pipelines
    disagree on the order of the colours, so the plane is blue in some and red in others.
    """
    draw = np.random.default_rng(seed)
    planes = list(image.convert("YCbCr").split())
    index = int(draw.integers(1, 3))
    plane = np.array(planes[index], np.float32)
    rows, columns = image.height // 8, image.width // 8
    marked = plane[: rows * 8, : columns * 8]
    cells = (
        marked.reshape(rows, 4, 2, columns, 4, 2).transpose(0, 3, 1, 4, 5, 2).reshape(rows, columns, 16, 2, 2).copy()
    )
    levels = cells.mean((3, 4))
    highest = np.arange(16) == levels[..., 1:].argmax(-1, keepdims=True) + 1
    targets = (levels // _WATERMARK_STEP + 0.25 + draw.integers(2, size=(rows, columns, 1)) / 2) * _WATERMARK_STEP
    cells += ((targets - levels) * highest)[..., None, None]
    marked[:] = cells.reshape(rows, columns, 4, 4, 2, 2).transpose(0, 2, 4, 1, 3, 5).reshape(marked.shape)
    planes[index] = as_picture(plane)
    return Image.merge("YCbCr", planes).convert("RGB")


def _misregister(image: Image.Image, channel: int, axis: int, share: float) -> Image.Image:
    """One colour moved by part of a pixel, as lenses and scanners do."""
    levels = np.array(image, np.float32)
    levels[..., channel] += share * (np.roll(levels[..., channel], 1, axis) - levels[..., channel])
    return as_picture(levels)


def _add_noise(image: Image.Image, sigma: float, colour: float, size: float, seed: int) -> Image.Image:
    """`colour` runs from grey noise at 0 to independent channels at 1; `size` is the grain's radius in px."""
    planes = np.random.default_rng(seed).standard_normal((image.height, image.width, 4), np.float32)
    noise = gaussian_filter((1 - colour) * planes[..., :1] + colour * planes[..., 1:], (size, size, 0))
    return as_picture(np.asarray(image) + sigma / noise.std() * noise)
