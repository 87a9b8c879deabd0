"""The steps of COinCO's context tasks."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image
from prefect import task
from safetensors.torch import save

from overpaint.context import distilling, predicting
from overpaint.context.objects import neighbours
from overpaint.dataset.files import open_file
from overpaint.engine.autoencoder import load_autoencoder
from overpaint.engine.hardware import Hardware, to_tensor
from overpaint.engine.vlm import load_vlm
from overpaint.errors import BadImage
from overpaint.interrupts import raise_if_interrupted
from overpaint.judges import students
from overpaint.progress import progress_bar
from overpaint.settings import Settings
from overpaint.store import write_atomically
from overpaint.tasks.shard import Problems, Shard, shard_task


@task
def teach_student(criterion: str, lessons: Sequence[distilling.Lesson], folder: Path, settings: Settings) -> None:
    if not (folder / students.WEIGHTS).exists():
        vlm = load_vlm(settings.students.model, Hardware.of(settings))
        with progress_bar(f"Teaching {criterion}", settings.students.steps) as show:
            distilling.teach(vlm, criterion, lessons, settings.students, folder, show)


@shard_task
def latents_shard(shard: Shard) -> Problems:
    """The posterior means of each edited image and of its mask, as one row."""
    autoencoder, problems = load_autoencoder(shard.settings.edits.autoencoder, Hardware.of(shard.settings)), {}
    for key in shard.sources:
        raise_if_interrupted()
        attempt = shard.details[key]
        try:
            pair = [open_file(shard.settings.out / path) for path in (attempt.image_path, attempt.mask_path)]
        except BadImage as problem:
            problems[key] = BadImage(problem.reason, problem.status)
            continue
        small = [np.asarray(picture.resize((predicting.SIDE,) * 2, Image.Resampling.BILINEAR)) for picture in pair]
        latents = autoencoder.encode(to_tensor(small)).flatten().half().cpu()
        write_atomically(shard.shelf.path(key, ".safetensors"), save({"latents": latents}))
    return problems


@shard_task
def neighbours_shard(shard: Shard) -> Problems:
    problems = {}
    for key in shard.sources:
        raise_if_interrupted()
        attempt = shard.details[key]
        try:
            found = neighbours(open_file(shard.settings.out / attempt.image_path), attempt.box, shard.settings)
            write_atomically(shard.shelf.path(key, ".json"), json.dumps(found).encode())
        except BadImage as problem:
            problems[key] = BadImage(problem.reason, problem.status)
    return problems
