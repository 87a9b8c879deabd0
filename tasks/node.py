"""What runs on a node of a Ray cluster before any task."""

import os
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

FOLDER_VARIABLE = "OVERPAINT_FOLDER"


def enter_folder() -> None:
    """The command's own, so that relative paths in the settings mean the same. With URLs a node need not have it."""
    with suppress(OSError):
        os.chdir(os.environ[FOLDER_VARIABLE])


def complaint(release: str, needed: list[Path]) -> str | None:
    """Why this node would give other results than the command's own machine."""
    if version("overpaint") != release:
        return f"has Overpaint {version('overpaint')}. Install {release} there."
    for unseen in (path for path in needed if not path.exists()):
        return f"cannot see {unseen}. Mount it at that path, or use URLs for the inputs and the store."
    return None
