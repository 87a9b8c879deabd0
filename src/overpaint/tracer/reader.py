"""Runs the networks of `trace` over a whole picture of any size, a bounded piece at a time."""

import math
from collections.abc import Mapping
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

from overpaint.engine.hardware import Hardware, to_tensor
from overpaint.engine.model_cache import cached_model
from overpaint.imaging.images import Box, shrink_to
from overpaint.imaging.texture import sharpness, vividness
from overpaint.tracer.fusion import Readings
from overpaint.tracer.grain import REACH, STRIDE, SeamNet
from overpaint.tracer.region import RegionHead
from overpaint.tracer.structure import TOKEN, WINDOW, WINDOW_TOKENS, as_grids, load_backbone, read_out

_GRAIN_PIECE = 1024  # px
_HEAVY_PIXELS = 16_000_000  # a picture of more takes so much memory itself that its pieces are half as wide
# Generators work at about this size, and larger outputs are their enlargements: structure is read no finer.
STRUCTURE_PIXELS = 1280 * 1280
_WINDOWS_A_BATCH = {"cpu": 12, "cuda": 256, "mps": 64}


class Piece(NamedTuple):
    """A part of a picture, in cells of `STRIDE` px."""

    rows: slice
    columns: slice

    @property
    def box(self) -> Box:
        rows, columns = self
        return columns.start * STRIDE, rows.start * STRIDE, columns.stop * STRIDE, rows.stop * STRIDE


class Tracer:
    def __init__(self, weights: Mapping[str, Tensor], hardware: Hardware) -> None:
        self.hardware = hardware
        self.backbone = load_backbone(hardware)
        self.readout = [weights[f"structure.{part}"].to(hardware.device, hardware.dtype) for part in ("weight", "bias")]
        self.head, self.grain = RegionHead(), SeamNet().eval()
        self.head.load_state_dict(_within(weights, "region."))
        self.grain.load_state_dict(_within(weights, "grain."))
        stacks = self.grain.layers, self.grain.colours, self.grain.context
        for layers in stacks:
            for index in range(0, len(layers) - 1, 3):
                fused = fuse_conv_bn_eval(layers[index], layers[index + 1])  # type: ignore[type-var,arg-type]
                layers[index], layers[index + 1] = fused, nn.Identity()
        for part in (*stacks, self.head):
            hardware.place(part.bfloat16())  # through bfloat16 in every precision, as the backbone's weights are
        self.grain.to(hardware.device)

    @torch.inference_mode()
    def read(self, picture: Image.Image) -> Readings:
        moderate = shrink_to(picture, STRUCTURE_PIXELS, WINDOW)
        whole, local, region = self._read_structure(moderate)
        grain, seams = self.grain_logits(picture)
        return Readings(grain, seams, whole, local, region, sharpness(moderate), vividness(moderate))

    def grain_logits(self, picture: Image.Image) -> NDArray[np.float32]:
        logits = np.empty((2, picture.height // STRIDE, picture.width // STRIDE), np.float32)
        for piece in pieces(picture):
            logits[:, piece.rows, piece.columns] = self.read_grain(picture, piece)[0].cpu().numpy()
        return logits

    @torch.inference_mode()
    def read_grain(self, picture: Image.Image, piece: Piece) -> list[Tensor]:
        """The two logits, and the last hidden layer of each, as channels x rows x columns.

        They are read with a margin of the network's reach, so they are those of one pass over the whole picture.
        """
        left, top = (max(0, edge - REACH) for edge in piece.box[:2])
        right = min(picture.width // STRIDE * STRIDE, piece.box[2] + REACH)
        bottom = min(picture.height // STRIDE * STRIDE, piece.box[3] + REACH)
        pixels = to_tensor([np.asarray(picture.crop((left, top, right, bottom)))]).to(self.hardware.device)
        logits, fine, coarse = self.grain.read(pixels, self.hardware)
        down, across = (
            slice(span.start - start // STRIDE, span.stop - start // STRIDE)
            for span, start in ((piece.rows, top), (piece.columns, left))
        )
        layers = logits, fine, functional.interpolate(coarse, scale_factor=2)
        return [layer[0, :, down, across].float() for layer in layers]

    def _read_structure(self, picture: Image.Image) -> NDArray[np.float32]:
        pixels = np.asarray(picture)
        rows, columns = (side // TOKEN for side in pixels.shape[:2])
        pixels = pixels[pixels.shape[0] % TOKEN // 2 :, pixels.shape[1] % TOKEN // 2 :]
        corners = list(product(_window_starts(rows), _window_starts(columns)))
        sums, counts = np.zeros((3, rows, columns), np.float32), np.zeros((rows, columns), np.float32)
        size = _WINDOWS_A_BATCH[self.hardware.device.type]
        for batch in (corners[start : start + size] for start in range(0, len(corners), size)):
            windows = to_tensor([pixels[row * TOKEN :, column * TOKEN :][:WINDOW, :WINDOW] for row, column in batch])
            inputs, readouts = read_out(self.backbone.activations(windows), *self.readout)
            grids = torch.cat([as_grids(readouts), self.head(inputs, readouts)], 1).cpu().numpy()
            for (row, column), grid in zip(batch, grids, strict=True):
                sums[:, row : row + WINDOW_TOKENS, column : column + WINDOW_TOKENS] += grid
                counts[row : row + WINDOW_TOKENS, column : column + WINDOW_TOKENS] += 1
        sums /= counts
        return sums


def _within(weights: Mapping[str, Tensor], prefix: str) -> dict[str, Tensor]:
    return {key.removeprefix(prefix): value for key, value in weights.items() if key.startswith(prefix)}


def pieces(picture: Image.Image, shrunk_from: Image.Image | None = None) -> list[Piece]:
    """They cover the picture, and each is small enough to be read at once."""
    side = _GRAIN_PIECE // 2 if math.prod((shrunk_from or picture).size) > _HEAVY_PIXELS else _GRAIN_PIECE
    return [Piece(*spans) for spans in product(_spans(picture.height, side), _spans(picture.width, side))]


def _spans(pixels: int, side: int) -> list[slice]:
    cells, most = pixels // STRIDE, side // STRIDE
    return [slice(start, min(start + most, cells)) for start in range(0, cells, most)]


def _window_starts(tokens: int) -> list[int]:
    """The fewest windows that cover a side, evenly spread."""
    return np.linspace(0, tokens - WINDOW_TOKENS, math.ceil(tokens / WINDOW_TOKENS)).round().astype(int).tolist()


def load_tracer(path: Path, hardware: Hardware) -> Tracer:
    return _load_tracer(path, path.stat().st_mtime_ns, hardware)


@cached_model()
def _load_tracer(path: Path, _modified_ns: int, hardware: Hardware) -> Tracer:
    """The time keeps a long-lived process from using weights that have since been trained anew."""
    return Tracer(load_file(path), hardware)
