"""The steps of building and labelling a dataset."""

import json
from collections.abc import Mapping
from pathlib import Path

from overpaint.copies import thumbnail
from overpaint.dataset import files, inpainting
from overpaint.dataset.cases import make_case
from overpaint.dataset.planning import Job
from overpaint.dataset.records import Attempt
from overpaint.errors import BadImage
from overpaint.finders import find_finder
from overpaint.images import encode
from overpaint.interrupts import raise_if_interrupted
from overpaint.judges import Case, find_judge
from overpaint.store import write_atomically
from overpaint.tasks.shard import Problems, Shard, decoded_sources, shard_task


@shard_task
def find_shard(shard: Shard) -> Problems:
    problems: Problems = {}
    name = shard.settings.dataset.finder
    for sha256, photo in decoded_sources(shard, problems):
        found = {"size": photo.size, "things": find_finder(name).find(name, photo, shard.settings)}
        write_atomically(shard.shelf.path(sha256, ".grey"), thumbnail(photo))
        write_atomically(shard.shelf.path(sha256, ".json"), json.dumps(found).encode())
    return problems


@shard_task
def inpaint_shard(shard: Shard) -> Problems:
    jobs: Mapping[str, Job] = shard.details
    problems = {}
    for key in shard.sources:
        raise_if_interrupted()
        try:
            made = list(inpainting.attempt_all(jobs[key], shard.settings))
        except BadImage as problem:
            problems[key] = BadImage(problem.reason, problem.status)
            continue
        for attempt, patch in made:
            if patch:
                path = shard.shelf.path(key, f".{attempt.number}.png")
                write_atomically(path, encode(patch, "PNG", icc_profile=None))
                attempt.patch_path = shard.shelf.relative(path)
        write_atomically(shard.shelf.path(key, ".json"), json.dumps([one.model_dump() for one, _ in made]).encode())
    return problems


@shard_task
def write_shard(shard: Shard) -> Problems:
    """Into the dataset's own folders, from the stored patches."""
    problems: Problems = {}
    for key, photo in decoded_sources(shard, problems):
        files.write_images(shard.details[key], photo, shard.settings.out)
    return problems


@shard_task
def judge_shard(shard: Shard) -> Problems:
    name, version, attempts = shard.details
    keys, problems = list(shard.sources), {}
    # As many at a time as a server is asked at once, so that few pictures are in memory and little is lost to a kill.
    for start in range(0, len(keys), step := shard.settings.judges.concurrency):
        raise_if_interrupted()
        made = {key: _case(attempts[key], version, shard.settings.out) for key in keys[start : start + step]}
        cases = {key: case for key, case in made.items() if not isinstance(case, BadImage)}
        rated = dict(zip(cases, find_judge(name).rate(name, list(cases.values()), shard.settings), strict=True))
        for key, result in (made | rated).items():
            if isinstance(result, BadImage):
                problems[key] = result
            else:
                write_atomically(shard.shelf.path(key, ".json"), json.dumps(result).encode())
    return problems


def _case(attempt: Attempt, version: str, folder: Path) -> Case | BadImage:
    try:
        return make_case(attempt, version, folder)
    except BadImage as problem:
        return BadImage(problem.reason, problem.status)


@shard_task
def verify_shard(shard: Shard) -> Problems:
    """How sure another finder is of each attempt's new object."""
    finder, attempts = shard.details
    problems = {}
    for key in shard.sources:
        raise_if_interrupted()
        attempt = attempts[key]
        try:
            picture = files.edited_picture(attempt, shard.settings.out)
        except BadImage as problem:
            problems[key] = BadImage(problem.reason, problem.status)
            continue
        found = inpainting.verify(finder, picture, attempt.replacement, attempt.box, shard.settings)
        write_atomically(shard.shelf.path(key, ".json"), json.dumps(found.confidence if found else 0).encode())
    return problems
