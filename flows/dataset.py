"""Photos in, a dataset of verified inpainted objects out."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from prefect import flow

from overpaint.dataset import files, inpainting, planning
from overpaint.dataset.annotations import Instance, Scene, read_annotations
from overpaint.dataset.photos import find_photos, match
from overpaint.dataset.planning import Job, Photo
from overpaint.dataset.records import Attempt, Judgement
from overpaint.dataset.summary import describe_plan
from overpaint.editors import require_drawing
from overpaint.flows.execution.shards import run_missing
from overpaint.flows.objects import find_objects
from overpaint.flows.publish import save
from overpaint.imaging.copies import originals
from overpaint.inputs.sources import Source, identify_all, path_text
from overpaint.object_detectors import SURE
from overpaint.runtime.errors import BadImage, SetupError
from overpaint.scanning import scoring
from overpaint.settings import Settings
from overpaint.storage.store import Store, fingerprint
from overpaint.tasks.dataset import inpaint_shard, write_shard

Plan = tuple[dict[str, Job], list[Attempt], Path | None]
"""The jobs by their keys, the rows of what is skipped, and the manifest."""


@flow(name="overpaint-dataset-build")
def build(images: Path, annotations: Path | None, settings: Settings) -> Path | None:
    """Returns the manifest whose roles gave the splits, if one did."""
    require_drawing(settings.dataset.editor)
    partition = Store.under(settings.out).partition("attempts", [scoring.VERSION, inpainting.describe(settings)])
    jobs, attempts, manifest = _plan(images, annotations, settings)
    photos = [job.photo.source for job in jobs.values()]
    problems = run_missing(
        inpaint_shard, partition, jobs, partition.holds(".json"), settings, "Inpainting", sources=photos
    )
    unwritten = {}
    for key, job in jobs.items():
        if key in problems:
            attempts.append(_skipped(job.photo.source, problems[key].reason))
            continue
        for stored in partition.load(key):
            attempts.append(_placed(Attempt(**stored), job))
            if attempts[-1].status == "kept":
                unwritten[attempts[-1].id] = attempts[-1], job.photo.source

    by_id = {attempt.id: attempt for attempt in attempts}
    failed = run_missing(
        write_shard,
        partition,
        unwritten,
        lambda key: files.is_written(by_id[key], settings.out),
        settings,
        "Saving",
        sources=photos,
    )
    by_id.update((key, _skipped(unwritten[key][1], problem.reason)) for key, problem in failed.items())
    save(list(by_id.values()), Judgement.read(settings.out), settings.out)
    return manifest


@flow(name="overpaint-dataset-plan")
def plan_build(images: Path, annotations: Path | None, settings: Settings) -> list[str]:
    """In words, since Prefect would walk through every polygon of the plan itself."""
    return describe_plan(*_plan(images, annotations, settings))


@contextmanager
def _uncollected() -> Iterator[None]:
    """Millions of annotations make no garbage, yet the cycle collector would walk through them again and again."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _plan(images: Path, annotations: Path | None, settings: Settings) -> Plan:
    sources, manifest = find_photos(images, settings.out)
    if annotations:
        with _uncollected():
            scenes = read_annotations(annotations)
        sources = list(match(scenes, sources))
        if all(source.problem for source in sources):
            raise SetupError(
                f"none of the photos that {annotations} lists is in {images}. Name the folder that holds them."
            )
        listed: Iterator[tuple[Source, Scene | str]] = zip(identify_all(sources), scenes, strict=True)
    else:
        listed = _detected(identify_all(sources), settings)

    photos: dict[str | None, Photo] = {}
    skipped = []
    for source, scene in listed:
        if source.problem or isinstance(scene, str):
            skipped.append(_skipped(source, source.problem.reason if source.problem else str(scene)))
        elif (first := photos.setdefault(source.sha256, Photo(source, scene))).scene is not scene:
            skipped.append(_skipped(source, f"it is a copy of {path_text(first.source.path)}"))
        else:
            skipped += [_skipped(source, reason) for reason in scene.broken]
    jobs = {}
    with _uncollected():
        for photo, job in zip(photos.values(), planning.plan(list(photos.values()), settings.dataset), strict=True):
            if isinstance(job, str):
                skipped.append(_skipped(photo.source, job))
            else:
                jobs[job.key] = job
    return jobs, skipped, manifest


def _detected(sources: Sequence[Source], settings: Settings) -> Iterator[tuple[Source, Scene | str]]:
    settled = list(find_objects(sources, settings))
    distinct = set(originals({found.thumbnail: one.path for one, found in settled if not isinstance(found, BadImage)}))
    for index, (source, found) in enumerate(settled):
        if isinstance(found, BadImage) or found.thumbnail not in distinct:
            yield source, found.reason if isinstance(found, BadImage) else "it is another photo, saved again or resized"
        else:
            sure = (obj for obj in found.objects if obj.confidence >= SURE)
            instances = [Instance(number, obj.name, obj.box) for number, obj in enumerate(sure)]
            yield source, Scene(index, source.path.name, found.size, instances)


def _skipped(source: Source, reason: str) -> Attempt:
    photo = path_text(source.path)
    return Attempt(id=fingerprint([photo, reason]), status="skipped", reason=reason, photo=photo, sha256=source.sha256)


def _placed(attempt: Attempt, job: Job) -> Attempt:
    """Adds what may change without the attempt having to be made again."""
    source, donor = job.photo.source, job.draws[(attempt.number or 1) - 1].donor
    attempt.photo, attempt.sha256, attempt.split = path_text(source.path), source.sha256, job.split
    attempt.photo_index, attempt.object_index = job.photo.scene.index, job.target.index
    attempt.donor = donor and path_text(donor.photo.source.path)
    if attempt.status != "kept" or not attempt.box:
        return attempt
    attempt.others = inpainting.bystanders(job, attempt.box)
    return files.with_paths(attempt)
