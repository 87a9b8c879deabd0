"""Scores images."""

from overpaint.errors import BadImage
from overpaint.records import save_outcome
from overpaint.scoring import decode, examine
from overpaint.store import Store
from overpaint.tasks.shard import Problems, Shard, shard_task


@shard_task
def score_shard(shard: Shard) -> Problems:
    problems = {}
    stream = ((key, decode(source)) for key, source in shard.sources.items())
    for sha256, outcome in examine(stream, shard.settings, Store.under(shard.settings.out)):
        if isinstance(outcome, BadImage):
            problems[sha256] = outcome
        else:
            save_outcome(shard.shelf, sha256, outcome)
    return problems
