"""What phones, editors and printers do to a picture. None of it makes a real one generated, nor the reverse."""

import random
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageEnhance, ImageFilter
from scipy.ndimage import uniform_filter

from overpaint.imaging.images import rescale

Filter = Callable[[Image.Image, random.Random], Image.Image]


def _denoise(picture: Image.Image, draw: random.Random) -> Image.Image:
    return picture.filter(draw.choice([ImageFilter.MedianFilter(3), ImageFilter.GaussianBlur(draw.uniform(0.7, 1.6))]))


def _beautify(picture: Image.Image, draw: random.Random) -> Image.Image:
    """Smooths skin and keeps edges: the guided filter (He, Sun and Tang, 2010), with the picture as its own guide."""
    levels, side = np.asarray(picture, np.float32), draw.choice([3, 5, 7])

    def mean(values: NDArray[np.float32]) -> NDArray[np.float32]:
        return uniform_filter(values, (side, side, 1))

    means = mean(levels)
    variances = np.maximum(mean(levels**2) - means**2, 0)
    kept = variances / (variances + draw.uniform(8, 30) ** 2)
    return as_picture(mean(kept) * levels + mean(means - kept * means))


def _sharpen(picture: Image.Image, draw: random.Random) -> Image.Image:
    return picture.filter(ImageFilter.UnsharpMask(draw.uniform(1, 3), draw.randint(70, 200), 2))


def _saturate(picture: Image.Image, draw: random.Random) -> Image.Image:
    vivid = ImageEnhance.Color(picture).enhance(draw.uniform(1.3, 2))
    return ImageEnhance.Contrast(vivid).enhance(draw.uniform(1, 1.3))


def _enlarge(picture: Image.Image, draw: random.Random) -> Image.Image:
    """To the size that it had, from a smaller one, so that the size says nothing of the filter."""
    resample = draw.choice([Image.Resampling.BICUBIC, Image.Resampling.LANCZOS])
    return rescale(picture, 1 / draw.uniform(1.5, 3)).resize(picture.size, resample)


def _grey(picture: Image.Image, draw: random.Random) -> Image.Image:
    return picture.convert("L").convert("RGB")


def _dither(picture: Image.Image, draw: random.Random) -> Image.Image:
    if draw.random() < 0.4:
        return picture.convert("P").convert("RGB")  # the palette of the early web
    palette = picture.quantize(draw.choice([32, 64, 256]), Image.Quantize.FASTOCTREE)
    return picture.quantize(palette=palette).convert("RGB")


def _halftone(picture: Image.Image, draw: random.Random) -> Image.Image:
    """A screen of dots for each ink at the printer's usual angles, softened as a scanner sees it."""
    rows, columns = np.indices((picture.height, picture.width, 1), np.float32)[:2] * (2 * np.pi / draw.uniform(3, 6))
    angles = np.radians(np.array([15, 75, 0], np.float32))
    across, down = columns * np.cos(angles) + rows * np.sin(angles), rows * np.cos(angles) - columns * np.sin(angles)
    screen = 127.5 + 63.75 * (np.cos(across) + np.cos(down))
    dots = as_picture(127.5 + 4 * (np.asarray(picture, np.float32) - screen))
    return dots.filter(ImageFilter.GaussianBlur(draw.uniform(0.5, 1.2)))


def _night_mode(picture: Image.Image, draw: random.Random) -> Image.Image:
    """A noisy exposure with its shadows lifted, its noise smeared away and its edges drawn again."""
    lifted = 255 * (np.asarray(picture, np.float32) / 255) ** draw.uniform(0.7, 1)
    noise = np.random.default_rng(draw.getrandbits(32)).standard_normal(lifted.shape, np.float32)
    return _sharpen(_beautify(as_picture(lifted + draw.uniform(4, 10) * noise), draw), draw)


def as_picture(levels: NDArray[np.floating]) -> Image.Image:
    return Image.fromarray(levels.round().clip(0, 255).astype(np.uint8))


FILTERS: dict[str, Filter] = {
    "denoised": _denoise,
    "beautified": _beautify,
    "sharpened": _sharpen,
    "saturated": _saturate,
    "enlarged": _enlarge,
    "greyscale": _grey,
    "dithered": _dither,
    "halftoned": _halftone,
    "night mode": _night_mode,
}
