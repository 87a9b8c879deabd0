"""The scan flow on real Prefect and SQLite."""

import hashlib
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
import yaml
from PIL import Image, ImageSequence, PngImagePlugin

import overpaint
from overpaint.db.connection import open_database
from overpaint.db.scans import results
from overpaint.detectors import turn
from overpaint.flows.scan import scan

pytestmark = pytest.mark.usefixtures("prefect_server")


def test_every_file_becomes_a_row(quick, make_photos, query, tmp_path):
    folder = tmp_path / "in"
    (good,) = make_photos(folder, 1)
    content = good.read_bytes()
    files = {"empty.jpg": b"", "page.jpg": b"<html>", "cut.png": content[:999], "really png.JPG": content}
    for name, bytes_ in {**files, os.fsdecode(b"caf\xe9.png"): content}.items():
        (folder / name).write_bytes(bytes_)
    Image.new("RGB", (8, 8)).save(folder / "tiny.gif")
    summary = scan([folder], quick)

    rows = {Path(row["path"]).name: row for row in query(quick.out)}
    assert {name: (row["status"], row["score"] is not None) for name, row in rows.items()} == {
        "photo00.png": ("ok", True),
        "really png.JPG": ("ok", True),
        "caf\\xe9.png": ("ok", True),
        "tiny.gif": ("ok", False),
        "empty.jpg": ("unreadable", False),
        "page.jpg": ("unreadable", False),
        "cut.png": ("unreadable", False),
    }
    assert rows["empty.jpg"]["reason"] == "the file is empty"
    assert rows["photo00.png"]["sha256"] == hashlib.sha256(content).hexdigest()
    assert summary.scored == 2
    assert good.read_bytes() == content


def test_only_new_content_is_scored(quick, make_photos, query, tmp_path):
    folder = tmp_path / "in"
    *photos, spare = make_photos(folder, 7)
    spare = spare.rename(tmp_path / "spare.png")
    assert scan([folder], quick).scored == 6
    assert scan([folder], quick).scored == 0
    assert len(query(quick.out, "SELECT * FROM findings")) == 6

    score = query(quick.out)[0]["score"]
    photos[0].rename(folder / "renamed.png")
    assert scan([folder], quick).scored == 0
    before = {row["path"]: row["score"] for row in query(quick.out)}
    assert before[str(folder / "renamed.png")] == score and str(photos[0]) not in before

    shutil.copy(spare, photos[1])
    assert scan([folder], quick).scored == 1
    after = {row["path"]: row["score"] for row in query(quick.out)}
    assert [path for path in after if after[path] != before[path]] == [str(photos[1])]
    assert len(query(quick.out, f"SELECT * FROM findings WHERE path = '{photos[1]}'")) == 2


def test_a_deleted_artifact_is_made_again_despite_prefects_cache(quick, make_photos, query, tmp_path):
    settings = quick.model_copy(update={"detector": "aeroblade"})
    photos = make_photos(tmp_path / "in", 1)
    scan(photos, settings)
    error_map = quick.out / query(quick.out)[0]["error_map_path"]
    error_map.unlink()
    scan(photos, settings)
    assert Image.open(error_map).size == (32, 32)


def test_the_view_shows_the_latest_scan_and_keeps_labels(quick, make_photos, query, tmp_path):
    (photo,) = make_photos(tmp_path, 1)
    (tmp_path / "list.csv").write_text("path,label\nphoto00.png,real\ngone.png,real\n")
    scan([tmp_path / "list.csv"], quick)
    scan([photo], quick.model_copy(update={"detector": "aeroblade"}))
    assert [(row["status"], row["detector"], row["label"]) for row in query(quick.out)] == [
        ("unreadable", "turn", None),
        ("ok", "aeroblade", "real"),
    ]


def test_a_declared_origin_is_flagged_but_moves_no_score(quick, make_photos, query, tmp_path):
    (photo,) = make_photos(tmp_path / "in", 1)
    tags = PngImagePlugin.PngInfo()
    tags.add_text("parameters", "a cup\nSteps: 20, Sampler: Euler a, CFG scale: 7, Seed: 1, Size: 512x512")
    Image.open(photo).save(tmp_path / "in" / "tagged.png", pnginfo=tags)
    scan([tmp_path / "in"], quick)
    plain, tagged = query(quick.out)
    assert (plain["flagged"], tagged["flagged"], plain["declared"]) == (0, 1, None)
    assert "AUTOMATIC1111" in tagged["declared"]
    assert (plain["score"], plain["verdict"]) == (tagged["score"], tagged["verdict"])


def test_the_python_api_agrees_with_the_flow(quick, make_photos, query, tmp_path):
    photos = make_photos(tmp_path / "in", 3)
    scan([tmp_path / "in"], quick)
    from_files = overpaint.scan(tmp_path / "in", **quick.model_dump())
    from_memory = overpaint.scan(map(Image.open, photos), **quick.model_dump())
    assert [r.score for r in from_files] == [r.score for r in from_memory] == [r["score"] for r in query(quick.out)]


def test_frames_of_one_reused_image_are_scored_each(quick, make_photos, tmp_path):
    first, *others = frames = [Image.open(path) for path in make_photos(tmp_path, 6)]
    first.save(tmp_path / "pages.tif", save_all=True, append_images=others)
    pages = overpaint.scan(ImageSequence.Iterator(Image.open(tmp_path / "pages.tif")), **quick.model_dump())
    assert [page.score for page in pages] == [frame.score for frame in overpaint.scan(frames, **quick.model_dump())]


def test_an_image_that_exhausts_memory_costs_only_its_own_row(quick, astronaut, monkeypatch):
    def detect(pictures, settings, real=turn.detect):
        return (
            torch.empty(2**60, dtype=torch.uint8)
            if (200, 200) in [p.size for p in pictures]
            else real(pictures, settings)
        )

    monkeypatch.setattr(turn, "detect", detect)
    found = overpaint.scan([astronaut, astronaut.resize((200, 200)), astronaut], **quick.model_dump())
    assert [result.status for result in found] == ["ok", "too-large", "ok"]


def test_a_scans_output_keeps_rows_that_an_overlapping_scan_recorded_last(quick, make_photos, tmp_path):
    photos = make_photos(tmp_path, 3)
    first = scan(photos[:2], quick)
    scan(photos[1:], quick)
    with open_database(quick.out) as db:
        assert {row["path"] for row in results(db, first.paths, first.scan_id)} == set(map(str, photos[:2]))


@pytest.mark.parametrize(
    ("stop", "status", "shard_size"),
    [(signal.SIGINT, 130, 39), (signal.SIGTERM, -signal.SIGTERM, 39), (signal.SIGINT, 130, 40)],
)
@pytest.mark.slow
def test_a_signal_stops_within_the_shard(stop, status, shard_size, quick, make_photos, tmp_path):
    """A scan of two shards runs in Prefect, and one of a single shard does not."""
    make_photos(tmp_path / "in", 40)
    slow = {
        "shard_size": shard_size,
        "detector": "aeroblade",
        "reconstruction": quick.reconstruction.model_dump(mode="json") | {"size": 512},
    }
    (tmp_path / "params.yaml").write_text(yaml.safe_dump(slow))
    with subprocess.Popen(
        [sys.executable, "-m", "overpaint", "scan", "in"],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a shell's background jobs ignore it
    ) as run:
        while not list(tmp_path.glob("*/store/scores/**/*.json")) and run.poll() is None:
            time.sleep(0.01)
        run.send_signal(stop)
        assert b"Traceback" not in run.communicate()[1]
    assert run.returncode == status
    assert 0 < len(list(tmp_path.glob("*/store/scores/**/*.json"))) < 30


@pytest.mark.slow
def test_a_killed_scan_resumes_and_a_rescan_loads_no_model(quick, make_photos, query, tmp_path):
    make_photos(tmp_path / "in", 40)
    scan([tmp_path / "in"], quick)
    (tmp_path / "params.yaml").write_text(yaml.safe_dump(quick.model_dump(mode="json") | {"out": "again"}))
    command = [sys.executable, "-X", "importtime", "-m", "overpaint", "scan", "in"]

    def stored():
        return {path: path.stat().st_mtime_ns for path in tmp_path.glob("again/store/scores/**/*.json")}

    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) as victim:
        while len(stored()) < 6 and victim.poll() is None:
            time.sleep(0.005)
        victim.kill()
    survivors = stored()
    assert 6 <= len(survivors) < 40

    resumed, rescan = (subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True) for _ in "12")
    assert f"ran the detector turn on {40 - len(survivors)} image" in resumed.stdout
    assert survivors.items() <= stored().items()
    assert [row | {"scan_id": 1, "last_scan_id": 1} for row in query(tmp_path / "again")] == query(quick.out)
    assert " torch\n" in resumed.stderr
    assert " torch\n" not in rescan.stderr and " prefect\n" not in rescan.stderr
