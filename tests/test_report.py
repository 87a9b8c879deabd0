"""The scan's page, in Chromium."""

import base64
import io
import shutil

import pytest
from PIL import ExifTags, Image
from skimage import data

from overpaint.flows.scan import scan
from overpaint.imaging.boxes import SceneObject
from overpaint.object_detectors import detr
from overpaint.runtime.errors import SetupError
from overpaint.scanning import report
from overpaint.scanning.summary import Batch
from overpaint.settings import Settings

HOSTILE = "<img src=x onerror=document.title=1><script>.jpg"


@pytest.mark.usefixtures("prefect_server")
@pytest.mark.slow
def test_the_page_shows_the_scan_and_gives_nothing_away(browser, rebuild, tmp_path, monkeypatch):
    monkeypatch.setattr(
        detr,
        "find",
        lambda *_: [
            SceneObject("laptop", (9, 9, 200, 150)),
            SceneObject("tv", (200, 9, 290, 90)),
            SceneObject("zebra", (60, 20, 90, 40)),
        ],
    )
    (folder := tmp_path / "private-folder").mkdir()
    photo, exif = Image.fromarray(data.chelsea()).crop((0, 0, 296, 200)), Image.Exif()
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSLatitudeRef] = "N"
    photo.save(folder / HOSTILE, exif=exif, comment="at home", quality=95)
    rebuild(photo, "stabilityai/sd-vae-ft-mse").save(folder / "made.png")
    (folder / "empty.png").touch()
    scan([folder], Settings(out=tmp_path / "out", detector="trace", context=True))
    sent = shutil.move(tmp_path / "out/report.html", tmp_path / "sent.html")
    assert "private-folder" not in sent.read_text()

    with browser(sent) as page:
        assert page.locator("h2").all_inner_texts() == ["made.png", HOSTILE, "empty.png"]
        assert page.title() == "Overpaint: 3 files"
        assert "up to 0.02 of the 2 tested" in page.inner_text("body")
        first, second, _ = page.locator("li").all()
        assert "generated" in first.inner_text() and "The boxed zebra" in second.inner_text()
        assert (
            first.locator(".scale b").bounding_box()["x"] - first.bounding_box()["x"]
            > second.locator(".scale b").bounding_box()["x"] - second.bounding_box()["x"]
        )
        box, frame = (second.locator(name).bounding_box() for name in (".box", ".frame"))
        assert (box["x"] - frame["x"], box["width"]) == pytest.approx((60, 30), abs=1)
        thumbnail = Image.open(
            io.BytesIO(base64.b64decode(second.locator("img").first.get_attribute("src").partition(",")[2]))
        )
        assert not thumbnail.getexif() and "comment" not in thumbnail.info

        page.get_by_label("Heat map").press("Home")
        assert first.locator(".heat").evaluate("image => getComputedStyle(image).opacity") == "0"
        page.get_by_label("Show").first.press("End")
        assert page.locator("li").all_inner_texts() == ["empty.png\n\nunreadable\n\nthe file is empty"]


@pytest.mark.usefixtures("prefect_server")
def test_the_page_names_no_local_folder_and_replaces_no_file_of_the_users(
    quick, make_photos, tiny_autoencoder, tmp_path
):
    photos = [make_photos(tmp_path / name, 1)[0].parent for name in ("secret/case", "usb")]
    scan(photos, quick)
    text = (quick.out / "report.html").read_text()
    assert "case/photo00.png" in text and "secret" not in text and tiny_autoencoder not in text
    (quick.out / "report.html").write_text("my own")
    with pytest.raises(SetupError, match="would be overwritten"):
        scan(photos, quick)


@pytest.mark.slow
def test_ten_thousand_images_are_drawn_a_page_at_a_time_and_fit_a_phone(browser, tmp_path):
    plain = dict.fromkeys(["p_value", "declared", "label", "width", "height", "map_path"]) | {
        "status": "ok",
        "flagged": 0,
    }
    rows = (
        {
            **plain,
            "path": f"/a/{'long' * 30}{n}.png",
            "sha256": str(n),
            "score": -n,
            "verdict": "inconclusive",
            "reason": "</script>",
        }
        for n in range(10_000)
    )
    (tmp_path / "report.html").write_text(report.page(Batch(rows), [], {}, {}, {}, None, Settings()))
    with browser(tmp_path / "report.html") as page:
        page.set_viewport_size({"width": 340, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 340
        page.get_by_role("button", name="Show more").press("Enter")
        assert page.inner_text("output") == "120 of 10000 shown"
        assert "long60.png" in page.evaluate("document.activeElement.innerText")
        page.get_by_label("Name").fill("LONG9999")
        assert page.locator("li").count() == 1
