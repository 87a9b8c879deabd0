"""Plots the accuracy of `likeness` against the number of sources that it learns from.

    python benchmarks/sources_curve.py MANIFEST DIR PLOT.png

DIR is the --out of `overpaint train MANIFEST --from-scratch`, whose stored views it reads. A quarter of the sources are
the test throughout. The second curve draws as many images from all of the other sources.
"""

import random
import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import roc_auc_score

from overpaint.output.charts import as_png
from overpaint.settings import Settings
from overpaint.training import fit_likeness, labelled, views

SHARES, DRAWS = (1 / 16, 1 / 8, 1 / 4, 1 / 2), 2


def main(manifest, out, plot):
    pictures, store = labelled.distinct(labelled.read_labelled(manifest)), Settings(out=out).open_store()
    stored = {label: store.partition("views", views.describe(label == "real")) for label in labelled.CLASSES}
    files = {key: stored[source.label].path(key, ".npz") for key, source in sorted(pictures.items())}
    features, examples = views.load({key: file for key, file in files.items() if file.exists()}, pictures)
    draw, names = random.Random(0), sorted({example.source for example in examples})
    tested = set(draw.sample(names, len(names) // 4))
    names = [name for name in names if name not in tested]

    def rows(sources):
        return [row for row, example in enumerate(examples) if example.source in sources]

    def auroc(taken):
        head, _ = fit_likeness.fit(features[taken], [examples[row] for row in taken])
        return roc_auc_score([examples[row].generated for row in rows(tested)], head.score(features[rows(tested)]))

    points = []
    for count in (round(share * len(names)) for share in SHARES):
        drawn = [rows(draw.sample(names, count)) for _ in range(DRAWS)]
        pairs = [(auroc(taken), auroc(draw.sample(rows(names), len(taken)))) for taken in drawn]
        points.append((count, *np.mean(pairs, 0)))
    points.append((len(names), *[auroc(rows(names))] * 2))
    counts, few, spread = np.transpose(points)
    print(np.round(points, 3))

    figure = Figure((6, 3.6), layout="constrained")
    axes = figure.subplots()
    axes.plot(counts, few, "o-", label="all the images of that many sources")
    axes.plot(counts, spread, "o--", label="as many images, from all the sources")
    axes.set(xscale="log", xlabel="sources", ylabel="AUROC on unseen sources")
    axes.set_xticks(counts, [f"{count:.0f}" for count in counts])
    axes.minorticks_off()
    axes.legend()
    Path(plot).write_bytes(as_png(figure, "likeness, by the number of sources that it learns from"))


if __name__ == "__main__":
    main(*sys.argv[1:])
