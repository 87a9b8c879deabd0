"""Manifests: lists of images, as a CSV with a `path` column or as text with one path a line."""

import csv
from collections.abc import Iterator
from pathlib import Path

from overpaint.runtime.errors import SetupError

SUFFIXES = {".csv", ".tsv", ".txt"}
_HEADER_WITHIN = 20  # lines; spreadsheets often carry a title and notes above the table


def read_manifest(manifest: Path, needed: tuple[str, ...] = ("path",)) -> Iterator[dict[str, str]]:
    """Rows keyed by lower-case column name. Each has a value, as it was written, in the first `needed` column."""
    try:
        text = manifest.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise SetupError(f"{manifest} is not UTF-8 text. Save it again as CSV UTF-8.") from error
    lines = text.split("\n")
    for number, line in enumerate(lines[:_HEADER_WITHIN]):
        for delimiter in ",;\t":
            header = [cell.strip(' "\xa0').lower() for cell in line.split(delimiter)]
            if set(needed) <= set(header):
                return _read_table(manifest, header, needed[0], lines, number + 1, delimiter)
    if manifest.suffix.lower() != ".txt" or len(needed) > 1:
        names, example = (
            " and one named ".join(f"`{name}`" for name in needed),
            needed if needed[1:] else ("path", "label"),
        )
        raise SetupError(f"{manifest} needs a column named {names}. Add a header row such as: {','.join(example)}")
    return ({"path": line.strip().strip('"')} for line in lines if line.strip())


def _read_table(
    manifest: Path, header: list[str], key: str, lines: list[str], first: int, delimiter: str
) -> Iterator[dict[str, str]]:
    for name in (key, "label", "role", "generator", "score"):
        if header.count(name) > 1:
            raise SetupError(f"{manifest} has two columns named `{name}`. Rename one.")
    reader = csv.reader((f"{line}\n" for line in lines[first:]), delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            if any(cells[len(header) :]):
                raise csv.Error(f"more cells than the header has. Quote any path that holds {delimiter!r}")
            row = dict(zip(header, cells, strict=False))
            if "\n" in row.get(key, "") + row.get("label", ""):
                raise csv.Error("a quotation mark is not closed")
            if row.get(key) and row[key].lower() != key:
                yield row
    except csv.Error as error:
        raise SetupError(f"{manifest}, line {first + reader.line_num}: {error}.") from error
