"""Other tools' scores, from a CSV with the columns `path` and `score`. Higher must mean more suspicious."""

from collections.abc import Sequence
from pathlib import Path

from overpaint.inputs import manifests
from overpaint.inputs.endings import Parts, match, split_path
from overpaint.runtime.errors import SetupError

_SUREST = 1e300


def read_scores(file: Path, paths: Sequence[str]) -> list[float | None]:
    """One for each of `paths`. The tool may have run in another folder, so paths are matched by their endings."""
    if not file.is_file():
        raise SetupError(f"there is no file of scores at {file}")
    listed: dict[Parts, float | None] = {}
    for row in manifests.read_manifest(file, needed=("path", "score")):
        score = _number(row, file)
        if listed.setdefault(split_path(row["path"]), score) != score:
            raise SetupError(f"{file} gives {row['path']} two scores. Keep one.")

    theirs, scores = list(listed), []
    for found in match([split_path(path) for path in paths], theirs):
        if found.contested and found.ending in listed:
            name = "/".join(found.ending)
            raise SetupError(f"{name} in {file} fits several images. Write the folders in front of it.")
        scores.append(None if found.unique is None else listed[theirs[found.unique]])
    if all(score is None for score in scores):
        raise SetupError(f"no path in {file} is that of an image in the dataset, such as {paths[0]}.")
    return scores


def _number(row: dict[str, str], file: Path) -> float | None:
    if row.get("score", "").lower() in ("", "nan", "na", "n/a", "none", "null"):
        return None
    try:
        # No score is written with thousands marks, so a comma is a decimal one.
        score = float(row["score"].replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        raise SetupError(f"{file} gives {row['path']} the score {row['score']!r}, which is not a number.") from None
    return max(-_SUREST, min(score, _SUREST))  # an overflowed logit still ranks
