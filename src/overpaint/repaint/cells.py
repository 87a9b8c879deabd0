"""A picture as a square grid of feature vectors, whatever its shape.

DINOv2 sees all of it at once and small, which outlasts sharing. The grain network and the blocks' spectra read every
pixel, and tell most about a lossless file.
"""

from functools import partial

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from overpaint.engine.hardware import to_tensor
from overpaint.engine.workers import side_by_side
from overpaint.imaging.images import shrink_to
from overpaint.imaging.texture import MIN_SIDE
from overpaint.repaint import spectra
from overpaint.tracer.grain import STRIDE
from overpaint.tracer.reader import Piece, Tracer, pieces
from overpaint.tracer.structure import TOKEN, WIDTH

GRID = 24  # cells on a side
FINE = 2  # the map has this many values on each side of a cell
_VIEW = GRID * TOKEN  # px
_BLOCKS = 2, 5, 7
_GRAIN_CHANNELS = 2 * 128
SPECTRA = range(spectra.CHANNELS)
TOKENS = range(SPECTRA.stop, SPECTRA.stop + len(_BLOCKS) * WIDTH)
GRAIN = range(TOKENS.stop, TOKENS.stop + _GRAIN_CHANNELS + 2 * FINE**2)
CHANNELS = GRAIN.stop
_SUREST = 6  # log-odds; one sure spot must not outvote its cell
# Tools paint at most about this much, and enlarge it to fit a larger photo, so shrinking that photo brings their work
# back to the scale that the heads learnt. It also wears down the grain, which a little shrinking would not repay.
_PAINTED_PIXELS, _LARGEST_UNSHRUNK = 2048 * 2048, 6_000_000


def read_cells(pictures: list[Image.Image], tracer: Tracer) -> Tensor:
    """N x GRID x GRID x CHANNELS."""
    searched = [*map(_as_searched, pictures)]
    parts = [(index, piece) for index, one in enumerate(searched) for piece in pieces(one, shrunk_from=pictures[index])]
    jobs = [partial(_read_piece, searched[index], piece, tracer) for index, piece in parts]
    jobs += [partial(_read_tokens, batch, tracer) for batch in tracer.hardware.batches(searched, _VIEW**2)]
    results = side_by_side(jobs, tracer.hardware)
    sizes = spectra.CHANNELS, _GRAIN_CHANNELS, 2
    pooled = torch.zeros(len(pictures), sum(sizes), GRID * FINE, GRID * FINE, device=tracer.hardware.device)
    for index, _ in parts:
        pooled[index] += next(results)
    tokens, (blocks, hidden, logits) = torch.cat([*results]), pooled.split(sizes, 1)
    blocks, hidden = (functional.avg_pool2d(part, FINE) for part in (blocks, hidden))
    return torch.cat([blocks, tokens, hidden.sqrt(), functional.pixel_unshuffle(logits, FINE)], 1).permute(0, 2, 3, 1)


def grain_logits(cells: Tensor) -> Tensor:
    """The grain network's own two for one picture, FINE times as fine as the grid."""
    return functional.pixel_shuffle(cells[..., -2 * FINE**2 :].permute(2, 0, 1), FINE)


def _as_searched(picture: Image.Image) -> Image.Image:
    is_large = picture.width * picture.height > _LARGEST_UNSHRUNK
    return shrink_to(picture, _PAINTED_PIXELS, MIN_SIDE) if is_large else picture


def _read_tokens(pictures: list[Image.Image], tracer: Tracer) -> Tensor:
    views = [np.asarray(one.resize((_VIEW, _VIEW), Image.Resampling.BICUBIC, reducing_gap=4)) for one in pictures]
    layers = enumerate(tracer.backbone.activations(to_tensor(views)))
    tokens = torch.cat([normed[:, 1:] for index, (normed, _) in layers if index in _BLOCKS], 2)
    return tokens.float().mT.unflatten(2, (GRID, GRID))


def _read_piece(picture: Image.Image, piece: Piece, tracer: Tracer) -> Tensor:
    """What it adds to the mean of each value of the map."""
    logits, *hidden = tracer.read_grain(picture, piece)
    blocks = spectra.read_spectra(picture.crop(piece.box)).to(logits)
    down, across = (_shares(side // STRIDE).to(logits) for side in (picture.height, picture.width))
    values = torch.cat([blocks, *hidden, logits.clamp(-_SUREST, _SUREST)])
    return down[:, piece.rows] @ values @ across[:, piece.columns].T


def _shares(count: int) -> Tensor:
    """The matrix that averages so many values along a side into the map's."""
    places, parts = torch.arange(count), torch.arange(GRID * FINE)[:, None]
    within = ((places + 1) * len(parts) > parts * count) & (places * len(parts) < (parts + 1) * count)
    return within / within.sum(1, keepdim=True)
