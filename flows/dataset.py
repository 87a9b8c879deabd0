"""Photos in, a dataset of verified inpainted objects out."""

from pathlib import Path

from prefect import flow

from overpaint.dataset import building, files, inpainting
from overpaint.dataset.photos import find_photos
from overpaint.dataset.records import Judgement
from overpaint.dataset.summary import describe_plan
from overpaint.editors import require_drawing
from overpaint.flows.execution.shards import run_missing
from overpaint.flows.objects import find_objects
from overpaint.inputs.sources import identify_all
from overpaint.scanning import scoring
from overpaint.settings import Settings
from overpaint.storage.store import Store
from overpaint.tasks.dataset import inpaint_shard, write_shard


@flow(name="overpaint-dataset-build")
def build(images: Path, annotations: Path | None, settings: Settings) -> Path | None:
    """Returns the manifest whose roles gave the splits, if one did."""
    require_drawing(settings.dataset.editor)
    partition = Store.under(settings.out).partition("attempts", [scoring.VERSION, inpainting.describe(settings)])
    plan, manifest = _plan(images, annotations, settings)

    is_stored = partition.holds(".json")
    problems = run_missing(inpaint_shard, partition, plan.jobs, is_stored, settings, "Inpainting", sources=plan.photos)
    attempts, kept = building.load_attempts(plan, partition, problems)

    def is_written(id_: str) -> bool:
        return files.is_written(attempts[id_], settings.out)

    problems = run_missing(write_shard, partition, kept, is_written, settings, "Saving", sources=plan.photos)
    files.save(building.without_unsaved(attempts, kept, problems), Judgement.read(settings.out), settings.out)
    return manifest


@flow(name="overpaint-dataset-plan")
def plan_build(images: Path, annotations: Path | None, settings: Settings) -> list[str]:
    """In words, since Prefect would walk through every polygon of the plan itself."""
    plan, manifest = _plan(images, annotations, settings)
    return describe_plan(plan.jobs, plan.skipped, manifest)


def _plan(images: Path, annotations: Path | None, settings: Settings) -> tuple[building.Plan, Path | None]:
    sources, manifest = find_photos(images, settings.out)
    if annotations:
        scenes = building.annotated_scenes(sources, annotations, images)
    else:
        scenes = building.detected_scenes(list(find_objects(identify_all(sources), settings)))
    return building.make_plan(scenes, settings.dataset), manifest
