"""Runs the shipped repaint heads on pictures."""

from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from safetensors.torch import load_file
from scipy.ndimage import gaussian_filter
from torch import Tensor, nn

from overpaint.engine.hardware import Hardware
from overpaint.engine.model_cache import cached_model
from overpaint.repaint import weights
from overpaint.repaint.cells import grain_logits, read_cells
from overpaint.repaint.head import DESIGNS, RepaintHead
from overpaint.tracer.fusion import CellMap
from overpaint.tracer.reader import load_tracer
from overpaint.tracer.weights import SHIPPED_WEIGHTS

_SUREST_SEAM = 4  # log-odds
_SEAM_WEIGHT, _GRAIN_WEIGHT, _BACKGROUND_WEIGHT = 0.77, 0.25, 0.6
_BLUR = 2.2  # values of the map
_SEAMS_IN_ODDS, _SEAMS_IN_MAP = 0.3, 0.6
_MAP_LEAN = 1  # log-odds; both parts mark too little of an edit by a tool that they have not seen


class Repaint(NamedTuple):
    odds: float
    """How strongly some part seems repainted: log-odds of a kind, about -4 for a real picture."""
    where: CellMap
    """The log-odds of each place if so, on a square grid over the whole picture."""


class Finder:
    def __init__(self, hardware: Hardware) -> None:
        self.tracer = load_tracer(SHIPPED_WEIGHTS, hardware)  # never a user's, which the heads have not learnt to read
        self.heads = [RepaintHead(design) for _ in range(weights.FOLDS) for design in DESIGNS.values()]
        nn.ModuleList(self.heads).to(hardware.device).eval().load_state_dict(load_file(weights.SHIPPED_WEIGHTS))

    def find(self, pictures: list[Image.Image], unseen: str | None = None) -> list[Repaint]:
        return [self.judge(cells, unseen) for cells in read_cells(pictures, self.tracer)] if pictures else []

    @torch.inference_mode()
    def judge(self, cells: Tensor, unseen: str | None = None) -> Repaint:
        """By the mean of the heads; with `unseen`, of those that learnt nothing from that source's real pictures.

        The seam branch has a vote of its own. It knows the decoders of diffusion tools, of which the heads saw few.
        """
        known = weights.fold_of(unseen) if unseen else None
        heads = [head for index, head in enumerate(self.heads) if index // len(DESIGNS) != known]
        judgements = [head(cells[None, ..., head.channels]) for head in heads]
        odds = torch.cat([one.odds for one in judgements]).mean().item()
        where = torch.cat([one.where for one in judgements]).mean(0).cpu().numpy()
        grain, seams = grain_logits(cells).cpu().numpy()
        seams = seams.clip(-_SUREST_SEAM, _SUREST_SEAM)
        where += _SEAMS_IN_MAP * gaussian_filter(seams, 1) + _MAP_LEAN
        return Repaint(odds + _SEAMS_IN_ODDS * _seam_odds(grain, seams), where)


def _seam_odds(grain: CellMap, seams: CellMap) -> float:
    """How far the most suspicious region stands out. A filter raises the whole picture, and so gains little."""
    grain, seams = gaussian_filter(_GRAIN_WEIGHT * grain, _BLUR), gaussian_filter(_SEAM_WEIGHT * seams, _BLUR)
    return float((grain + seams).max() - _BACKGROUND_WEIGHT * np.quantile(seams, 0.2))


@cached_model()
def load_finder(hardware: Hardware) -> Finder:
    return Finder(hardware)
