"""The steps of training. Each writes to the store, and the long ones resume where they stopped."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from prefect import task
from safetensors.torch import load_file, save

from overpaint.detectors import turn
from overpaint.engine.autoencoder import load_autoencoder
from overpaint.engine.hardware import Hardware
from overpaint.engine.tracer import Tracer
from overpaint.errors import BadImage
from overpaint.images import open_image
from overpaint.inputs import Source, read_content
from overpaint.interrupts import raise_if_interrupted
from overpaint.progress import progress_bar
from overpaint.scoring import decode
from overpaint.settings import Settings
from overpaint.store import Shelf, fingerprint, write_atomically
from overpaint.tasks.shard import Problems, Shard, shard_task
from overpaint.training import fit_grain, fit_structure
from overpaint.training.fit_fusion import fit_fusion
from overpaint.training.pairs import Pair, make_pairs, pack, unpack
from overpaint.training.roughen import roughen
from overpaint.weights import CARD_KEY, DIGEST, Card

_STEPS_A_FILE = 50


@shard_task
def pairs_shard(shard: Shard) -> Problems:
    return _make_pairs(shard, rough=False)


@shard_task
def rough_pairs_shard(shard: Shard) -> Problems:
    return _make_pairs(shard, rough=True)


def _make_pairs(shard: Shard, rough: bool) -> Problems:
    train, problems = shard.settings.train, {}
    autoencoders = [load_autoencoder(name, Hardware.of(shard.settings)) for name in train.autoencoders]
    for key, source in shard.sources.items():
        raise_if_interrupted()
        seed = f"{train.seed}-{key}"
        edit = partial(roughen, seed=int(fingerprint(seed), 16)) if rough else None
        reconstructors = [partial(autoencoder.reconstruct, edit=edit) for autoencoder in autoencoders]
        try:
            pairs = list(make_pairs(open_image(read_content(source)), seed, reconstructors))
            write_atomically(shard.shelf.path(key, ".npz"), pack(pairs))
        except BadImage as problem:
            problems[key] = BadImage(problem.reason, problem.status)
    return problems


@task
def train_grain(pair_files: Sequence[Path], shelf: Shelf, settings: Settings) -> Path:
    target, checkpoint = shelf.folder / "weights.safetensors", shelf.folder / "weights.checkpoint"
    if not target.exists():
        train = settings.train
        with progress_bar("Training on grain", train.grain_steps) as show:
            pairs = _load(pair_files)
            weights = fit_grain.fit_grain(pairs, train.grain_steps, train.seed, Hardware.of(settings), checkpoint, show)
        write_atomically(target, save(weights))
        checkpoint.unlink(missing_ok=True)
    return target


@task
def measure_structure(pair_files: Sequence[Path], count: int, shelf: Shelf, settings: Settings) -> list[Path]:
    steps = range(count)
    parts = [steps[start : start + _STEPS_A_FILE] for start in steps[::_STEPS_A_FILE]]
    files = [shelf.folder / f"{part.start}-{part.stop}.safetensors" for part in parts]
    if all(file.exists() for file in files):
        return files
    pairs = _load(pair_files)
    with progress_bar("Measuring structure", count) as show:
        for file, part in zip(files, parts, strict=True):
            if not file.exists():
                rows = fit_structure.measure(pairs, part, settings.train.seed, Hardware.of(settings))
                write_atomically(file, save(rows))
            show(part.stop)
    return files


@task
def solve_structure(faithful: Sequence[Path], rough: Sequence[Path], shelf: Shelf) -> Path:
    target = shelf.folder / "weights.safetensors"
    if not target.exists():
        write_atomically(target, save(fit_structure.solve(faithful, rough)))
    return target


@task
def assemble(
    halves: dict[str, Path],
    pair_files: Sequence[Path],
    photos: Sequence[Source],
    seen: Sequence[str],
    shelf: Shelf,
    settings: Settings,
) -> Path:
    """Joins the two halves in one file, with the fusion that the held-out pairs and photos give."""
    target = shelf.folder / "weights.safetensors"
    if not target.exists():
        weights = {f"{half}.{key}": value for half, path in halves.items() for key, value in load_file(path).items()}
        pictures = (decoded[0] for decoded in map(decode, photos) if not isinstance(decoded, BadImage))
        tracer = Tracer(weights, Hardware.of(settings))
        fusion = fit_fusion(
            tracer, _load(pair_files), pictures, lambda p: turn.detect([p], settings)[0].score, settings.train.seed
        )
        card = Card(
            fusion=fusion, recipe=settings.train.model_dump(), photos=sorted(sha256[:DIGEST] for sha256 in seen)
        )
        write_atomically(target, save(weights, {CARD_KEY: card.model_dump_json()}))
    return target


def _load(pair_files: Sequence[Path]) -> list[Pair]:
    return [pair for path in pair_files for pair in unpack(path)]
