"""Other tools' scores, from a CSV with the columns `path` and `score`. Higher must mean more suspicious."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

from overpaint.inputs import manifests
from overpaint.runtime.errors import SetupError

_SUREST = 1e300


def read_scores(file: Path, paths: Sequence[str]) -> list[float | None]:
    """One for each of `paths`. The tool may have run in another folder, so paths are matched by their endings."""
    if not file.is_file():
        raise SetupError(f"there is no file of scores at {file}")
    listed: dict[tuple[str, ...], float | None] = {}
    for row in manifests.read_manifest(file, needed=("path", "score")):
        score = _number(row, file)
        if listed.setdefault(_parts(row["path"]), score) != score:
            raise SetupError(f"{file} gives {row['path']} two scores. Keep one.")

    theirs, ours = _by_ending(list(listed)), _by_ending([_parts(path) for path in paths])
    scores = []
    for parts in map(_parts, paths):
        ending = next((parts[start:] for start in range(len(parts)) if parts[start:] in theirs), None)
        matches = theirs.get(ending or (), [])
        if ending in listed and len(ours[ending]) > 1:
            raise SetupError(f"{'/'.join(ending)} in {file} fits several images. Write the folders in front of it.")
        # An ending that two files share is a namesake in another folder, not this image.
        scores.append(listed[matches[0]] if ending and len(matches) == len(ours[ending]) == 1 else None)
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


def _parts(path: str) -> tuple[str, ...]:
    return tuple(part for part in PureWindowsPath(path).parts if part != "..")  # it takes both kinds of slash


def _by_ending(paths: list[tuple[str, ...]]) -> dict[tuple[str, ...], list[tuple[str, ...]]]:
    endings = defaultdict(list)
    for parts in paths:
        for start in range(len(parts)):
            endings[parts[start:]].append(parts)
    return endings
