"""The steps of training. Each writes to the store, and the long ones resume where they stopped."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from prefect import task
from safetensors.torch import load, save
from torch import Tensor

from overpaint.engine.autoencoder import load_autoencoder
from overpaint.engine.hardware import Hardware
from overpaint.imaging.images import open_image
from overpaint.inputs.sources import Source, read_content
from overpaint.runtime.errors import BadImage
from overpaint.runtime.progress import progress_bar
from overpaint.scanning.scoring import decode
from overpaint.settings import Settings
from overpaint.storage.store import Partition, fingerprint, write_atomically
from overpaint.tasks.shard import Shard, item_task
from overpaint.tracer.reader import Tracer
from overpaint.tracer.weights import CARD_KEY, DIGEST, Card
from overpaint.training import fit_grain, fit_region, fit_seams, fit_structure
from overpaint.training.fit_fusion import fit_fusion
from overpaint.training.pairs import Pair, make_pairs, pack, unpack
from overpaint.training.roughen import roughen

WEIGHTS = "weights.safetensors"
_STEPS_A_FILE = 50


@item_task
def pairs_shard(shard: Shard[Source], key: str, source: Source) -> None:
    """The shard says whether to roughen the latents."""
    train = shard.settings.train
    autoencoders = [load_autoencoder(name, Hardware.of(shard.settings)) for name in train.autoencoders]
    seed = f"{train.seed}-{key}"
    edit = partial(roughen, seed=int(fingerprint(seed), 16)) if shard.details else None
    reconstructors = [partial(autoencoder.reconstruct, edit=edit) for autoencoder in autoencoders]
    pairs = list(make_pairs(open_image(read_content(source)), seed, reconstructors))
    write_atomically(shard.partition.path(key, ".npz"), pack(pairs))


@task
def train_grain(pair_files: Sequence[Path], partition: Partition, settings: Settings) -> None:
    _descend("grain", fit_grain.fit_grain, pair_files, settings.train.grain_steps, partition, settings)


@task
def train_seams(pair_files: Sequence[Path], grain: Path, partition: Partition, settings: Settings) -> None:
    fit = partial(fit_seams.fit_seams, start=load(grain.read_bytes()))
    _descend("seams", fit, pair_files, settings.train.seam_steps, partition, settings)


@task
def train_region(pair_files: Sequence[Path], readouts: Path, partition: Partition, settings: Settings) -> None:
    fit = partial(fit_region.fit_region, start=load(readouts.read_bytes()))
    _descend("regions", fit, pair_files, settings.train.region_steps, partition, settings)


def _descend(
    name: str,
    fit: Callable[..., dict[str, Tensor]],
    pair_files: Sequence[Path],
    steps: int,
    partition: Partition,
    settings: Settings,
) -> None:
    checkpoint, hardware, seed = partition.folder / "weights.checkpoint", Hardware.of(settings), settings.train.seed
    with progress_bar(f"Training on {name}", steps) as show:
        weights = fit(_load(pair_files), steps=steps, seed=seed, hardware=hardware, checkpoint=checkpoint, show=show)
    write_atomically(partition.folder / WEIGHTS, save(weights))
    checkpoint.unlink(missing_ok=True)


def feature_files(count: int) -> dict[str, range]:
    """By name, each with its steps."""
    parts = (range(count)[start:][:_STEPS_A_FILE] for start in range(0, count, _STEPS_A_FILE))
    return {f"{part.start}-{part.stop}.safetensors": part for part in parts}


@task
def measure_structure(pair_files: Sequence[Path], count: int, partition: Partition, settings: Settings) -> None:
    pairs = _load(pair_files)
    with progress_bar("Measuring structure", count) as show:
        for name, part in feature_files(count).items():
            if not (file := partition.folder / name).exists():
                rows = fit_structure.measure(pairs, part, settings.train.seed, Hardware.of(settings))
                write_atomically(file, save(rows))
            show(part.stop)


@task
def solve_structure(faithful: Sequence[Path], rough: Sequence[Path], partition: Partition, settings: Settings) -> None:
    write_atomically(partition.folder / WEIGHTS, save(fit_structure.solve(faithful, rough)))


@task
def assemble(
    parts: dict[str, Path],
    pair_files: Sequence[Path],
    photos: Sequence[Source],
    seen: Sequence[str],
    partition: Partition,
    settings: Settings,
) -> None:
    """Joins the parts in one file, with the fusion that the held-out pairs and photos give."""
    weights = {f"{part}.{key}": value for part, path in parts.items() for key, value in load(path.read_bytes()).items()}
    pictures = (decoded[0] for decoded in map(decode, photos) if not isinstance(decoded, BadImage))
    tracer = Tracer(weights, Hardware.of(settings))
    fusion = fit_fusion(tracer, _load(pair_files), pictures, settings.train.seed)
    card = Card(fusion=fusion, recipe=settings.train.model_dump(), photos=sorted(sha256[:DIGEST] for sha256 in seen))
    write_atomically(partition.folder / WEIGHTS, save(weights, {CARD_KEY: card.model_dump_json()}))


def _load(pair_files: Sequence[Path]) -> list[Pair]:
    return [pair for path in pair_files for pair in unpack(path)]
