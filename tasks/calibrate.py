"""Scores real photos under every condition that a calibration covers."""

import json
from collections import defaultdict
from collections.abc import Iterator

from overpaint.conditions import CONDITIONS, saved_versions
from overpaint.copies import thumbnail
from overpaint.errors import BadImage
from overpaint.scoring import Decoded, decode, examine
from overpaint.store import write_atomically
from overpaint.tasks.shard import Problems, Shard, shard_task


@shard_task
def thumbnail_shard(shard: Shard) -> Problems:
    problems = {}
    for sha256, source in shard.sources.items():
        if isinstance(decoded := decode(source), BadImage):
            problems[sha256] = decoded
        else:
            write_atomically(shard.shelf.path(sha256, ".grey"), thumbnail(decoded[0]))
    return problems


@shard_task
def score_conditions_shard(shard: Shard) -> Problems:
    """Stores each photo's score by condition: null where the detector abstains."""
    problems = {}
    scores: dict[str, dict[str, float | None]] = defaultdict(dict)
    for (sha256, condition), outcome in examine(_versions(shard), shard.settings):
        if isinstance(outcome, BadImage):
            problems[sha256] = outcome
            continue
        scores[sha256][condition] = outcome.evidence.score if outcome.evidence else None
        if condition == CONDITIONS[-1]:
            write_atomically(shard.shelf.path(sha256, ".json"), json.dumps(scores[sha256]).encode())
    return problems


def _versions(shard: Shard) -> Iterator[tuple[tuple[str, str], Decoded]]:
    for sha256, source in shard.sources.items():
        if isinstance(decoded := decode(source), BadImage):
            yield (sha256, ""), decoded
        else:
            for condition, version in saved_versions(decoded[0], sha256):
                yield (sha256, condition), (version, None)
