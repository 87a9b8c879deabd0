"""Scores images."""

from overpaint.errors import BadImage
from overpaint.inputs import Source
from overpaint.records import save_outcome
from overpaint.scoring import decode, examine
from overpaint.tasks.shard import Problems, Shard, shard_task


@shard_task
def score_shard(shard: Shard[Source]) -> Problems:
    problems = {}
    stream = ((key, decode(source)) for key, source in shard.items.items())
    for sha256, outcome in examine(stream, shard.settings, shard.shelf.store):
        if isinstance(outcome, BadImage):
            problems[sha256] = outcome
        else:
            save_outcome(shard.shelf, sha256, outcome)
    return problems
