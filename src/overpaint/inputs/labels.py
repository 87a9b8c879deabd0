"""What people write for an image's label and role, in our words. Every reader of a manifest or a layout asks here."""

from typing import Literal

from overpaint.runtime.errors import SetupError

Split = Literal["train", "val", "test"]

_LABEL_SPELLINGS = {
    "real": ("original", "authentic", "nature", "0_real", "0", "0.0", "false"),
    "generated": ("fake", "ai", "synthetic", "1_fake", "1", "1.0", "true"),
    "edited": ("inpainted", "tampered"),
}
LABELS = tuple(_LABEL_SPELLINGS)
ROLE_OF_SPLIT: dict[Split, str] = {"train": "train", "val": "calibrate", "test": "check"}
"""A built dataset names its splits as COCO does."""
SPLIT_OF_ROLE = {role: split for split, role in ROLE_OF_SPLIT.items()}
ROLES = tuple(SPLIT_OF_ROLE)

_LABEL_OF = {spelling: label for label, spellings in _LABEL_SPELLINGS.items() for spelling in spellings}
_ROLE_OF = {"validation": "calibrate", **{str(split): role for split, role in ROLE_OF_SPLIT.items()}}


def parse_label(written: str | None) -> str | None:
    """One of `LABELS`, or None for a blank. Any other word, such as a class of a photo collection, stays."""
    word = (written or "").strip().lower()
    return _LABEL_OF.get(word, word) or None


def parse_role(written: str | None) -> str | None:
    """One of `ROLES`, or None for a blank. Any other word stays, since a scan has no use for roles."""
    word = (written or "").strip().lower()
    return _ROLE_OF.get(word, word) or None


def require_known_role(role: str | None, manifest: object, image: object) -> None:
    if role and role not in ROLES:
        raise SetupError(f"{manifest} gives {image} the role {role!r}. Use train, calibrate (val) or check (test).")
