"""`students:NAME`: one LoRA adapter for each criterion, in a folder or on the hub, laid out as COinCO's are."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from overpaint.engine import hub
from overpaint.engine.model_cache import cached_model
from overpaint.imaging.boxes import outlined
from overpaint.judges import INTRODUCTION, QUESTIONS, Case, Rating, Ratings, local
from overpaint.runtime.errors import BadImage
from overpaint.settings import Settings

if TYPE_CHECKING:
    from overpaint.engine.hardware import Hardware
    from overpaint.engine.vlm import Vlm

PREFIX = "students:"
FOLDERS = {criterion: f"{criterion.replace('-', '_')}_lora" for criterion in QUESTIONS}
CONFIG, WEIGHTS = "adapter_config.json", "adapter_model.safetensors"
OURS = "decision-first"
"""An empty file beside an adapter that was taught our questions. COinCO's analyse first, and decide last."""

_ANALYSE = "Give your analysis, and end with `Final decision: In-context` or `Final decision: Out-of-context`."
_DECISION = re.compile(r"final decision\W*(in|out.of).context", re.IGNORECASE)
_ANALYSIS_TOKENS = 300


def describe(name: str, settings: Settings) -> dict[str, object]:
    adapters = [hub.pin(_address(name, criterion), CONFIG) for criterion in FOLDERS]
    asked = [INTRODUCTION, QUESTIONS, _ANALYSE]
    return {
        "judge": [hub.pin(base_model(name)), *adapters],
        "version": 1,
        "tokens": settings.judges.tokens,
        "prompts": asked,
    }


def base_model(name: str) -> str:
    return json.loads((_adapter(name, "size") / CONFIG).read_bytes())["base_model_name_or_path"]


def rate(name: str, cases: Sequence[Case], settings: Settings) -> list[Ratings | BadImage]:
    from overpaint.engine.hardware import Hardware

    vlm = _load(name, json.dumps(describe(name, settings)["judge"]), Hardware.of(settings))
    results: list[Ratings] = [{} for _ in cases]
    for criterion, folder in FOLDERS.items():
        vlm.model.set_adapter(folder)
        ours = (_adapter(name, criterion) / OURS).exists()
        for case, ratings in zip(cases, results, strict=True):
            ratings |= (
                local.ask(vlm, case, [criterion], settings.judges.tokens) if ours else _analyse(vlm, case, criterion)
            )
    return [*results]


def _analyse(vlm: "Vlm", case: Case, criterion: str) -> Ratings:
    from overpaint.engine.vlm import SIDE

    inputs = vlm.inputs([outlined(case.picture, case.obj.box, SIDE)], [local.question(criterion, case, _ANALYSE)])
    (written,) = vlm.model.generate(**inputs, max_new_tokens=_ANALYSIS_TOKENS, do_sample=False)
    return {criterion: parse(vlm.tokenizer.decode(written[inputs["input_ids"].shape[1] :], skip_special_tokens=True))}


def parse(text: str) -> Rating:
    decisions = {found.lower() != "in" for found in _DECISION.findall(text)}
    violated = decisions.pop() if len(decisions) == 1 else None
    return Rating(violated, None if violated is None else float(violated), text.strip())


def _adapter(name: str, criterion: str) -> Path:
    return hub.fetch(_address(name, criterion), CONFIG, WEIGHTS)


def _address(name: str, criterion: str) -> str:
    name = name.removeprefix(PREFIX)
    location, at, revision = (name, "", "") if Path(name).is_dir() else name.partition("@")
    return f"{location}/{FOLDERS[criterion]}{at}{revision}"


@cached_model(most=1)
def _load(name: str, _pins: str, hardware: "Hardware") -> "Vlm":
    from peft import PeftModel

    from overpaint.engine.vlm import Vlm

    vlm = Vlm(base_model(name), hardware)
    with hub.loading(name):
        for criterion, folder in FOLDERS.items():
            if isinstance(vlm.model, PeftModel):
                vlm.model.load_adapter(_adapter(name, criterion), folder)
            else:
                vlm.model = PeftModel.from_pretrained(vlm.model, _adapter(name, criterion), folder)
    return vlm
