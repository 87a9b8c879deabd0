"""What runs on a node of a Ray cluster before any task."""

import json
import os
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from overpaint.engine import model_cache
from overpaint.runtime import process

FOLDER, COMMITS = "OVERPAINT_FOLDER", "OVERPAINT_COMMITS"  # variables of the environment


def environment() -> dict[str, str]:
    return {FOLDER: str(Path.cwd()), COMMITS: json.dumps(model_cache.commits), **process.telemetry_switches()}


def prepare() -> None:
    """Makes models' names and relative paths mean what they mean to the command."""
    process.set_up()
    model_cache.commits.update(json.loads(os.environ[COMMITS]))
    with suppress(OSError):  # with URLs, a node need not have that folder
        os.chdir(os.environ[FOLDER])


def complaint(release: str, needed: list[Path]) -> str | None:
    """Why this node would give other results than the command's own machine."""
    if version("overpaint") != release:
        return f"has Overpaint {version('overpaint')}. Install {release} there."
    for unseen in (path for path in needed if not path.exists()):
        return f"cannot see {unseen}. Mount it at that path, or use URLs for the inputs and the store."
    return None
