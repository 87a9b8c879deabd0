"""The two ways in which things go wrong: the run cannot start, or one image cannot be used."""

from typing import Literal


class SetupError(Exception):
    """A bad setting, path or model. It stops the run, and its message names the fix."""


class BadImage(Exception):
    """A file that gives no picture. It becomes a row with a reason, and the batch goes on."""

    def __init__(self, reason: str, status: Literal["unreadable", "too-large"] = "unreadable") -> None:
        super().__init__(reason, status)
        self.reason = reason
        self.status = status


class NoImages(SetupError):
    """To a scheduled scan this is no mistake: its folder may not have filled yet."""
