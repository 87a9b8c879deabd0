"""What a benchmark runs: one variant of the settings for each row of its tables and each point of its curves."""

from collections.abc import Iterator
from dataclasses import dataclass

from overpaint.settings import Settings

DETECTORS, EDITS, EDITORS, AUTOENCODERS, DISTANCES = "detectors", "edits", "editors", "autoencoders", "distances"
JPEG, CROP = "jpeg", "crop"
CURVES = (CROP, JPEG)


@dataclass(frozen=True)
class Variant:
    table: str
    name: str
    condition: str
    settings: Settings
    level: int | None = None
    """On a curve: the JPEG quality, or the percentage of each side that a crop keeps."""

    def applies_to(self, role: str | None) -> bool:
        """The curves show AP, which needs no threshold."""
        return role != "calibrate" or self.table not in CURVES


def plan(settings: Settings) -> list[Variant]:
    bench = settings.bench
    variants = [Variant(table, name, bench.condition, settings.changed(keys)) for table, name, keys in _rows(settings)]
    crops = {keep: f"crop{keep}+{bench.condition}" for keep in bench.crop_percentages if keep < 100}
    curves = {CROP: crops and {100: bench.condition} | crops, JPEG: {q: f"jpeg{q}" for q in bench.jpeg_qualities}}
    for detector in (name for name in bench.curves if name in bench.detectors):
        for table, conditions in curves.items():
            chosen = settings.changed({"detector": detector})
            variants += [Variant(table, detector, condition, chosen, level) for level, condition in conditions.items()]
    return list({(variant.table, variant.name, variant.level): variant for variant in variants}.values())


def _rows(settings: Settings) -> Iterator[tuple[str, str, dict[str, object]]]:
    bench, edits = settings.bench, settings.edits
    for detector in bench.detectors:
        yield DETECTORS, detector, {"detector": detector}
    if "regap" not in bench.detectors:
        return
    regap: dict[str, object] = {"detector": "regap"}
    for kind in edits.kinds:
        yield EDITS, f"{kind} ({getattr(edits, kind)})", regap | {"edits.kinds": kind}
    for rule in ("max", "mean", "min"):
        yield EDITS, f"multi-edit {rule}", regap | {"regap.combine": rule}
    # The controls, since with a weak editor ReGap is no better than either.
    yield EDITS, "no edit (aeroblade)", {"detector": "aeroblade"}
    yield EDITS, "plain round trip", regap | {"edits.kinds": "sem", "edits.sem": "roundtrip"}

    if bench.editors:
        yield EDITORS, ", ".join(dict.fromkeys(getattr(edits, kind) for kind in edits.kinds)), regap
    for editor in bench.editors:
        yield EDITORS, editor, regap | {f"edits.{kind}": editor for kind in edits.kinds}
    names = list(dict.fromkeys([*settings.reconstruction.autoencoders, *bench.autoencoders]))
    if len(names) > 1:
        for name in names:
            yield AUTOENCODERS, name, regap | {"reconstruction.autoencoders": name}
        yield AUTOENCODERS, "ensemble", regap | {"reconstruction.autoencoders": names}
    for distance in [settings.reconstruction.distance, *bench.distances] if bench.distances else []:
        yield DISTANCES, distance, regap | {"reconstruction.distance": distance}
