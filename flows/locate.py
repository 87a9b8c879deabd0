"""Edited images and their masks in, the pixel metrics of our maps and of other tools' out."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
from PIL import Image
from prefect import flow

from overpaint.context.objects import rate_objects
from overpaint.db.connection import open_database
from overpaint.db.localizations import record_localization
from overpaint.detectors import find_detector
from overpaint.flows.objects import Found, find_objects
from overpaint.flows.outcomes import Outcomes, find_outcomes
from overpaint.imaging.masks import Mask
from overpaint.inputs.sources import Source, identify_all, path_text, read_picture
from overpaint.locating import enhancing, figures, results
from overpaint.locating.maps import find_map, read_map
from overpaint.locating.metrics import Map, pixel_metrics
from overpaint.locating.results import Figures
from overpaint.locating.subjects import Subject, read_subjects
from overpaint.output.tabular import write_metrics
from overpaint.runtime.errors import BadImage, SetupError
from overpaint.runtime.progress import progress_bar
from overpaint.scanning.records import outcome_partition
from overpaint.scanning.scoring import configuration
from overpaint.settings import Settings
from overpaint.storage.store import replacing, write_atomically

REPORT = "locate"


@flow(name="overpaint-locate")
def locate(dataset: Path, settings: Settings) -> results.Means:
    """Writes the report. One map is in memory at a time."""
    subjects, folder, settings = read_subjects(dataset, settings), settings.out / REPORT, checked(settings)
    sources = identify_all([Source(subject.path) for subject in subjects])
    partition = outcome_partition(settings.open_store(), configuration(settings))
    contents = {source.sha256: source for source in sources if source.sha256}
    outcomes = {key: one for part, _ in find_outcomes(contents, partition, settings) for key, one in part.items()}
    objects = (found for _, found in find_objects(sources, settings)) if settings.evaluation.gammas else None

    shown: list[dict[str, Image.Image]] = []
    with replacing(folder / results.FILE) as file, progress_bar("Measuring", len(subjects)) as show:
        for done, (subject, source) in enumerate(zip(subjects, sources, strict=True), 1):
            pictures: dict[str, Image.Image] | None = {} if subject.mask and len(shown) < figures.EXAMPLES else None
            rows = _measure(subject, source, outcomes, next(objects) if objects else None, settings, pictures)
            file.writelines(row.model_dump_json(exclude_none=False).encode() + b"\n" for row in rows)
            shown += [pictures] if pictures else []
            show(done)
    table = results.means(results.read_figures(folder))
    if not any("f1" in row for row in table.values()):
        raise SetupError(f"no map could be scored ({next(results.read_figures(folder)).problem}).")
    write_metrics({key[0]: row for key, row in table.items() if key[1] == enhancing.PLAIN}, folder / "metrics.json")
    write_atomically(folder / "table.md", results.markdown(table).encode())
    write_atomically(folder / "enhancement.png", figures.enhancement(table))
    write_atomically(folder / "examples.png", figures.examples(shown))
    return table


def checked(settings: Settings) -> Settings:
    """Refuses what would fail later. A detector that gives no map is replaced by `trace`, under that name."""
    for maps in (maps for maps in settings.evaluation.maps if not maps.is_dir()):
        raise SetupError(f"there is no folder of maps at {maps}")
    gives_map = getattr(find_detector(settings.detector), "GIVES_MAP", False)
    return settings if gives_map else settings.changed({"detector": "trace"})


def record(dataset: Path, settings: Settings) -> None:
    with open_database(settings.out) as db:
        record_localization(db, path_text(dataset), results.read_figures(settings.out / REPORT), checked(settings))


def _measure(
    subject: Subject,
    source: Source,
    outcomes: Outcomes,
    found: Found | BadImage | None,
    settings: Settings,
    pictures: dict[str, Image.Image] | None,
) -> Iterator[Figures]:
    """Also fills `pictures`, if it is given, for the figure of examples."""
    methods: dict[str, Path | None] = {
        settings.detector: None,
        **{str(maps): maps for maps in settings.evaluation.maps},
    }
    rows = {method: Figures(path=path_text(subject.path), sha256=source.sha256, method=method) for method in methods}
    try:
        picture = read_picture(source)
        truth = subject.truth(size := picture.size)
    except BadImage as problem:
        yield from (row.model_copy(update={"problem": problem.reason}) for row in rows.values())
        return
    rated = rate_objects(found.objects, size, settings) if isinstance(found, Found) else None
    regions, layers = enhancing.regions(truth, subject.out_of_context, rated), {"truth": truth.astype(np.float32)}
    for method, maps in methods.items():
        try:
            plain = layers[method] = (
                read_map(find_map(maps, subject.names), size) if maps else _own_map(outcomes, source, size)
            )
        except BadImage as problem:
            yield rows[method].model_copy(update={"problem": problem.reason})
            continue
        unboosted = _figures(plain, truth, subject)
        for setting, gamma, values in enhancing.enhanced(plain, regions, settings.evaluation.gammas):
            measured = unboosted if values is plain else _figures(values, truth, subject)
            yield rows[method].model_copy(update={"setting": setting, "gamma": gamma, **measured})
    if pictures is not None:
        pictures["image"] = picture
        pictures.update(
            (Path(name).name, Image.fromarray((255 * layer).astype(np.uint8))) for name, layer in layers.items()
        )
        for picture in pictures.values():
            picture.thumbnail((figures.EXAMPLE_SIDE,) * 2)


def _figures(values: Map, truth: Mask, subject: Subject) -> Mapping[str, float | None]:
    return pixel_metrics(values, truth) if subject.mask else {"marked": float((values > 0.5).mean())}


def _own_map(outcomes: Outcomes, source: Source, size: tuple[int, int]) -> Map:
    """Where the detector abstains it marks nothing, and is scored on that."""
    outcome, maps = outcomes[source.sha256 or ""]
    if isinstance(outcome, BadImage):
        raise BadImage(f"the detector failed on it: {outcome.reason}")
    return read_map(maps["map"], size) if "map" in maps else np.zeros(size[::-1], np.float32)
