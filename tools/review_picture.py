"""Take the manual's picture of the review page, from synthetic vowels in noise.

python -m tools.review_picture
"""

import shutil
import tempfile
from importlib.resources import files
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from playwright.sync_api import sync_playwright

import lpcore
import vowels

PICTURE = Path(__file__).parents[1] / "docs" / "images" / "review.png"
RATE, LENGTH, PAUSE, REPEATS = 16_000, 3200, 2400, 6


def synthesize(folder: Path) -> None:
    """Three of Peterson and Barney's men, each saying their vowels several times with some scatter."""
    random = np.random.default_rng(0)
    table = pd.read_csv(files("vowels") / "data" / "peterson_barney.csv")
    for speaker, own in list(table.groupby("speaker"))[:3]:
        own = own.sample(REPEATS * len(own), replace=True, random_state=0)
        formants = np.c_[own[["F1", "F2", "F3"]], np.tile([3600, 4500], (len(own), 1))]
        formants = formants * random.normal(1, 0.03, formants.shape)
        sounds = lpcore.synthesize_vowels(
            formants, [70, 90, 130, 180, 230], own["F0"], rate=RATE, length=LENGTH
        )
        signal = np.pad(sounds * np.hanning(LENGTH) ** 0.3, ((0, 0), (PAUSE, PAUSE))).ravel()
        soundfile.write(folder / f"man{speaker}.wav", lpcore.add_noise(signal, 32, random_state=0), RATE)
        starts = PAUSE + (LENGTH + 2 * PAUSE) * np.arange(len(own))
        lines = (
            f"{start} {start + LENGTH} {label}\n" for start, label in zip(starts, own["label"], strict=True)
        )
        (folder / f"man{speaker}.phn").write_text("".join(lines))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as driver:
        path = Path(folder, "review.html")
        synthesize(Path(folder))
        vowels.review(vowels.measure(folder), path, count=60, labels="ih|eh|ae|ah")
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 720})
        page.goto(path.as_uri())
        for key in "ara1a":
            page.keyboard.press(key)
        page.screenshot(path=PICTURE)


if __name__ == "__main__":
    main()
