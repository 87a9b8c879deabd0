"""Any diffusers inpainting pipeline, or an instruction editor such as InstructPix2Pix or FLUX Kontext."""

import inspect
import json
import math
import re
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from overpaint.editors import FailedEdit, Repainted, Request, pasted
from overpaint.engine import hub, model_cache
from overpaint.engine.model_cache import cached_model
from overpaint.settings import Settings

if TYPE_CHECKING:
    from overpaint.engine.hardware import Hardware

INDEX = "model_index.json"
_FOLLOWS_INSTRUCTIONS = re.compile("InstructPix2Pix|Kontext(?!Inpaint)|Edit(Plus)?Pipeline")
_GREY, _NEARLY_GREY = 128, 8  # levels
_GRID = 64  # px; the coarsest that any pipeline asks its sides to divide by
_RESTYLE_STRENGTH = 0.5  # at full strength an inpainter would keep nothing of a wholly masked picture


def describe(name: str, settings: Settings) -> dict[str, object]:
    return {"editor": hub.pin(name, INDEX), "version": 1, "steps": settings.edits.steps, "size": settings.edits.size}


def edit(name: str, request: Request, settings: Settings) -> Repainted:
    import torch

    from overpaint.engine.hardware import Hardware

    pipeline = _load(name, Hardware.of(settings))
    accepted = inspect.signature(pipeline.__call__).parameters
    picture, hole = Image.fromarray(request.picture), request.mask.point([0] + [255] * 255)
    partly = hole.getextrema()[0] == 0
    prompt, blanked = request.prompt, partly and "mask_image" not in accepted
    if "mask_image" in accepted:
        prompt = prompt if partly else f"a photo, {prompt}"
    elif blanked:  # it takes no mask, so it is shown where to work
        picture = Image.composite(Image.new("RGB", picture.size, (_GREY,) * 3), picture, hole)
        prompt = f"Fill the grey rectangle with {prompt}"
    else:
        prompt = f"Show this scene {prompt}"

    zoom = settings.edits.size / math.sqrt(picture.width * picture.height)
    width, height = (max(1, round(side * zoom / _GRID)) * _GRID for side in picture.size)
    offered = {
        "prompt": prompt,
        "image": picture.resize((width, height), Image.Resampling.LANCZOS),
        "mask_image": hole.resize((width, height), Image.Resampling.NEAREST),
        "width": width,
        "height": height,
        "max_area": width * height,  # these two keep FLUX Kontext from choosing a size of its own
        "_auto_resize": False,
        "strength": 1.0 if partly else _RESTYLE_STRENGTH,
        "num_inference_steps": settings.edits.steps,
        "generator": torch.Generator().manual_seed(request.seed),
    }
    output = pipeline(**{key: value for key, value in offered.items() if key in accepted})
    if any(output.get("nsfw_content_detected") or []):
        raise FailedEdit("the pipeline's safety checker withheld the result")
    result = np.asarray(output.images[0].resize(picture.size, Image.Resampling.LANCZOS))
    if blanked and np.quantile(abs(result[np.asarray(hole) > 0].astype(int) - _GREY), 0.8) <= _NEARLY_GREY:
        raise FailedEdit("the editor left the grey rectangle as it was")
    return pasted(request, result, prompt=prompt)


def release() -> None:
    """Frees the pipelines' memory."""
    model_cache.release(_load)


@cached_model(most=3)  # one for each of ReGap's edits
def _load(name: str, hardware: "Hardware") -> Any:
    import diffusers

    with hub.loading(name):
        kind = json.loads((hub.fetch(name, INDEX) / INDEX).read_bytes())["_class_name"]
        loader = (
            diffusers.DiffusionPipeline if _FOLLOWS_INSTRUCTIONS.search(kind) else diffusers.AutoPipelineForInpainting
        )
        # SDXL would otherwise watermark its output, if the package for that happens to be installed.
        options = {"add_watermarker": False} if "XL" in kind else {}
    pipeline = hub.load(name, partial(loader.from_pretrained, dtype=hardware.dtype, **options), INDEX)
    pipeline.set_progress_bar_config(disable=True)
    return pipeline.to(hardware.device)
