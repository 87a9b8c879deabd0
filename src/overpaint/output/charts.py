"""Figures as files."""

import io

from matplotlib.figure import Figure


def as_png(figure: Figure, caption: str) -> bytes:
    figure.suptitle(caption, fontsize="medium", parse_math=False, wrap=True)
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=110)
    return buffer.getvalue()
