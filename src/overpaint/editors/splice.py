"""`splice`: an object from another photo, fitted into the mask and passed through an autoencoder. Not diffusion."""

from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageOps

from overpaint.classes import with_article
from overpaint.editors import Repainted, Request, roundtrip
from overpaint.settings import Settings

# For when no donor is given: objects in photos that scikit-image ships, all in the public domain or under CC0.
_OBJECTS = {
    "cat": ("chelsea", (70, 0, 400, 300)),
    "cup": ("coffee", (70, 10, 490, 395)),
    "person": ("astronaut", (120, 10, 330, 250)),
}


def describe(name: str, settings: Settings) -> dict[str, object]:
    return roundtrip.describe(name, settings) | {"fitting": 1}


def edit(name: str, request: Request, settings: Settings) -> Repainted:
    donor, prompt = request.donor, request.prompt
    if donor is None:
        thing = list(_OBJECTS)[request.seed % len(_OBJECTS)]
        donor, prompt = _embedded(thing), with_article(thing)
    left, top, right, bottom = request.box
    donor = ImageOps.contain(donor, (right - left, bottom - top), Image.Resampling.LANCZOS)
    picture = Image.fromarray(request.picture)
    picture.paste(donor, ((left + right - donor.width) // 2, bottom - donor.height), donor)
    return roundtrip.rebuild(np.asarray(picture), request, settings, prompt=prompt)


@cache
def _embedded(thing: str) -> Image.Image:
    from skimage import data

    photo, box = _OBJECTS[thing]
    donor = Image.fromarray(getattr(data, photo)()).crop(box)
    outline = Image.new("L", donor.size)
    ImageDraw.Draw(outline).ellipse((8, 8, donor.width - 8, donor.height - 8), fill=255)
    donor.putalpha(outline.filter(ImageFilter.GaussianBlur(4)))
    return donor
