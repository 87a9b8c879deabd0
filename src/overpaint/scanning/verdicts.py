"""From evidence to a verdict."""

from dataclasses import dataclass
from typing import Literal

from overpaint.runtime.errors import BadImage
from overpaint.scanning.calibration import Calibration
from overpaint.scanning.scoring import Outcome

Verdict = Literal["generated", "edited", "no-evidence", "inconclusive"]


@dataclass(frozen=True)
class Finding:
    """What a scan says of one image. The fields mean the same as the columns of the view `results`."""

    status: Literal["ok", "unreadable", "too-large"]
    reason: str
    verdict: Verdict | None = None
    score: float | None = None
    p_value: float | None = None
    family: str | None = None
    declared: str | None = None
    declared_ai: bool = False
    width: int | None = None
    height: int | None = None

    @property
    def flagged(self) -> bool:
        return self.verdict in ("generated", "edited") or self.declared_ai


def decide(outcome: Outcome | BadImage, calibration: Calibration | None, fpr: float) -> Finding:
    if isinstance(outcome, BadImage):
        return Finding(outcome.status, outcome.reason)
    evidence, declaration = outcome.evidence, outcome.declaration
    verdict: Verdict = "inconclusive"
    p_value = family = None
    if evidence is None:
        reason = str(outcome.abstention)
    elif calibration is None:
        reason, family = f"no calibration for these settings; {evidence.reason}", evidence.family
    else:
        reason, p_value = evidence.reason, calibration.p_value(evidence.score)
        # Some autoencoder always fits best, so naming it means something only beside a significant score.
        verdict, family = (evidence.kind, evidence.family) if p_value <= fpr else ("no-evidence", None)
    return Finding(
        "ok",
        reason,
        verdict,
        score=evidence.score if evidence else None,
        p_value=p_value,
        family=family,
        declared=declaration.text if declaration else None,
        declared_ai=bool(declaration and declaration.ai),
        width=outcome.width,
        height=outcome.height,
    )
