"""Teaches a LoRA student one criterion: its teacher's decisions, and the reasoning that went with them."""

import random
import re
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from peft import LoraConfig, get_peft_model
from torch.nn import functional

from overpaint.engine.vlm import SIDE, Vlm
from overpaint.imaging.boxes import outlined
from overpaint.judges import Case, Rating, local, students
from overpaint.settings import StudentSettings
from overpaint.storage.store import write_atomically

VERSION = 1
_DECIDED = re.compile(r"^(yes|no),? because\s*", re.IGNORECASE)  # how a local teacher begins
_EACH_CLASS = 2  # examples in a step
_REASONING_TOKENS = 24
_REASONING_WEIGHT = 0.3  # against the decision, which is a single token
# The language model's attention alone: what the vision encoder sees is remembered, so it must stay as it is.
_TARGETS = r"(?!.*(vision|visual)).*\.(q|k|v|o)_proj"


class Lesson(NamedTuple):
    case: Callable[[], Case]
    """Called when it is needed, so that the pictures need not fit in memory."""
    rating: Rating


def teach(
    vlm: Vlm,
    criterion: str,
    lessons: Sequence[Lesson],
    chosen: StudentSettings,
    folder: Path,
    show: Callable[[int], None],
) -> None:
    """Every step has as many violations as plausible cases, if the teacher found both. `vlm` is left as it was."""
    draw = random.Random(f"{chosen.seed}-{criterion}")
    torch.manual_seed(draw.getrandbits(32))
    classes = [
        some for side in (True, False) if (some := [lesson for lesson in lessons if lesson.rating.violated is side])
    ]
    student = get_peft_model(vlm.model, LoraConfig(r=chosen.rank, lora_alpha=2 * chosen.rank, target_modules=_TARGETS))
    try:
        weights = [weight for weight in student.parameters() if weight.requires_grad]
        optimiser = torch.optim.AdamW(weights, chosen.rate)
        for step in range(chosen.steps):
            optimiser.param_groups[0]["lr"] = chosen.rate * min((step + 1) / 5, 1, 2 - 2 * step / chosen.steps)
            optimiser.zero_grad()
            _loss(
                vlm, criterion, [lesson for some in classes for lesson in draw.choices(some, k=_EACH_CLASS)]
            ).backward()
            torch.nn.utils.clip_grad_norm_(weights, 1)
            optimiser.step()
            show(step + 1)
        student.peft_config["default"].base_model_name_or_path = chosen.model
        with tempfile.TemporaryDirectory() as scratch:
            student.save_pretrained(scratch, save_embedding_layers=False)
            write_atomically(folder / students.OURS, b"")
            for name in (students.CONFIG, students.WEIGHTS):  # the weights last, as they mark it done
                write_atomically(folder / name, (Path(scratch) / name).read_bytes())
    finally:
        student.unload()


def _loss(vlm: Vlm, criterion: str, lessons: Sequence[Lesson]) -> torch.Tensor:
    tokenizer, cases = vlm.tokenizer, [lesson.case() for lesson in lessons]
    reasons = (
        tokenizer.encode(_DECIDED.sub("", lesson.rating.reasoning), add_special_tokens=False)[:_REASONING_TOKENS]
        for lesson in lessons
    )
    answers = [
        f" {'No' if lesson.rating.violated else 'Yes'}{local.BECAUSE} {tokenizer.decode(reason)}{tokenizer.eos_token}"
        for lesson, reason in zip(lessons, reasons, strict=True)
    ]
    pictures = [outlined(case.picture, case.obj.box, SIDE) for case in cases]
    inputs = vlm.inputs(pictures, [local.question(criterion, case) for case in cases], answers)
    lengths = [len(tokenizer.encode(answer, add_special_tokens=False)) for answer in answers]
    logits = vlm.model(**inputs, logits_to_keep=max(lengths) + 1, use_cache=False).logits[:, :-1].float()
    rows = zip(logits, inputs["input_ids"], lengths, strict=True)
    losses = [functional.cross_entropy(row[-length:], ids[-length:], reduction="none") for row, ids, length in rows]
    return torch.stack([each[0] + _REASONING_WEIGHT * each[1:].mean() for each in losses]).mean()
