"""Photos in, a dataset of verified inpainted objects out; and such datasets to and from other formats."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from prefect import flow

from overpaint import scoring
from overpaint.copies import originals
from overpaint.dataset import exchange, files, inpainting, planning
from overpaint.dataset.annotations import Instance, Scene, read_annotations
from overpaint.dataset.photos import find_photos, match
from overpaint.dataset.planning import Job, Photo
from overpaint.dataset.receipts import describe_plan
from overpaint.dataset.records import Answer, Attempt, Judgement, consensus, read_attempts, read_kept
from overpaint.db.connection import open_database
from overpaint.db.datasets import record_dataset
from overpaint.editors import require_drawing
from overpaint.errors import BadImage, SetupError
from overpaint.finders import SURE
from overpaint.flows.objects import find_objects
from overpaint.flows.shards import fill
from overpaint.inputs import Source, identify_all, path_text
from overpaint.settings import Settings
from overpaint.store import Store, fingerprint, require_empty
from overpaint.tasks.dataset import inpaint_shard, write_shard

Plan = tuple[dict[str, Job], list[Attempt], Path | None]
"""The jobs by their keys, the rows of what is skipped, and the manifest."""


@flow(name="overpaint-dataset-build")
def build(images: Path, annotations: Path | None, settings: Settings) -> Path | None:
    """Returns the manifest whose roles gave the splits, if one did."""
    require_drawing(settings.dataset.editor)
    shelf = Store.under(settings.out).shelf("attempts", [scoring.VERSION, inpainting.describe(settings)])
    jobs, attempts, manifest = _plan(images, annotations, settings)
    problems = fill(inpaint_shard, shelf, jobs, shelf.holds(".json"), settings, "Inpainting")
    unwritten = {}
    for key, job in jobs.items():
        if key in problems:
            attempts.append(_skipped(job.photo.source, problems[key].reason))
            continue
        for stored in shelf.load(key):
            attempts.append(_placed(Attempt(**stored), job))
            if attempts[-1].status == "kept":
                unwritten[attempts[-1].id] = attempts[-1], job.photo.source

    by_id = {attempt.id: attempt for attempt in attempts}
    failed = fill(
        write_shard, shelf, unwritten, lambda key: files.is_written(by_id[key], settings.out), settings, "Saving"
    )
    by_id.update((key, _skipped(unwritten[key][1], problem.reason)) for key, problem in failed.items())
    _save(list(by_id.values()), Judgement.read(settings.out), settings.out)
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
            sure = (thing for thing in found.things if thing.confidence >= SURE)
            instances = [Instance(number, thing.name, thing.box) for number, thing in enumerate(sure)]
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


def _save(attempts: Sequence[Attempt], judgements: Sequence[Judgement], folder: Path) -> None:
    """Images of an earlier build go, or they would leak into other splits. Their patches stay in the store."""
    kept = [attempt for attempt in attempts if attempt.status == "kept"]
    ids = {attempt.id for attempt in kept}
    for old in (old for old in Attempt.read(folder) if old.patch_path and old.image_path and old.id not in ids):
        for column in files.FOLDERS:
            (folder / getattr(files.with_paths(old), column)).unlink(missing_ok=True)
    Attempt.write(folder, attempts)
    if judgements:
        Judgement.write(folder, (judgement for judgement in judgements if judgement.id in ids))
    files.write_manifest(kept, folder)
    for name in files.FOLDERS.values():
        (folder / name).mkdir(exist_ok=True)


def publish(folder: Path) -> None:
    """Brings the card, the contact sheet and the database in line with the dataset's records."""
    attempts, judgements = read_attempts(folder), Judgement.read(folder)
    files.write_overview(attempts, judgements, folder, folder)
    with open_database(folder) as db:
        record_dataset(db, attempts, judgements, Answer.read(folder))


def record(folder: Path, out: Path) -> None:
    with open_database(out) as db:
        record_dataset(db, read_attempts(folder), Judgement.read(folder), Answer.read(folder))


def require_own_folder(folder: Path) -> None:
    """A dataset writes README.md and manifest.csv, which must never replace someone's own."""
    if not (folder / Attempt.FILE).exists():
        for name in (name for name in ("README.md", "manifest.csv", "contact-sheet.png") if (folder / name).exists()):
            raise SetupError(f"{folder / name} is not a dataset's, and would be overwritten. Choose another --out.")


def export(folder: Path, format: str, target: Path) -> int:
    if format not in exchange.FORMATS:
        raise SetupError(f"there is no format {format!r}; choose one of {', '.join(exchange.FORMATS)}")
    require_empty(target)
    kept, judgements = read_kept(folder), Judgement.read(folder)
    exchange.FORMATS[format](kept, consensus(judgements), folder, target)
    files.write_overview(read_attempts(folder), judgements, folder, target)
    return len(kept)


def import_release(release: Path, folder: Path) -> list[Attempt]:
    require_empty(folder)
    attempts, judgements = exchange.read_release(release)
    _save(attempts, judgements, folder)
    return attempts
