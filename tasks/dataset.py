"""The steps of building a dataset."""

from overpaint.dataset import files, inpainting
from overpaint.dataset.planning import Job
from overpaint.dataset.records import Attempt
from overpaint.imaging.images import encode
from overpaint.inputs.sources import Source, read_picture
from overpaint.storage.store import write_atomically
from overpaint.tasks.shard import Shard, item_task

Kept = tuple[Attempt, Source]


@item_task
def inpaint_shard(shard: Shard[Job], key: str, job: Job) -> None:
    made = list(inpainting.attempt_all(job, shard.settings))
    for attempt, patch in made:
        if patch:
            path = shard.partition.path(key, f".{attempt.number}.png")
            write_atomically(path, encode(patch, "PNG", icc_profile=None))
            attempt.patch_path = shard.partition.store.name(path)
    shard.partition.save(key, [attempt.model_dump() for attempt, _ in made])


@item_task
def write_shard(shard: Shard[Kept], key: str, kept: Kept) -> None:
    """Into the dataset's own folders, from the stored patch."""
    attempt, source = kept
    files.write_images(attempt, read_picture(source), shard.settings.out)
