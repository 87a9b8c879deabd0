"""Where a picture has the fine detail that forensic evidence lives in."""

import math
from itertools import product

import numpy as np
from numpy.typing import NDArray
from PIL import Image

BLOCK = 8  # px; the autoencoders' stride, so tiles made of whole blocks keep the image's grid
MIN_SIDE = 128  # px
_MIN_DETAIL = 0.5  # grey levels; below this, rounding to 8 bits is all there is
_MAX_DETAIL = 48  # grey levels; capped so that a few hard edges do not outweigh real texture
_MIN_DETAILED_BLOCKS = 64
_MIN_DETAILED_SHARE = 0.03
_MAX_CLIPPED_SHARE = 0.9
_DETAILED_RANK = 0.8
_STRIP = 64 * BLOCK  # rows at a time, to bound memory


def _survey(picture: Image.Image) -> tuple[NDArray[np.float32], float]:
    """Each block's mean curvature in grey levels (0 if it is mostly black or white), and the share of such blocks."""
    width, height = (side // BLOCK * BLOCK for side in picture.size)
    details, clippeds = [], []
    for top in range(0, height, _STRIP):
        strip = picture.crop((0, top, width, min(top + _STRIP, height))).convert("L")
        grey = np.asarray(strip, np.int16)
        curvature = np.zeros(grey.shape, np.uint8)
        laplacian = 4 * grey[1:-1, 1:-1] - grey[:-2, 1:-1] - grey[2:, 1:-1] - grey[1:-1, :-2] - grey[1:-1, 2:]
        curvature[1:-1, 1:-1] = np.minimum(np.abs(laplacian), _MAX_DETAIL) * 5  # scaled to keep fractions in the mean
        details.append(np.asarray(Image.fromarray(curvature).reduce(BLOCK), np.float32) / 5)
        clippeds.append(np.asarray(strip.point([255] * 3 + [0] * 250 + [255] * 3).reduce(BLOCK)) > 127)
    clipped = np.concatenate(clippeds)
    return np.where(clipped, np.float32(0), np.concatenate(details)), float(clipped.mean())


def lack_of_evidence(picture: Image.Image) -> str | None:
    """Why no detector should judge this picture, if there is a reason."""
    if min(picture.size) < MIN_SIDE:
        return f"too small: {picture.width}x{picture.height} px, and the shorter side must be {MIN_SIDE} or more"
    detail, clipped = _survey(picture)
    if clipped > _MAX_CLIPPED_SHARE:
        return f"too saturated: {clipped:.0%} of it is pure black or white"
    if (detail >= _MIN_DETAIL).sum() < max(_MIN_DETAILED_BLOCKS, _MIN_DETAILED_SHARE * detail.size):
        return "too flat: it has almost no fine detail"
    return None


def sharpness(picture: Image.Image) -> float:
    """The logarithm of the detail in the picture's sharpest parts: about 3.5 for a photo, and under 3 if blurred."""
    return math.log1p(np.quantile(_survey(picture)[0], 0.95))


def vividness(picture: Image.Image) -> NDArray[np.float32]:
    """For each block, how far its colour is from grey, from 0 to 1."""
    return np.ptp(np.asarray(picture.reduce(BLOCK), np.float32), 2) / 255


def most_textured_tile(picture: Image.Image, side: int) -> Image.Image:
    """A square at native resolution on the 8 px grid; smaller than `side` only if the picture is."""
    details, side = _tile_details(picture, side)
    return _tile(picture, side, *np.unravel_index(details.argmax(), details.shape))


def spread_tiles(picture: Image.Image, side: int) -> list[Image.Image]:
    """Such a square from each quarter of the picture: detailed, but not the most so, which is often print."""
    details, side = _tile_details(picture, side)
    tiles = []
    for rows, columns in product(*((slice(0, (count + 1) // 2), slice(count // 2, count)) for count in details.shape)):
        quarter = details[rows, columns]
        chosen = quarter.argsort(None, kind="stable")[int(_DETAILED_RANK * (quarter.size - 1))]
        row, column = np.unravel_index(chosen, quarter.shape)
        tiles.append(_tile(picture, side, rows.start + row, columns.start + column))
    return tiles


def _tile_details(picture: Image.Image, side: int) -> tuple[NDArray[np.float64], int]:
    """The detail in the tile that starts at each block, and the side that fits."""
    detail, _ = _survey(picture)
    blocks = min(side // BLOCK, *detail.shape)
    sums = np.pad(detail.cumsum(0, np.float64).cumsum(1), ((1, 0), (1, 0)))
    windows = sums[blocks:, blocks:] - sums[:-blocks, blocks:] - sums[blocks:, :-blocks] + sums[:-blocks, :-blocks]
    return windows, blocks * BLOCK


def _tile(picture: Image.Image, side: int, row: np.intp, column: np.intp) -> Image.Image:
    left, top = int(column) * BLOCK, int(row) * BLOCK
    return picture.crop((left, top, left + side, top + side))
