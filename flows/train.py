"""Real photos in, weights for `trace` out."""

import math
from collections.abc import Sequence
from pathlib import Path

from prefect import Task, flow

from overpaint.detectors import turn
from overpaint.engine import hub
from overpaint.flows.execution.shards import cached_files
from overpaint.flows.execution.workers import run
from overpaint.inputs.sources import by_content, discover_real
from overpaint.runtime.errors import SetupError
from overpaint.settings import Settings
from overpaint.storage.store import fingerprint, write_atomically
from overpaint.tasks import train as steps
from overpaint.training import fit_fusion, fit_grain, fit_region, fit_seams, fit_structure, pairs, roughen

_HELD_OUT_ONE_IN = 12  # chosen by content, so that a photo never changes sides
_FEWEST_HELD_OUT = 3
_ROUGH_REPEATS = 3


@flow(name="overpaint-train")
def train(paths: Sequence[Path | str], settings: Settings) -> Path:
    photos = by_content(discover_real(paths, "train"))
    _require(len(photos) >= _HELD_OUT_ONE_IN)
    sides = sorted((int(sha256[:4], 16) % _HELD_OUT_ONE_IN, sha256) for sha256 in photos)
    held_out = {key: photos[key] for rank, (side, key) in enumerate(sides) if side == 0 or rank < _FEWEST_HELD_OUT}
    fitted = {sha256: photos[sha256] for sha256 in sorted(photos.keys() - held_out.keys())}
    store, train = settings.open_store(), settings.train

    recipe = {"version": pairs.VERSION, "seed": train.seed, "autoencoders": [hub.pin(n) for n in train.autoencoders]}
    wanted = {f"{sha256}-{round_}": photo for round_ in range(train.rounds) for sha256, photo in photos.items()}
    made = cached_files(steps.pairs_shard, store.partition("pairs", recipe), ".npz", wanted, settings, "Making pairs")
    faithful = {key: path for key, path in made.items() if wanted[key].sha256 not in held_out}
    unseen = [path for key, path in made.items() if key not in faithful]
    wanted = {f"{sha256}-rough": photos[sha256] for sha256 in list(fitted)[::2]}
    partition = store.partition("rough-pairs", [recipe, roughen.VERSION])
    rough = cached_files(steps.pairs_shard, partition, ".npz", wanted, settings, "Making rough pairs", True)
    _require(all(any(map(pairs.unpack, files)) for files in (unseen, rough.values())))

    features = [fit_structure.VERSION, hub.pin(hub.DINOV2), train.seed]
    measured = []
    for files, count in ((faithful, train.structure_steps), (rough, math.ceil(train.structure_steps / 4))):
        partition, names = (
            store.partition("features", [features, store.names(files.values())]),
            [*steps.feature_files(count)],
        )
        measured.append(
            run(steps.measure_structure, partition, names, settings, pair_files=[*files.values()], count=count)
        )

    def fit(task: Task[..., None], step: str, origin: object, **parameters: object) -> Path:
        return run(task, store.partition(step, origin), [steps.WEIGHTS], settings, **parameters)[0]

    origin: list[object] = [*map(store.names, measured)]
    structure = fit(steps.solve_structure, "structure", origin, faithful=measured[0], rough=measured[1])

    both = [*faithful.values(), *rough.values()]
    grain = fit(steps.train_grain, "grain", [fit_grain.VERSION, train.grain_steps, store.names(both)], pair_files=both)
    origin = [fit_seams.VERSION, train.seam_steps, store.names([grain])]
    seams = fit(steps.train_seams, "seams", origin, pair_files=both, grain=grain)

    often_rough = [*faithful.values(), *list(rough.values()) * _ROUGH_REPEATS]
    origin = [fit_region.VERSION, train.region_steps, store.names([structure, *both])]
    region = fit(steps.train_region, "region", origin, pair_files=often_rough, readouts=structure)

    parts, tested = (
        {"structure": structure, "grain": seams, "region": region},
        [held_out[key] for key in sorted(held_out)],
    )
    origin = [fit_fusion.VERSION, store.names([*parts.values(), *unseen]), turn.describe(settings)]
    weights = fit(steps.assemble, "trace", origin, parts=parts, pair_files=unseen, photos=tested, seen=[*photos])
    # Named by its origin, so that training again never replaces weights that scans and calibrations refer to.
    target = settings.out / f"trace-{fingerprint(origin)[:8]}.safetensors"
    write_atomically(target, weights.read_bytes())
    return target


def _require(enough: bool) -> None:
    if not enough:
        raise SetupError(
            f"too few photos of {pairs.SIDE} px or more on each side: training needs {_HELD_OUT_ONE_IN}, and is "
            "of use only with hundreds. Add real photos."
        )
