"""Measures the decoder's geometry at each image."""

import json

import numpy as np
import torch

from overpaint.engine.autoencoder import load_autoencoder
from overpaint.engine.hardware import Hardware, to_tensor
from overpaint.errors import BadImage
from overpaint.geometry import measure
from overpaint.store import write_atomically
from overpaint.tasks.shard import Problems, Shard, decoded_sources, shard_task
from overpaint.texture import most_textured_tile


@shard_task
def geometry_shard(shard: Shard) -> Problems:
    """With the autoencoder that the shard names, in float32: the smallest singular value drowns in bfloat16."""
    problems: Problems = {}
    chosen, hardware = shard.settings.geometry, Hardware(Hardware.of(shard.settings).device, torch.float32)
    autoencoder = load_autoencoder(shard.details, hardware)
    for sha256, photo in decoded_sources(shard, problems):
        if min(photo.size) < chosen.size:
            problems[sha256] = BadImage(f"the image is smaller than geometry.size, {chosen.size} px")
            continue
        tile = to_tensor([np.asarray(most_textured_tile(photo, chosen.size))]).to(hardware.device)
        geometry = measure(autoencoder.encode, autoencoder.decode_smoothly, tile, chosen.steps)
        write_atomically(shard.shelf.path(sha256, ".json"), json.dumps(vars(geometry)).encode())
    return problems
