"""The steps of building and labelling a dataset."""

from overpaint.copies import thumbnail
from overpaint.dataset import files, inpainting
from overpaint.dataset.cases import make_case
from overpaint.dataset.planning import Job
from overpaint.dataset.records import Attempt
from overpaint.errors import BadImage, caught
from overpaint.finders import find_finder
from overpaint.images import encode
from overpaint.inputs import Source, read_picture
from overpaint.interrupts import raise_if_interrupted
from overpaint.judges import find_judge
from overpaint.store import write_atomically
from overpaint.tasks.shard import Problems, Shard, item_task, shard_task

Kept = tuple[Attempt, Source]


@item_task
def find_shard(shard: Shard[Source], sha256: str, source: Source) -> None:
    name, photo = shard.settings.dataset.finder, read_picture(source)
    things = find_finder(name).find(name, photo, shard.settings)
    write_atomically(shard.shelf.path(sha256, ".grey"), thumbnail(photo))
    shard.shelf.save(sha256, {"size": photo.size, "things": things})


@item_task
def inpaint_shard(shard: Shard[Job], key: str, job: Job) -> None:
    made = list(inpainting.attempt_all(job, shard.settings))
    for attempt, patch in made:
        if patch:
            path = shard.shelf.path(key, f".{attempt.number}.png")
            write_atomically(path, encode(patch, "PNG", icc_profile=None))
            attempt.patch_path = shard.shelf.store.address(path)
    shard.shelf.save(key, [attempt.model_dump() for attempt, _ in made])


@item_task
def write_shard(shard: Shard[Kept], key: str, kept: Kept) -> None:
    """Into the dataset's own folders, from the stored patch."""
    attempt, source = kept
    files.write_images(attempt, read_picture(source), shard.settings.out)


@shard_task
def judge_shard(shard: Shard[Attempt]) -> Problems:
    name, version = shard.details
    keys, problems = list(shard.items), {}
    # As many at a time as a server is asked at once, so that few pictures are in memory and little is lost to a kill.
    for start in range(0, len(keys), step := shard.settings.judges.concurrency):
        raise_if_interrupted()
        made = {key: caught(make_case, shard.items[key], version, shard.settings.out) for key in keys[start:][:step]}
        cases = {key: case for key, case in made.items() if not isinstance(case, BadImage)}
        rated = dict(zip(cases, find_judge(name).rate(name, list(cases.values()), shard.settings), strict=True))
        for key, result in (made | rated).items():
            if isinstance(result, BadImage):
                problems[key] = result
            else:
                shard.shelf.save(key, result)
    return problems


@item_task
def verify_shard(shard: Shard[Attempt], key: str, attempt: Attempt) -> None:
    """How sure the finder that the shard names is of the attempt's new object."""
    assert attempt.replacement and attempt.box
    picture = files.edited_picture(attempt, shard.settings.out)
    found = inpainting.verify(shard.details, picture, attempt.replacement, attempt.box, shard.settings)
    shard.shelf.save(key, found.confidence if found else 0)
