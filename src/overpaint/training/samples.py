"""From a stored pair to what the network sees: a real crop, the same wholly or partly rebuilt, and the mask."""

import random
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter
from torch import Tensor

from overpaint.engine.hardware import to_tensor
from overpaint.imaging.images import Pixels, recompress
from overpaint.training.degrade import draw_scale, draw_steps
from overpaint.training.pairs import SIDE, Pair

Example = tuple[Pixels, Pixels, NDArray[np.uint8]]

_MARGIN = 8  # px cut off after the last save, so that its block grid can lie anywhere


def draw_batch(pairs: Sequence[Pair], count: int, side: int, seed: str, spared: float = 0) -> tuple[Tensor, Tensor]:
    """`count` real crops followed by their rebuilt versions, and for each the share of every pixel that was rebuilt.

    A share `spared` of the pairs is neither resized nor compressed.
    """
    draw = random.Random(seed)
    return as_batch([draw_example(draw.choice(pairs), side, draw, draw.random() < spared) for _ in range(count)])


def as_batch(samples: Sequence[Example]) -> tuple[Tensor, Tensor]:
    real, fake, masks = zip(*samples, strict=True)
    rebuilt = torch.from_numpy(np.stack(masks))[:, None] / 255
    return to_tensor([*real, *fake]), torch.cat([torch.zeros_like(rebuilt), rebuilt])


def draw_example(pair: Pair, side: int, draw: random.Random, spared: bool, spliced: float = 0.25) -> Example:
    real, fake = Image.fromarray(pair.real), Image.fromarray(pair.fake)
    if len(pair.jpeg) and draw.random() < 0.5:
        # The photo's own compression again, or the mere lack of it would give the reconstruction away.
        fake = recompress(fake, subsampling=int(pair.jpeg[0]), qtables=pair.jpeg[1:].reshape(-1, 64).tolist())

    # Most images are never cropped, so half of the samples keep every 8 px grid where a whole image has it.
    grid = draw.choice([1, 8])
    saved_side = side + (_MARGIN if grid == 1 else 0)
    span = saved_side if spared else min(SIDE, round(saved_side / draw_scale(draw, saved_side / SIDE)))
    left, top = (draw.randrange(0, SIDE - span + 1, grid) for _ in range(2))
    box = left, top, left + span, top + span
    real, fake = real.crop(box), fake.crop(box)

    if draw.random() < 0.2:  # a fainter trace, as autoencoders with more latent channels leave
        fake = Image.blend(real, fake, draw.uniform(0.5, 0.9))
    mask = Image.new("L", real.size, 255)
    if draw.random() < spliced:
        mask = draw_mask(pair.segments[top : top + span, left : left + span], draw)
        fake = Image.composite(fake, real, mask)
    if draw.random() < 0.5:  # other decoders' patterns point other ways
        turn = draw.choice(list(Image.Transpose))
        real, fake, mask = real.transpose(turn), fake.transpose(turn), mask.transpose(turn)

    for step in draw_steps(draw, saved_side, lossless=spared):
        real, fake = step(real), step(fake)
    mask = mask.resize((saved_side, saved_side), Image.Resampling.BILINEAR)
    left, top = (draw.randint(0, saved_side - side) for _ in range(2))
    window = np.s_[top : top + side, left : left + side]
    return np.asarray(real)[window], np.asarray(fake)[window], np.asarray(mask)[window]


def draw_mask(segments: NDArray[np.uint8], draw: random.Random) -> Image.Image:
    """A box, an object-shaped region or brush strokes, with a hard or a feathered edge. White is repainted."""
    side = len(segments)
    mask = Image.new("L", (side, side))
    kind = draw.choice(["box", "object", "strokes"])
    if kind == "box":
        left, top = (draw.uniform(-0.3, 0.5) * side for _ in range(2))
        right, bottom = (start + draw.uniform(0.5, 1) * side for start in (left, top))
        ImageDraw.Draw(mask).rectangle((left, top, right, bottom), fill=255)
    elif kind == "object":
        chosen = [segments[draw.randrange(side), draw.randrange(side)] for _ in range(draw.randint(1, 3))]
        outline = Image.fromarray(np.isin(segments, chosen) * np.uint8(255)).filter(ImageFilter.BoxBlur(4))
        mask = outline.point([0] * 100 + [255] * 156)
    else:
        points = [(draw.uniform(0, side), draw.uniform(0, side)) for _ in range(draw.randint(2, 5))]
        ImageDraw.Draw(mask).line(points, fill=255, width=round(draw.uniform(0.25, 0.5) * side), joint="curve")
    return mask.filter(ImageFilter.BoxBlur(draw.choice([0, 0, 2, 4])))
