"""Finds the objects in images."""

from overpaint.imaging.copies import thumbnail
from overpaint.inputs.sources import Source, read_picture
from overpaint.object_detectors import find_object_detector
from overpaint.storage.store import write_atomically
from overpaint.tasks.shard import Shard, item_task


@item_task
def find_shard(shard: Shard[Source], sha256: str, source: Source) -> None:
    name, photo = shard.settings.dataset.finder, read_picture(source)
    objects = find_object_detector(name).find(name, photo, shard.settings)
    write_atomically(shard.partition.path(sha256, ".grey"), thumbnail(photo))
    shard.partition.save(sha256, {"size": photo.size, "things": objects})
