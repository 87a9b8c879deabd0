"""A vision-language model on this machine, through transformers.

Each criterion is a yes-or-no question. The first token of the answer gives the decision and its probability, and
the model is then led on with "because" to give its reason. Small models follow no longer format than this.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from overpaint import hub
from overpaint.boxes import outlined
from overpaint.errors import BadImage
from overpaint.judges import INTRODUCTION, QUESTIONS, Case, Rating, Ratings
from overpaint.settings import Settings

if TYPE_CHECKING:
    from torch import Tensor

    from overpaint.engine.hardware import Hardware

_SIDE = 512  # px


def describe(name: str, settings: Settings) -> dict[str, object]:
    return {
        "judge": hub.pin(name),
        "version": 1,
        "tokens": settings.judges.tokens,
        "prompts": [INTRODUCTION, QUESTIONS],
    }


def rate(name: str, cases: Sequence[Case], settings: Settings) -> list[Ratings | BadImage]:
    from overpaint.engine.hardware import Hardware

    return [_rate(*_load(name, Hardware.of(settings)), case, settings.judges.tokens) for case in cases]


def _rate(processor: Any, model: Any, case: Case, tokens: int) -> Ratings:
    import torch

    tokenizer = processor.tokenizer
    asked = (
        f"{INTRODUCTION} {question} Answer yes or no.".format(name=case.thing.name) for question in QUESTIONS.values()
    )
    chats = [[{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": text}]}] for text in asked]
    prompts = [processor.apply_chat_template(chat, add_generation_prompt=True) for chat in chats]
    pictures = [[outlined(case.picture, case.thing.box, _SIDE)]] * len(prompts)
    inputs = processor(text=prompts, images=pictures, padding=True, return_tensors="pt").to(model.device, model.dtype)
    start, because = inputs["input_ids"].shape[1], tokenizer.encode(", because", add_special_tokens=False)

    def lead_on(written: "Tensor", logits: "Tensor") -> "Tensor":
        if 0 < (step := written.shape[1] - start) <= len(because):
            return torch.full_like(logits, -torch.inf).index_fill_(1, written.new_tensor([because[step - 1]]), 0)
        return logits

    options = {"do_sample": False, "output_logits": True, "return_dict_in_generate": True}
    with torch.inference_mode():
        output = model.generate(
            **inputs, max_new_tokens=1 + len(because) + tokens, logits_processor=[lead_on], **options
        )
    yes, no = (output.logits[0][:, _spellings(tokenizer, word)].float().logsumexp(1) for word in ("yes", "no"))
    ratings = {}
    for criterion, written, oddness in zip(QUESTIONS, output.sequences[:, start:], (no - yes).sigmoid(), strict=True):
        text = tokenizer.decode(written, skip_special_tokens=True).strip()
        decision = re.match(r"(yes|no),", text, re.IGNORECASE)
        ratings[criterion] = (
            Rating(decision[1].lower() == "no", round(float(oddness), 5), text)
            if decision
            else Rating(None, None, text)
        )
    return ratings


def _spellings(tokenizer: Any, word: str) -> list[int]:
    forms = (f"{space}{cased}" for space in ("", " ") for cased in (word, word.title()))
    return sorted({tokenizer.encode(form, add_special_tokens=False)[-1] for form in forms})


@lru_cache(1)
def _load(name: str, hardware: "Hardware") -> tuple[Any, Any]:
    from transformers import AutoModelForImageTextToText, AutoProcessor

    with hub.loading(name):
        processor = AutoProcessor.from_pretrained(**hub.pretrained_arguments(name))
        model = AutoModelForImageTextToText.from_pretrained(**hub.pretrained_arguments(name), dtype=hardware.dtype)
    processor.tokenizer.padding_side = "left"
    if hasattr(processor.image_processor, "do_image_splitting"):  # SmolVLM would enlarge the picture into 17 tiles
        processor.image_processor.do_image_splitting = False
    return processor, model.to(hardware.device)
