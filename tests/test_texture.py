import numpy as np
import pytest
from PIL import Image, ImageOps

from overpaint.imaging.images import recompress
from overpaint.imaging.texture import lack_of_evidence, most_textured_tile


def test_photos_are_judged(astronaut):
    assert lack_of_evidence(astronaut) is None
    assert lack_of_evidence(recompress(astronaut.resize((2048, 2048)), quality=60)) is None


@pytest.mark.parametrize(
    ("make", "why"),
    [
        (lambda photo: photo.resize((600, 127)), "too small"),
        (lambda photo: Image.new("RGB", (512, 512), "teal"), "too flat"),
        (lambda photo: Image.linear_gradient("L").convert("RGB"), "too flat"),
        (lambda photo: Image.new("RGB", (512, 512), "black"), "too saturated"),
        (lambda photo: ImageOps.expand(photo.reduce(4), 160, "white"), "too saturated"),
    ],
)
def test_images_without_evidence_are_not(astronaut, make, why):
    assert lack_of_evidence(make(astronaut)).startswith(why)


def test_the_tile_is_the_textured_one_and_lies_on_the_grid():
    canvas = np.full((701, 403, 3), 128, np.uint8)
    patch = np.random.default_rng(0).integers(20, 235, (64, 64, 3), np.uint8)
    canvas[592:656, 40:104] = patch
    assert (np.asarray(most_textured_tile(Image.fromarray(canvas), 64)) == patch).all()
    assert most_textured_tile(Image.fromarray(canvas), 512).size == (400, 400)
