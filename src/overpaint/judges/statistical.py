"""`statistical[:FILE]`: how unusual an object's company, size and place are among COCO's boxes. It sees no pixels."""

import math
from collections.abc import Sequence
from pathlib import Path

from overpaint.calibration import SHIPPED
from overpaint.classes import CLIQUE_OF, with_article
from overpaint.errors import BadImage, SetupError
from overpaint.judges import QUESTIONS, Case, Rating, Ratings
from overpaint.settings import Settings
from overpaint.store import file_sha256

_VIOLATED_FROM = 0.98  # so each criterion objects to one real object in fifty
_EVIDENCE = {"co-occurrence": "its company ({company})", "size": "its size and shape", "location": "its place"}


def describe(name: str, settings: Settings) -> dict[str, object]:
    return {"judge": f"statistical@{file_sha256(_weights(name))}", "version": 1}


def rate(name: str, cases: Sequence[Case], settings: Settings) -> list[Ratings | BadImage]:
    from overpaint.context.model import load_context_model

    path = _weights(name)
    model, results = load_context_model(path, path.stat().st_mtime_ns), []
    for case in cases:
        if case.others is None:
            raise SetupError("the statistical judge needs the other objects' boxes, which imports lack. Name a model.")
        if case.thing.name not in CLIQUE_OF:
            results.append(dict.fromkeys(QUESTIONS, Rating(None, None, f"{case.thing.name} is not a class of COCO's")))
            continue
        company = ", ".join(sorted({other.name for other in case.others})) or "nothing else"
        ratings = {}
        for criterion, (support, oddness) in model.rate(case.thing, case.others, max(case.picture.size)).items():
            reasoning = (
                f"{_EVIDENCE[criterion].format(company=company)} makes {with_article(case.thing.name)} "
                f"{math.exp(support):.2g} times as likely, which is odder than {oddness:.1%} of real objects"
            )
            ratings[criterion] = Rating(oddness >= _VIOLATED_FROM, round(oddness, 5), reasoning)
        results.append(ratings)
    return [*results]


def _weights(name: str) -> Path:
    path = Path(name.partition(":")[2] or SHIPPED / "context.safetensors").expanduser()
    if not path.is_file():
        raise SetupError(f"there is no file at {path}. Name one that `overpaint dataset learn` wrote.")
    return path
