"""From the paths that a user names to the files to look at, and from a file to its content."""

import hashlib
import os
import stat
import time
import uuid
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from itertools import chain, repeat
from pathlib import Path
from typing import Any

from PIL import Image

from overpaint.imaging.images import open_image, upright_rgb
from overpaint.inputs import manifests
from overpaint.inputs.labels import parse_label, parse_role
from overpaint.runtime.errors import BadImage, NoImages, SetupError
from overpaint.runtime.progress import progress_bar
from overpaint.runtime.streams import each
from overpaint.storage import store, urls

IMAGE_SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".apng", ".webp", ".heic", ".heif", ".hif", ".avif"),
    *(".tif", ".tiff", ".gif", ".bmp", ".jp2", ".j2k", ".ppm", ".pgm", ".pbm", ".pnm"),
}
MAX_BYTES = 2 * 1024**3  # holds 200 megapixels of 16-bit RGBA
_CLOCK_TICK_NS = 2 * 10**9  # FAT keeps times to two seconds, the coarsest in use


@dataclass(frozen=True, slots=True)
class Source:
    path: Path
    label: str | None = None
    role: str | None = None
    """Both as `labels` parses them."""
    sha256: str | None = None
    stamp: str | None = None
    """Changes whenever the file may have; None if the file is too fresh for its times to tell."""
    problem: BadImage | None = None
    generator: str | None = None
    origin: str | None = None
    """The collection that it is from, which training holds out as a whole."""


@dataclass
class Inputs:
    sources: list[Source] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)
    """Files in the folders that have no image extension, by extension."""


def discover(paths: Iterable[Path | str]) -> Inputs:
    """Each image once, in a stable order. A file that is named directly is tried whatever its extension."""
    inputs = Inputs()
    found: dict[Path, Source] = {}
    for named in paths:
        path = absolute(named)
        with urls.reaching(named):
            if not (path.exists() if urls.remote(path) else os.path.lexists(path)):
                raise SetupError(f"{named} does not exist. Name an image, a folder of images or a manifest.")
        sources: Iterable[Source] = [Source(path)]
        if path.is_dir():
            sources = (_list if urls.remote(path) else _walk)(path, inputs.skipped)
        elif Path(urls.without_query(str(path))).suffix.lower() in manifests.SUFFIXES:
            sources = (listed_source(path.parent, row) for row in manifests.read_manifest(path))
        for source in sources:
            earlier = found.setdefault(source.path, source)
            if source.label and earlier.label and source.label != earlier.label:
                raise SetupError(f"{source.path} is labelled both {earlier.label!r} and {source.label!r}. Keep one.")
            if source.label or source.role:
                found[source.path] = source
    if not found:
        others = f" ({inputs.skipped.total()} files have no image extension)" if inputs.skipped else ""
        raise NoImages(f"found no images{others}. Name a folder that holds JPEG, PNG, WebP, HEIC or TIFF files.")
    inputs.sources = list(found.values())
    return inputs


def discover_real(paths: Iterable[Path | str], role: str) -> list[Source]:
    """The photos to fit on. A manifest's labels and roles, where it has them, keep other images out."""
    sources = [s for s in discover(paths).sources if s.label in (None, "real") and s.role in (None, role)]
    if not sources:
        raise SetupError(f"the manifest has no row with the label `real` and the role `{role}`")
    return sources


def absolute(name: Path | str) -> Path:
    if urls.remote(path := urls.parse(name)):
        return path.resolve() if urls.is_object_store(path) else path  # where `..` would be taken as a name
    # Links stay as the user named them, unless `..` follows one, where only the file system knows the way.
    return path.parent.resolve() / path.name if ".." in path.parts[:-1] else Path(os.path.abspath(path))  # noqa: PTH100


def listed_source(folder: Path, row: dict[str, str]) -> Source:
    """A row of a manifest that lies in this folder."""
    label, role = parse_label(row.get("label")), parse_role(row.get("role"))
    generator = row.get("generator") or row.get("group") or None
    return Source(
        resolve_listed(folder, row["path"]), label, role, generator=generator, origin=row.get("source") or None
    )


def resolve_listed(folder: Path, written: str) -> Path:
    """A path as someone wrote it in a list that lies in this folder."""
    if urls.is_url(written):
        return urls.parse(written)
    return absolute(folder / os.path.expanduser(written.replace("\\", "/")))  # noqa: PTH111


def _walk(root: Path, skipped: Counter[str]) -> Iterator[Source]:
    folders, seen = deque([root]), set()
    while folders:
        folder = folders.popleft()
        try:
            status = folder.stat()
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError as error:
            yield Source(folder, problem=BadImage(f"the folder cannot be listed: {error.strerror}"))
            continue
        if (status.st_dev, status.st_ino) in seen or any(entry.name == store.MARKER for entry in entries):
            continue
        seen.add((status.st_dev, status.st_ino))
        for entry in entries:
            path = folder / entry.name
            if os.path.isdir(entry):  # noqa: PTH112
                # Links go last, so that a folder is listed under its own name rather than an alias.
                (folders.append if entry.is_symlink() else folders.appendleft)(path)
            else:
                yield from _if_image(path, skipped)


def _if_image(path: Path, skipped: Counter[str]) -> Iterator[Source]:
    if path.suffix.lower() not in IMAGE_SUFFIXES:
        skipped[path.suffix.lower()] += 1
    elif path.name.startswith("._") and _is_apple_double(path):
        skipped["._*"] += 1
    else:
        yield Source(path)


def _is_apple_double(path: Path) -> bool:
    """On a card or a shared drive, macOS leaves one beside each photo, under the photo's extension."""
    with suppress(BadImage), _opening(path), path.open("rb") as file:
        return file.read(4) == b"\0\5\26\7"
    return False


def _list(root: Path, skipped: Counter[str]) -> Iterator[Source]:
    """One listing of all that is below it, where a walk would wait for each folder."""
    url = urls.remote(root)
    assert url
    with urls.reaching(root):
        names = sorted(name.removeprefix(url.path).lstrip("/") for name in url.fs.find(url.path))
    ours = tuple(name.removesuffix(store.MARKER) for name in names if name.rpartition("/")[2] == store.MARKER)
    for name in (name for name in names if name and not (name.startswith(ours) or name.endswith("/"))):
        yield from _if_image(root / name, skipped)


def identify(source: Source, known: tuple[str | None, str | None] = (None, None)) -> Source:
    """Adds the content's SHA-256, or the problem. `known` is an earlier stamp and digest, reused if it still holds."""
    if source.problem:
        return source
    try:
        with _opening(source.path) as status:
            stamp, stable = _stamp(status)
            sha256 = known[1] if stamp == known[0] else store.file_sha256(source.path)
    except BadImage as problem:
        return replace(source, problem=problem)
    return replace(source, sha256=sha256, stamp=stamp if stable else None)


def _stamp(status: Any) -> tuple[str, bool]:
    """With whether the file is old enough for it to tell. A remote file without an ETag is read every time."""
    if isinstance(status, os.stat_result):
        ages = (abs(time.time_ns() - ns) for ns in (status.st_mtime_ns, status.st_ctime_ns))
        return store.stamp(status), min(ages) > _CLOCK_TICK_NS
    facts = {name.lower(): value for name, value in status.as_info().items()}
    return f"{status.st_size}:{facts.get('etag') or uuid.uuid4()}", True


def identify_all(sources: Sequence[Source], known: Iterable[tuple[str | None, str | None]] = ()) -> list[Source]:
    identified = []
    with progress_bar("Reading", len(sources)) as show:
        pairs = zip(sources, chain(known, repeat((None, None))), strict=False)
        for source in each(lambda pair: identify(*pair), pairs, any(urls.remote(one.path) for one in sources)):
            identified.append(source)
            show(len(identified))
    return identified


def by_content(sources: Sequence[Source]) -> dict[str, Source]:
    """One source for each SHA-256 among those that can be read."""
    identified = identify_all(sources)
    return {source.sha256: source for source in identified if source.sha256}


def read_content(source: Source) -> bytes:
    if source.problem:
        raise BadImage(source.problem.reason, source.problem.status)
    with _opening(source.path):
        content = source.path.read_bytes()
    if hashlib.sha256(content).hexdigest() != source.sha256:
        raise BadImage("the file changed while it was being scanned; scan it again")
    return content


def read_picture(source: Source) -> Image.Image:
    return upright_rgb(open_image(read_content(source)))


@contextmanager
def _opening(path: Path) -> Iterator[os.stat_result]:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise BadImage("this is not a regular file")
        if status.st_size > MAX_BYTES:
            raise BadImage(f"the file is larger than {MAX_BYTES // 1024**3} GiB", "too-large")
        yield status
    except (BadImage, MemoryError):
        raise
    except Exception as error:  # each remote driver has its own, whose text may quote a signed URL
        cause = getattr(error, "strerror", None) or (type(error).__name__ if urls.remote(path) else error)
        raise BadImage(f"the file cannot be read: {cause}") from error


def path_text(path: Path) -> str:
    """The path as valid Unicode: bytes of a name that are not UTF-8 are written as escapes."""
    return os.fsencode(str(path)).decode("utf-8", "backslashreplace")
