"""An object's pixels: by its annotated outline, or where it has only a box, by a segmenter."""

import numpy as np
from PIL import Image, ImageFilter
from pycocotools import mask as coco_masks
from scipy import ndimage
from skimage.segmentation import random_walker

from overpaint.dataset.annotations import Instance
from overpaint.imaging.boxes import grown, sides
from overpaint.imaging.images import Box
from overpaint.runtime.errors import BadImage

_SEGMENTER_SIDE = 96  # px
_CORE = 0.3  # of the box's sides, around its middle, is taken to be the object


def instance_mask(instance: Instance, photo: Image.Image) -> Image.Image:
    """Of the photo's size, and white on the object."""
    if instance.outline is None:
        return _segmented(photo, instance.box)
    outline = instance.outline
    try:
        if isinstance(outline, list):
            outline = coco_masks.merge(coco_masks.frPyObjects([list(part) for part in outline], *photo.size[::-1]))
        elif isinstance(outline["counts"], list):
            if sum(outline["counts"]) != photo.width * photo.height:
                raise ValueError("its runs do not add up to the photo")
            outline = coco_masks.frPyObjects(outline, *photo.size[::-1])
        levels = coco_masks.decode(outline)
        # Runs that end early raise nothing, and leave the rest of the mask as the memory happened to be.
        if levels.sum() != coco_masks.area(outline):
            raise ValueError("its runs do not cover the photo")
        mask = Image.fromarray(np.ascontiguousarray(levels) * 255)
    except Exception as error:  # pycocotools raises plain Exception among others
        raise BadImage(f"the mask of the {instance.name} is broken: {error}") from error
    if not mask.getbbox():
        raise BadImage(f"the mask of the {instance.name} is empty")
    return mask


def cut_out(instance: Instance, photo: Image.Image) -> Image.Image:
    """With its edge drawn in a little, since annotators' polygons take in some of the background."""
    mask = instance_mask(instance, photo)
    box = mask.getbbox()
    cutout = photo.crop(box)
    cutout.putalpha(mask.crop(box).filter(ImageFilter.MinFilter(3)).filter(ImageFilter.GaussianBlur(0.7)))
    return cutout


def _segmented(photo: Image.Image, box: Box) -> Image.Image:
    """Random walks between the box's middle and everything outside it."""
    width, height = sides(box)
    around = grown(box, 0.15 * width + 2, 0.15 * height + 2, photo.size)
    small = photo.resize((_SEGMENTER_SIDE,) * 2, Image.Resampling.BILINEAR, around)
    across, down = (
        abs(np.linspace(around[axis], around[axis + 2], _SEGMENTER_SIDE) - (box[axis] + box[axis + 2]) / 2) / (side / 2)
        for axis, side in enumerate((width, height))
    )
    inside = np.maximum(across, down[:, None]) <= 1
    seeds = np.where(inside, np.hypot(across, down[:, None]) < _CORE, 2)
    found = inside
    if not inside.all():
        odds = random_walker(np.asarray(small) / 255, seeds, beta=400, mode="bf", channel_axis=2, return_full_prob=True)
        found = ndimage.binary_fill_holes(odds[0] > 0.15)
    piece = Image.fromarray(found * np.uint8(255)).resize(sides(around), Image.Resampling.BICUBIC)
    mask = Image.new("L", photo.size)
    mask.paste(piece.point([0] * 128 + [255] * 128), around[:2])
    return mask
