"""The judge contract. A judge rates whether one object belongs in its picture, on COinCO's three criteria."""

import importlib
from collections.abc import Sequence
from typing import NamedTuple, Protocol, cast

from PIL import Image

from overpaint.imaging.boxes import SceneObject
from overpaint.runtime.errors import BadImage
from overpaint.settings import Settings

QUESTIONS = {
    "location": "Is this a plausible place in the scene for the {name}?",
    "size": "Is the size of the {name} plausible, compared with its surroundings?",
    "co-occurrence": "Is it plausible for the {name} to appear together with the other things in this scene?",
}
INTRODUCTION = "The red box marks this object: {name}. Ignore how well it is drawn."


class Case(NamedTuple):
    picture: Image.Image
    obj: SceneObject
    others: Sequence[SceneObject] | None


class Rating(NamedTuple):
    violated: bool | None
    """None if the answer could not be read. It is never guessed."""
    oddness: float | None
    """From 0 to 1, where the judge gives a degree."""
    reasoning: str


Ratings = dict[str, Rating]
"""By the keys of `QUESTIONS`."""


class Judge(Protocol):
    def describe(self, name: str, settings: Settings) -> dict[str, object]:
        """All that decides a rating."""

    def rate(self, name: str, cases: Sequence[Case], settings: Settings) -> list[Ratings | BadImage]:
        """A `BadImage` stands for a failure that may pass, and so is not stored."""


def find_judge(name: str) -> Judge:
    """`statistical[:FILE]`, `students:NAME`, a server as `URL#MODEL`, or else a model that transformers loads."""
    kinds = {"statistical": "statistical", "http": "server", "https": "server", "students": "students"}
    return cast(Judge, importlib.import_module(f"overpaint.judges.{kinds.get(name.partition(':')[0], 'local')}"))
