"""RIGID (He, Chen and Ho, 2024): a little noise moves DINOv2's features further for a generated image."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from overpaint.detectors import Evidence
from overpaint.engine import hub
from overpaint.engine.model_cache import cached_model
from overpaint.engine.workspace import digest
from overpaint.runtime import extras
from overpaint.runtime.names import DINOV2
from overpaint.settings import Settings

if TYPE_CHECKING:
    import torch

_SIDE = 224  # px

type Features = Callable[[torch.Tensor], torch.Tensor]


def describe(settings: Settings) -> dict[str, object]:
    extras.require("research", "the detector rigid")
    return {"version": 1, "model": hub.pin(settings.rigid.model), "noise": settings.rigid.noise}


def detect(pictures: list[Image.Image], settings: Settings) -> list[Evidence]:
    from overpaint.engine.hardware import Hardware

    hardware = Hardware.of(settings)
    model = _load(settings.rigid.model, hardware.device)
    return [
        Evidence(1 - cosine, f"with a little noise, its features keep a cosine of {cosine:.5f}")
        for batch in hardware.batches(pictures, 2 * _SIDE**2)
        for cosine in _cosines(model, settings.rigid.noise, hardware.device, batch)
    ]


def _cosines(model: Features, noise: float, device: torch.device, pictures: list[Image.Image]) -> list[float]:
    import torch

    from overpaint.engine.hardware import to_tensor
    from overpaint.tracer.structure import normalise

    views = [np.asarray(picture.resize((_SIDE, _SIDE), Image.Resampling.BILINEAR)) for picture in pictures]
    draws = (torch.Generator().manual_seed(int(digest(view)[:15], 16)) for view in views)
    clean = normalise(to_tensor(views))
    noisy = clean + noise * torch.stack([torch.randn(clean.shape[1:], generator=draw) for draw in draws])
    before, after = model(torch.cat([clean, noisy]).to(device)).cpu().double().chunk(2)
    return torch.cosine_similarity(before, after).tolist()


@cached_model()
def _load(name: str, device: torch.device) -> Features:
    """In float32 everywhere: bfloat16 would add noise as strong as that which is being measured."""
    if name == DINOV2:
        from overpaint.engine.dinov2 import ClassToken

        return ClassToken(_SIDE, device)
    from transformers import AutoModel

    model = hub.load(name, AutoModel.from_pretrained).float().to(device).requires_grad_(False)
    return lambda pictures: model(pictures).last_hidden_state[:, 0]
