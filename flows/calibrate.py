"""Real photos in, a calibration out."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from prefect import flow
from pydantic import Field, FiniteFloat, TypeAdapter

from overpaint.db import FILENAME, queries
from overpaint.detectors import find_detector
from overpaint.flows.execution.shards import cached_files
from overpaint.imaging import conditions, screens
from overpaint.imaging.copies import first_copies, originals
from overpaint.inputs.sources import discover
from overpaint.inputs.unpacking import unpack_all
from overpaint.scanning import scoring
from overpaint.scanning.calibrated import CalibrationSummary
from overpaint.scanning.calibration import Calibration, calibration_path, require_photos, require_replaceable
from overpaint.settings import Settings
from overpaint.storage.store import Partition
from overpaint.tasks.calibrate import score_conditions_shard, thumbnail_shard


@flow(name="overpaint-calibrate")
def calibrate(paths: Sequence[Path | str], settings: Settings) -> CalibrationSummary:
    inputs = discover(paths, containers=True)
    meant = [one for one in inputs.sources if one.role in (None, "calibrate")]
    files = unpack_all(replace(inputs, sources=meant, allow_empty=True))
    not_real = _labelled_otherwise(settings.out) | {one.sha256 for one in files if one.label not in (None, "real")}
    real = {one.sha256: one for one in files if one.sha256 and one.sha256 not in not_real}
    left_out = ", without those that have another label or role," * (
        len(meant) < len(inputs.sources) or any(one.sha256 in not_real for one in files if one.sha256)
    )
    require_photos(len(real), settings.fpr, f"the input{left_out}")
    described = scoring.configuration(settings)
    path = settings.calibration or calibration_path(settings.out, described)
    require_replaceable(path, bool(settings.calibration), described, len(real))
    store = settings.open_store()

    # Weights score the photos that they were trained on too low, which would let more false alarms through.
    seen = tuple(getattr(find_detector(settings.detector), "trained_on", lambda _: ())(settings))
    photos = {sha256: photo for sha256, photo in real.items() if not sha256.startswith(seen)}
    partition = store.partition("thumbnails", scoring.VERSION)
    _drop_damaged(partition, ".grey", photos, lambda content: first_copies([content]))
    thumbnails = cached_files(thumbnail_shard, partition, ".grey", photos, settings, "Finding copies")
    distinct = [file.stem for file in originals({file: photos[key].file for key, file in thumbnails.items()})]
    require_photos(len(distinct), settings.fpr, "the input, without copies, unreadable files and training photos,")

    chosen = [name for name in conditions.CONDITIONS if name in settings.calibrate.conditions]
    partition = store.partition("condition-scores", [described, conditions.VERSION, screens.VERSION, chosen])
    whole: TypeAdapter[object] = TypeAdapter(Annotated[dict[str, FiniteFloat | None], Field(min_length=len(chosen))])
    _drop_damaged(partition, ".json", distinct, whole.validate_json)
    scored = cached_files(
        score_conditions_shard, partition, ".json", {key: photos[key] for key in distinct}, settings, "Scoring"
    )
    rows = list(map(partition.load, scored))
    scores = {name: [row[name] for row in rows if row[name] is not None] for name in chosen}
    calibration = Calibration(configuration=described, scores=scores)
    require_photos(calibration.photos, settings.fpr, "the input, without tiny, flat and saturated photos,")

    require_replaceable(path, bool(settings.calibration), described, calibration.photos)
    calibration.save(path)
    return CalibrationSummary(path, len(files), calibration.photos)


def _labelled_otherwise(out: Path) -> set[str]:
    if not (out / FILENAME).exists():
        return set()
    with queries.reading(out) as db:
        return queries.not_real(db)


def _drop_damaged(partition: Partition, suffix: str, keys: Iterable[str], parse: Callable[[bytes], object]) -> None:
    """So that they are made again."""
    for file in (partition.path(key, suffix) for key in keys):
        try:
            parse(file.read_bytes())
        except FileNotFoundError:
            pass
        except ValueError:
            file.unlink(missing_ok=True)
