"""Scores real photos under every condition that a calibration covers."""

import json
from collections import defaultdict
from collections.abc import Iterator

from overpaint.conditions import CONDITIONS, saved_versions
from overpaint.copies import thumbnail
from overpaint.errors import BadImage
from overpaint.scoring import Decoded, examine
from overpaint.store import write_atomically
from overpaint.tasks.shard import Problems, Shard, decoded_sources, shard_task


@shard_task
def thumbnail_shard(shard: Shard) -> Problems:
    problems: Problems = {}
    for sha256, photo in decoded_sources(shard, problems):
        write_atomically(shard.shelf.path(sha256, ".grey"), thumbnail(photo))
    return problems


@shard_task
def score_conditions_shard(shard: Shard) -> Problems:
    """Stores each photo's score by condition: null where the detector abstains."""
    problems: Problems = {}
    scores: dict[str, dict[str, float | None]] = defaultdict(dict)
    for (sha256, condition), outcome in examine(_versions(shard, problems), shard.settings):
        if isinstance(outcome, BadImage):
            problems[sha256] = outcome
            continue
        scores[sha256][condition] = outcome.evidence.score if outcome.evidence else None
        if condition == CONDITIONS[-1]:
            write_atomically(shard.shelf.path(sha256, ".json"), json.dumps(scores[sha256]).encode())
    return problems


def _versions(shard: Shard, problems: Problems) -> Iterator[tuple[tuple[str, str], Decoded]]:
    for sha256, photo in decoded_sources(shard, problems):
        for condition, version in saved_versions(photo, sha256):
            yield (sha256, condition), (version, None)
