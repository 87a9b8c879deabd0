"""Scores each image under every variant of a benchmark, with one reconstruction for all that need it."""

import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from overpaint.bench.plan import Variant
from overpaint.conditions import degrade
from overpaint.errors import BadImage
from overpaint.images import encode, open_image, upright_rgb
from overpaint.inputs import Source, read_content
from overpaint.scoring import Outcome, examine_one
from overpaint.store import Shelf, Store, write_atomically
from overpaint.tasks.shard import Problems, Shard, decoded_sources, shard_task
from overpaint.texture import BLOCK, lack_of_evidence
from overpaint.workspace import Workspace

Job = tuple[Variant, Shelf]
TWIN_SIDE = 512  # px at most


def score_files(jobs: Sequence[Job], sha256: str, source: Source) -> dict[Path, Variant]:
    return {shelf.path(sha256, ".json"): variant for variant, shelf in jobs if variant.applies_to(source.role)}


@shard_task
def bench_shard(shard: Shard) -> Problems:
    """The shard's own shelf gets each file's format and size, and those of its jobs the scores."""
    problems = {}
    workspace = Workspace(Store.under(shard.settings.out))
    for sha256, source in shard.sources.items():
        by_condition: dict[str, dict[Path, Variant]] = defaultdict(dict)
        for file, variant in score_files(shard.details, sha256, source).items():
            if not file.exists():
                by_condition[variant.condition][file] = variant
        try:
            image = open_image(read_content(source))
            photo = upright_rgb(image)
            for condition, variants in by_condition.items():
                with workspace.shared():
                    _score(degrade(photo, condition), variants)
        except BadImage as problem:
            problems[sha256] = BadImage(problem.reason, problem.status)
            continue
        facts = {"format": image.format, "width": photo.width, "height": photo.height}
        write_atomically(
            shard.shelf.path(sha256, ".json"), json.dumps(facts | {"problem": lack_of_evidence(photo)}).encode()
        )
    return problems


def _score(picture: Image.Image, variants: dict[Path, Variant]) -> None:
    abstention = lack_of_evidence(picture)
    for file, variant in variants.items():
        outcome = Outcome(*picture.size) if abstention else examine_one(picture, variant.settings)
        if isinstance(outcome, BadImage):
            raise outcome
        record = {"score": outcome.evidence and outcome.evidence.score, "edits": outcome.edits}
        write_atomically(file, json.dumps(record, default=vars).encode())


@shard_task
def twin_shard(shard: Shard) -> Problems:
    """The centre of each photo, and its reconstruction by the autoencoder that the shard names."""
    from overpaint.engine.autoencoder import load_autoencoder
    from overpaint.engine.hardware import Hardware

    problems: Problems = {}
    for sha256, photo in decoded_sources(shard, problems):
        if reason := lack_of_evidence(photo):
            problems[sha256] = BadImage(reason)
            continue
        width, height = (min(side, TWIN_SIDE) // BLOCK * BLOCK for side in photo.size)
        left, top = (
            (side - kept) // (2 * BLOCK) * BLOCK for side, kept in zip(photo.size, (width, height), strict=True)
        )
        real = np.asarray(photo.crop((left, top, left + width, top + height)))
        (fake,) = load_autoencoder(shard.details, Hardware.of(shard.settings)).reconstruct([real])
        for suffix, pixels in ((".real.png", real), (".png", fake)):
            write_atomically(shard.shelf.path(sha256, suffix), encode(Image.fromarray(pixels), "PNG"))
    return problems
