"""COinCO's Figure 6 (what enhancement does, over γ) and Figure 7 (examples of each method's maps), as PNG."""

from collections.abc import Mapping, Sequence

from matplotlib.figure import Figure
from PIL import Image

from overpaint.locating.enhancing import PLAIN
from overpaint.locating.results import COLUMNS, MARKED, Means
from overpaint.output.charts import as_png


def enhancement(table: Means) -> bytes:
    methods = [method for method, setting, _ in table if setting == PLAIN]
    figure = Figure((13, 0.6 + 3 * len(methods)), layout="constrained")
    for method, row in zip(methods, figure.subplots(len(methods), 4, squeeze=False), strict=True):
        settings = dict.fromkeys(setting for own, setting, _ in table if own == method and setting != PLAIN)
        for axes, metric in zip(row, ("f1", "auroc", "ap", MARKED), strict=True):
            for setting in settings:
                keys = [
                    key for key in table if key[0] == method and key[1] in (PLAIN, setting) and metric in table[key]
                ]
                axes.plot([key[2] for key in keys], [table[key][metric] for key in keys], "o-", label=setting)
            axes.set(xlabel="gamma", ylabel=COLUMNS[metric])
        row[0].set_title(method, loc="left", parse_math=False)
        if settings:
            row[0].legend(frameon=False)
    return as_png(figure, "Context enhancement and its controls")


def examples(rows: Sequence[Mapping[str, Image.Image]]) -> bytes:
    """Each row holds its pictures by their column's title."""
    titles = list(dict.fromkeys(title for row in rows for title in row))
    figure = Figure((2.2 * len(titles), 0.6 + 1.7 * len(rows)), layout="constrained")
    grid = figure.subplots(len(rows), len(titles), squeeze=False)
    for row, cells in zip(rows, grid, strict=True):
        for title, axes in zip(titles, cells, strict=True):
            axes.set_axis_off()
            if title in row:
                axes.imshow(row[title], cmap="magma", vmin=0, vmax=255)
    for title, axes in zip(titles, grid[0], strict=True):
        axes.set_title(title, parse_math=False)
    return as_png(figure, "Maps beside the truth")
