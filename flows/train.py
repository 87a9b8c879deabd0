"""Real photos in, weights for `trace` out."""

import math
from pathlib import Path

from prefect import flow
from prefect.utilities.annotations import quote

from overpaint import hub
from overpaint.detectors import turn
from overpaint.errors import SetupError
from overpaint.flows.shards import RUNNER, ensure
from overpaint.inputs import by_content, discover_real
from overpaint.settings import Settings
from overpaint.store import Store, fingerprint, write_atomically
from overpaint.tasks import train as steps
from overpaint.training import fit_fusion, fit_grain, fit_region, fit_seams, fit_structure, pairs, roughen

_HELD_OUT_ONE_IN = 12  # chosen by content, so that a photo never changes sides
_FEWEST_HELD_OUT = 3
_ROUGH_REPEATS = 3


@flow(name="overpaint-train", task_runner=RUNNER)
def train(paths: list[Path], settings: Settings) -> Path:
    photos = by_content(discover_real(paths, "train"))
    _require(len(photos) >= _HELD_OUT_ONE_IN)
    sides = sorted((int(sha256[:4], 16) % _HELD_OUT_ONE_IN, sha256) for sha256 in photos)
    held_out = {key: photos[key] for rank, (side, key) in enumerate(sides) if side == 0 or rank < _FEWEST_HELD_OUT}
    fitted = {sha256: photos[sha256] for sha256 in sorted(photos.keys() - held_out.keys())}
    store, train = Store.under(settings.out), settings.train

    recipe = {"version": pairs.VERSION, "seed": train.seed, "autoencoders": [hub.pin(n) for n in train.autoencoders]}
    wanted = {f"{sha256}-{round_}": photo for round_ in range(train.rounds) for sha256, photo in photos.items()}
    made = ensure(steps.pairs_shard, store.shelf("pairs", recipe), ".npz", wanted, settings, "Making pairs")
    faithful = {key: path for key, path in made.items() if wanted[key].sha256 not in held_out}
    unseen = [path for key, path in made.items() if key not in faithful]
    wanted = {f"{sha256}-rough": photos[sha256] for sha256 in list(fitted)[::2]}
    shelf = store.shelf("rough-pairs", [recipe, roughen.VERSION])
    rough = ensure(steps.rough_pairs_shard, shelf, ".npz", wanted, settings, "Making rough pairs")
    _require(all(any(map(pairs.unpack, files)) for files in (unseen, rough.values())))

    features = [fit_structure.VERSION, hub.pin(hub.DINOV2), train.seed]
    measured = []
    for files, count in ((faithful, train.structure_steps), (rough, math.ceil(train.structure_steps / 4))):
        shelf = store.shelf("features", [features, store.names(files.values())])
        measured.append(steps.measure_structure(quote(list(files.values())), count, shelf, settings))
    shelf = store.shelf("structure", [*map(store.names, measured)])
    parts = {"structure": steps.solve_structure(measured[0], measured[1], shelf)}

    both = [*faithful.values(), *rough.values()]
    shelf = store.shelf("grain", [fit_grain.VERSION, train.grain_steps, store.names(both)])
    grain = steps.train_grain(quote(both), shelf, settings)
    shelf = store.shelf("seams", [fit_seams.VERSION, train.seam_steps, store.names([grain])])
    parts["grain"] = steps.train_seams(quote(both), grain, shelf, settings)

    often_rough = [*faithful.values(), *list(rough.values()) * _ROUGH_REPEATS]
    shelf = store.shelf("region", [fit_region.VERSION, train.region_steps, store.names([parts["structure"], *both])])
    parts["region"] = steps.train_region(quote(often_rough), parts["structure"], shelf, settings)

    origin = [fit_fusion.VERSION, store.names([*parts.values(), *unseen]), turn.describe(settings)]
    unseen_photos = [held_out[sha256] for sha256 in sorted(held_out)]
    weights = steps.assemble(
        parts, quote(unseen), quote(unseen_photos), quote(list(photos)), store.shelf("trace", origin), settings
    )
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
