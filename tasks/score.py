"""Scores images."""

from concurrent.futures import ThreadPoolExecutor

from overpaint.errors import BadImage
from overpaint.inputs import Source
from overpaint.records import save_outcome
from overpaint.scoring import decode, examine
from overpaint.tasks.shard import Problems, Shard, shard_task


@shard_task
def score_shard(shard: Shard[Source]) -> Problems:
    problems, saved = {}, []
    stream = ((key, decode(source)) for key, source in shard.items.items())
    with ThreadPoolExecutor(1, "overpaint-save") as writer:  # so that the detector does not wait for the disk
        for sha256, outcome in examine(stream, shard.settings, shard.shelf.store):
            if isinstance(outcome, BadImage):
                problems[sha256] = outcome
            else:
                saved.append(writer.submit(save_outcome, shard.shelf, sha256, outcome))
    for write in saved:
        write.result()
    return problems
