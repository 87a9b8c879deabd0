"""Measures the decoder's geometry at each image."""

import numpy as np

from overpaint.engine.autoencoder import load_autoencoder
from overpaint.engine.geometry import measure
from overpaint.engine.hardware import Hardware, to_tensor
from overpaint.imaging.texture import most_textured_tile
from overpaint.inputs.sources import Source, read_picture
from overpaint.runtime.errors import BadImage
from overpaint.tasks.shard import Shard, item_task


@item_task
def geometry_shard(shard: Shard[Source], sha256: str, source: Source) -> None:
    """With the autoencoder that the shard names, in float32: the smallest singular value drowns in bfloat16."""
    chosen, hardware = shard.settings.geometry, Hardware.of(shard.settings)
    autoencoder, photo = load_autoencoder(shard.details, hardware, differentiable=True), read_picture(source)
    if min(photo.size) < chosen.size:
        raise BadImage(f"the image is smaller than geometry.size, {chosen.size} px")
    tile = to_tensor([np.asarray(most_textured_tile(photo, chosen.size))]).to(hardware.device)
    shard.partition.save(sha256, vars(measure(autoencoder.encode, autoencoder.decode_smoothly, tile, chosen.steps)))
