"""What the terminal and the report both say of a set of images."""

from collections import Counter
from collections.abc import Mapping

from overpaint.output.tabular import printable
from overpaint.output.wording import count
from overpaint.scanning.batch import WHOLE, Batch
from overpaint.scanning.standing import UNSCANNED


def headline(batch: Batch) -> str:
    flagged, total = batch.flagged, batch.counts.total()
    return (
        f"{f'{flagged:,}' if flagged else 'None'} of {count(total, 'image')} {'are' if flagged > 1 else 'is'} flagged"
    )


def by_chance(batch: Batch, partial: bool = False) -> str:
    """How many of the flags may be false alarms. `--fdr` bounds their share in a whole scan, not in a part of one."""
    if not batch.tested:
        return "No image was compared with real pictures, so the pixels flagged none."
    fdrs = {fdr for _, fdr in batch.rates}
    if not partial and len(batch.rates) == 1 and (fdr := fdrs.pop()):
        ((fpr, _),) = batch.rates
        said = f"On average, at most {100 * fdr:g}% of the detector's flags are false alarms."
        said += f" Images were flagged at a p-value of {fpr:.2g} or less."
        if fpr * (batch.photos + 1) < 1:
            said += f" The calibration gives none under 1 in {batch.photos + 1:,}, so no image could be flagged."
        return said
    expected = sum(fpr * tested for (fpr, _), tested in batch.rates.items())
    rates = " or ".join(f"{100 * fpr:.3g}%" for fpr in sorted({fpr for fpr, _ in batch.rates}))
    number = "fewer than 1" if expected < 1 else f"up to about {expected:,.0f}"
    return (
        f"By chance alone, expect {number} to be flagged, since {count(batch.tested, 'image')} "
        f"{'was' if batch.tested == 1 else 'were'} tested at a false-alarm rate of {rates}."
    )


def not_judged(batch: Batch) -> str | None:
    failed, inconclusive = sum(batch.counts[name] for name in UNSCANNED), batch.counts["inconclusive"]
    parts = [f"{count(failed, 'file')} could not be read"] * bool(failed)
    parts += [f"{count(inconclusive, 'image')} could not be judged"] * bool(inconclusive)
    parts += [f"{count(batch.unread_now, 'earlier verdict')} could not be checked again"] * bool(batch.unread_now)
    return f"{', and '.join(parts)}." if parts else None


def skipped(by_suffix: Mapping[str, int]) -> str:
    counts = Counter(by_suffix)
    kinds = ", ".join(printable(suffix) or "no extension" for suffix, _ in counts.most_common(5))
    return f"{count(counts.total(), 'other file')} ({kinds})"


def share(batch: Batch) -> str | None:
    found, pictures = batch.share(), batch.folders[WHOLE].sample.pictures
    if not found:
        return None
    return f"An estimated {found} of the {pictures:,} distinct pictures that were tested are generated."
