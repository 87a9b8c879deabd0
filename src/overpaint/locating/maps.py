"""Maps as tools save them: TruFor's `.npz`, CAT-Net's small array, PSCC-Net's and ManTra-Net's grey images."""

import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from overpaint.imaging.images import open_file
from overpaint.locating.metrics import Map
from overpaint.runtime.errors import BadImage

_SUFFIXES = (".npz", ".npy", ".png", ".jpg", ".tif")  # arrays first, as CAT-Net saves a colour plot beside its array
_ROUNDING = 1e-3
_GREY_WITHIN = 8  # levels


def find_map(folder: Path, names: Sequence[str]) -> Path:
    candidates = (folder / f"{name}{suffix}" for suffix in _SUFFIXES for name in names)
    if (found := next(filter(Path.is_file, candidates), None)) is None:
        raise BadImage(f"{folder} has no map named {names[-1] if names else 'for this image alone'}")
    return found


def read_map(path: Path, size: tuple[int, int]) -> Map:
    """At this width and height. Some tools work on a square, so any shape passes but a sideways one."""
    try:
        values = _read_array(path) if path.suffix in (".npz", ".npy") else _read_picture(path)
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise BadImage(f"{path.name} is not a map ({error})") from error
    if values.ndim != 2 or not values.size:
        raise BadImage(f"{path.name} has the shape {values.shape}, and a map has two axes")
    if (values.shape[1] - values.shape[0]) * (size[0] - size[1]) < 0 and abs(size[0] / size[1] - 1) > 0.05:
        raise BadImage(f"{path.name} lies on its side; the tool may have ignored the photo's orientation tag")
    if not -_ROUNDING <= values.min() <= values.max() <= 1 + _ROUNDING:
        raise BadImage(f"{path.name} runs from {values.min():.3g} to {values.max():.3g}, so it holds no probabilities")
    return np.asarray(Image.fromarray(values.clip(0, 1)).resize(size, Image.Resampling.BILINEAR))


def _scaled(values: NDArray[Any]) -> Map:
    return (values / (255 if values.dtype == np.uint8 and values.max() > 1 else 1)).astype(np.float32)


def _read_array(path: Path) -> Map:
    with path.open("rb") as file:
        loaded = np.load(file)
        values = (loaded["map"] if path.suffix == ".npz" else loaded).squeeze()
    return _scaled(values)


def _read_picture(path: Path) -> Map:
    levels = np.asarray(open_file(path))
    if np.ptp(levels, 2).max() > _GREY_WITHIN:
        raise ValueError("it is a colour plot; save the tool's array")
    return _scaled(levels[..., 1])
