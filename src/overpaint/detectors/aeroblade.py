"""AEROBLADE (Ricker et al., 2024): a generated image is rebuilt with less error than a photo."""

import numpy as np
from PIL import Image, ImageOps

from overpaint import hub
from overpaint.detectors import Evidence
from overpaint.settings import Settings

ERROR_MAP_WHITE = 0.25  # the LPIPS error that the 16-bit map stores as 65535


def describe(settings: Settings) -> dict[str, object]:
    models = [hub.pin(name) for name in (*settings.aeroblade.autoencoders, hub.VGG16)]
    return {"version": 1, "size": settings.aeroblade.size, "models": models}


def detect(pictures: list[Image.Image], settings: Settings) -> list[Evidence]:
    from overpaint.engine.error import error_maps

    size, names = settings.aeroblade.size, settings.aeroblade.autoencoders
    crops = [np.asarray(ImageOps.fit(picture, (size, size), Image.Resampling.BICUBIC)) for picture in pictures]
    evidence = []
    for maps in zip(*(error_maps(crops, name, settings) for name in names), strict=True):
        best = int(np.argmin([errors.mean() for errors in maps]))
        error = float(maps[best].mean())
        levels = (np.minimum(maps[best] / ERROR_MAP_WHITE, 1) * 65535).round().astype(np.uint16)
        reason = f"{names[best]} rebuilds it with an error of {error:.4f}"
        evidence.append(Evidence(-error, reason, family=names[best], error_map=Image.fromarray(levels)))
    return evidence
