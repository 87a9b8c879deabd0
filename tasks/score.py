"""Scores images."""

from overpaint.errors import BadImage
from overpaint.records import save_outcome
from overpaint.scoring import decode, examine
from overpaint.tasks.shard import Problems, Shard, shard_task


@shard_task
def score_shard(shard: Shard) -> Problems:
    problems = {}
    for sha256, outcome in examine(((key, decode(source)) for key, source in shard.sources.items()), shard.settings):
        if isinstance(outcome, BadImage):
            problems[sha256] = outcome
        else:
            save_outcome(shard.shelf, sha256, outcome)
    return problems
