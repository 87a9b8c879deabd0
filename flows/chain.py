"""The whole research chain: photos in, and scores and labels in one database out."""

from collections import Counter
from pathlib import Path

from prefect import flow

from overpaint.bench.metrics import FEWEST_FOR_THRESHOLD
from overpaint.dataset.records import read_kept
from overpaint.flows import bench, dataset, locate, publish
from overpaint.flows.execution.workers import set_up_if_deployed
from overpaint.flows.label import label_context
from overpaint.locating.measuring import checked
from overpaint.runtime.errors import SetupError
from overpaint.settings import Settings


@flow(name="overpaint-chain")
def chain(images: Path, annotations: Path | None = None, settings: Settings = Settings()) -> None:  # noqa: B008
    """Builds and labels a dataset in `settings.out`, makes ReGap's edits of it, scores them, and scores the maps."""
    set_up_if_deployed()
    checked(settings)
    publish.require_own_folder(settings.out)
    dataset.build(images, annotations, settings)
    label_context(settings)
    publish.publish(settings.out)
    held_out = Counter(attempt.split for attempt in read_kept(settings.out))
    if 0 < held_out["val"] < FEWEST_FOR_THRESHOLD:
        raise SetupError(
            f"the benchmark needs {FEWEST_FOR_THRESHOLD} images in the val split, which has {held_out['val']}. "
            "Raise dataset.val_share, or add photos. The dataset itself is built."
        )
    bench.bench(settings.out / "manifest.csv", settings)
    locate.locate(settings.out, settings)
    locate.record(settings.out, settings)
