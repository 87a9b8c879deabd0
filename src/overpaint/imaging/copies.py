"""Finds copies of one photo: saved again, resized, turned or mirrored."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

_SIDE = 16
_SAME_ABOVE = 0.97  # correlation of thumbnails
_BLOCK = 512  # photos compared at a time, to bound memory


def thumbnail(picture: Image.Image) -> bytes:
    return picture.resize((_SIDE, _SIDE), Image.Resampling.BOX).convert("L").tobytes()


def originals(thumbnails: Mapping[Path, Path]) -> list[Path]:
    """Takes photos' files by those of their thumbnails, and gives the thumbnails of the distinct ones.

    Of a photo's copies the largest counts, as the closest to the original.
    """
    ordered = sorted(thumbnails, key=lambda file: (-thumbnails[file].stat().st_size, file))
    return [ordered[index] for index in first_copies([file.read_bytes() for file in ordered])]


def first_copies(thumbnails: Sequence[bytes]) -> list[int]:
    """The indices of the photos that do not repeat an earlier one."""
    grids = np.frombuffer(b"".join(thumbnails), np.uint8).reshape(len(thumbnails), _SIDE, _SIDE).astype(np.float32)
    # Without their row and column means, two landscapes do not match merely for having the sky on top.
    grids -= grids.mean(1, keepdims=True)
    grids -= grids.mean(2, keepdims=True)
    grids /= np.linalg.norm(grids, axis=(1, 2), keepdims=True) + 1e-6
    repeats = np.zeros(len(grids), bool)
    for start in range(0, len(grids), _BLOCK):
        block, earlier = grids[start : start + _BLOCK], grids[: start + _BLOCK]
        for view in (np.rot90(side, turns, (1, 2)) for side in (block, block[:, ::-1]) for turns in range(4)):
            likeness = np.tensordot(view, earlier, ((1, 2), (1, 2)))
            repeats[start : start + _BLOCK] |= np.tril(likeness > _SAME_ABOVE, start - 1).any(1)
    return np.flatnonzero(~repeats).tolist()
