"""Crops of the photos that scikit-image and scikit-learn ship, as `data/embedded.yaml` lists them."""

import random
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

from PIL import Image, ImageOps
from pydantic import TypeAdapter, ValidationError

from overpaint.imaging.images import upright_rgb
from overpaint.imaging.texture import BLOCK, lack_of_evidence
from overpaint.inputs.labels import parse_role
from overpaint.runtime.errors import SetupError
from overpaint.settings import Section, read_yaml

_FOLDERS = {"skimage": "skimage.data", "sklearn": "sklearn.datasets.images"}
_SCENES = ("astronaut.png", "camera.png", "chelsea.png", "coffee.png", "motorcycle_left.png")
_DRAWS_A_CROP = 50


class Part(Section):
    side: int
    crops: int
    """From each photo."""
    photos: list[str]


def crops(recipe: Path) -> Iterator[tuple[str, str, Image.Image]]:
    """Each with its role and a name. All crops of a photo share one role."""
    try:
        parts = TypeAdapter(dict[str, Part]).validate_python(read_yaml(recipe))
    except ValidationError as error:
        raise SetupError(f"{recipe} must give each role a side, a number of crops and photos.") from error
    names = [name for part in parts.values() for name in part.photos]
    if len(names) != len(set(names)):
        raise SetupError(f"{recipe} lists a photo twice, so its crops would be both learnt and tested. Keep one.")
    for role, part in parts.items():
        for name in part.photos:
            for number, crop in enumerate(_draw(_open(name), name, part)):
                yield parse_role(role) or "check", f"{Path(name).stem}-{number}", crop


def scenes() -> Iterator[tuple[str, Image.Image]]:
    """The whole photos that show objects of COCO's classes, by name.

    Each gets a wide plain border, since its subject would otherwise be too large a part of it to be replaced.
    """
    for name in _SCENES:
        yield Path(name).stem, ImageOps.expand(ImageOps.contain(_open(f"skimage/{name}"), (240, 240)), 80, "tan")


def _open(name: str) -> Image.Image:
    library, _, filename = name.partition("/")
    with (files(_FOLDERS.get(library, "skimage.data")) / filename).open("rb") as file:
        return upright_rgb(Image.open(file)).copy()


def _draw(photo: Image.Image, seed: str, part: Part) -> list[Image.Image]:
    draw, chosen = random.Random(seed), {}
    for _ in range(_DRAWS_A_CROP * part.crops):
        left, top = (draw.randrange(0, side - part.side + 1, BLOCK) for side in photo.size)
        crop = photo.crop((left, top, left + part.side, top + part.side))
        if not lack_of_evidence(crop):
            chosen[left, top] = crop
        if len(chosen) == part.crops:
            break
    return list(chosen.values())
