"""Makes images that are neither photos nor generated, to count false alarms on: charts, screenshots and scanned text.

    python benchmarks/graphics.py DIR [COUNT]

Half of each kind are PNG and half JPEG. Screenshots need Chromium on PATH.
"""

import html
import io
import os
import pydoc_data.topics
import random
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import numpy as np
from matplotlib import font_manager, style
from matplotlib.figure import Figure
from PIL import Image, ImageDraw, ImageFilter, ImageFont

PROSE = " ".join(" ".join(pydoc_data.topics.topics.values()).split())


def passage(draw, length):
    start = draw.randrange(len(PROSE) - length)
    return PROSE[start : start + length]


def chart(draw):
    values = np.random.default_rng(draw.getrandbits(32)).normal(size=(200, 4))
    buffer = io.BytesIO()
    with style.context(draw.choice(["default", "ggplot", "dark_background", "bmh", "fivethirtyeight"])):
        figure = Figure((draw.uniform(5, 10), draw.uniform(4, 7)), draw.choice([80, 100, 150]))
        axes = figure.subplots()
        draw.choice(
            [
                lambda: axes.plot(values.cumsum(0)),
                lambda: axes.scatter(*values.T[:2], c=values[:, 2], alpha=0.7),
                lambda: axes.hist(values, stacked=True),
                lambda: axes.contourf(values[:30].cumsum(0), 12),
                lambda: axes.pie(abs(values[0]), labels=list("ABCD"), autopct="%.0f%%"),
            ]
        )()
        axes.set_title(passage(draw, 30), parse_math=False)
        figure.savefig(buffer)
    return Image.open(buffer)


def screenshot(draw):
    paper, ink = draw.choice([("#fff", "#222"), ("#1e1f24", "#ddd"), ("#f3f0e8", "#333"), ("#eef2f7", "#123")])
    hue, font = draw.randrange(360), draw.choice(["sans-serif", "serif", "monospace"])
    cards = "".join(
        f"<section><h3>{html.escape(passage(draw, 24))}</h3><p>{html.escape(passage(draw, draw.randint(80, 400)))}</p>"
        f"<progress value={draw.random()}></progress> <input type=checkbox checked> <button>Open</button></section>"
        for _ in range(12)
    )
    page = f"""<body style="margin:0; background:{paper}; color:{ink}; font:{draw.randint(12, 18)}px {font}">
        <style>section {{flex:1 260px; margin:9px; padding:9px; border-radius:9px; box-shadow:0 2px 9px #0005}}</style>
        <h1 style="margin:0; padding:20px; color:#fff; background:linear-gradient(90deg, hsl({hue} 70% 40%), #335)">
        {html.escape(passage(draw, 20))}</h1><main style="display:flex; flex-wrap:wrap">{cards}</main>"""
    size, density = draw.choice([("1280,720", 1), ("1920,1080", 1), ("1440,900", 2), ("500,900", 2)])
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "page.html").write_text(page, "utf-8-sig")
        command = ["chromium", "--headless", "--disable-gpu", "--disable-background-networking", "--no-first-run"]
        command += ["--disable-component-update", "--disable-sync", "--disable-quic", f"--user-data-dir={folder}"]
        command += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
        command += [f"--window-size={size}", f"--force-device-scale-factor={density}", "--screenshot", "page.html"]
        subprocess.run(command, cwd=folder, check=True, capture_output=True, timeout=120)
        return Image.open(Path(folder, "screenshot.png")).copy()


def scan(draw):
    family = draw.choice(["DejaVu Serif", "DejaVu Sans Mono", "STIXGeneral"])
    font = ImageFont.truetype(font_manager.findfont(family), draw.randint(20, 28))
    page = Image.new("L", (1240, 1754), 255)
    ImageDraw.Draw(page).multiline_text((90, 90), textwrap.fill(passage(draw, 3000), 70), 20, font, spacing=10)
    page = page.rotate(draw.uniform(-1.5, 1.5), Image.Resampling.BICUBIC, fillcolor=255)
    ink = np.asarray(page.filter(ImageFilter.GaussianBlur(draw.uniform(0.4, 1.1))))[..., None] / 255
    paper = draw.choice([(250, 250, 250), (238, 232, 214), (225, 225, 228)])
    noise = np.random.default_rng(draw.getrandbits(32)).normal(0, draw.uniform(1, 5), ink.shape)
    return Image.fromarray((ink * paper + noise).clip(0, 255).astype(np.uint8))


def main(folder, count=20):
    for make in (chart, screenshot, scan):
        Path(folder, make.__name__).mkdir(parents=True, exist_ok=True)
        for number in range(int(count)):
            image = make(random.Random(f"{make.__name__}{number}")).convert("RGB")
            image.save(Path(folder, make.__name__, f"{number}.{'jpg' if number % 2 else 'png'}"), quality=85)


if __name__ == "__main__":
    main(*sys.argv[1:])
