"""The whole loop, in a real browser."""

import io
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import vowels
from tests.vowels.reviewing.conftest import HOSTILE_WORD
from vowels import cli


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if chromium is None:
        pytest.skip("needs Chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """visit(path) opens a page, offline. No page may raise an error or ask for anything outside itself."""
    context, faults = browser.new_context(offline=True, viewport={"width": 1400, "height": 850}), []

    def open_page(path):
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda message: faults.append(message.text))
        page.on(
            "request", lambda sent: sent.url.startswith(("file:", "blob:", "data:")) or faults.append(sent)
        )
        page.goto(path.as_uri())
        return page

    yield open_page
    context.close()
    assert faults == []


def saved(page, path):
    with page.expect_download() as download:
        page.keyboard.press("s")
    download.value.save_as(path)
    return pd.read_csv(path).set_index("token")


def drawn(page, formant):
    """The centres of a formant's marks, in pixels from the picture's top left, and the picture's box."""
    picture = page.locator("#spectrogram image").bounding_box()
    boxes = [mark.bounding_box() for mark in page.locator(f"#spectrogram .f{formant} .value").all()]
    centres = [[box["x"] + box["width"] / 2, box["y"] + box["height"] / 2] for box in boxes]
    return np.array(centres) - [picture["x"], picture["y"]], picture


def test_corrections_made_on_the_page_reach_the_measurements(visit, corpus, table, tmp_path):
    shown = vowels.review(table, tmp_path / "review.html", count=10)
    wrong, rejected, clicked, accepted, undone = shown["token"][:5]
    assert shown.index[0] == 5
    page = visit(tmp_path / "review.html")
    for key in "1", "ArrowRight", "r":
        page.keyboard.press(key)
    marks, picture = drawn(page, 3)
    page.click("[data-formant='2']")
    page.mouse.click(picture["x"] + marks[1, 0], picture["y"] + picture["height"] * (1 - 3333 / 5500))
    for key in "aar":
        page.keyboard.press(key)
    page.reload()
    page.keyboard.press("u")
    assert "1 accepted, 2 corrected, 1 rejected, 6 open" in page.inner_text("#progress")

    corrections = saved(page, tmp_path / "corrections.csv")
    assert list(corrections.index) == [wrong, rejected, clicked, accepted]
    output = tmp_path / "corrected.csv"
    assert (
        cli.run(
            ["measure", str(corpus), "-o", str(output), "--corrections", str(tmp_path / "corrections.csv")]
        )
        == 0
    )
    result = vowels.read_table(output).set_index("token")
    assert (
        result.loc[wrong, "F2_50"] == corrections.loc[wrong, "F2_50"] == pytest.approx(2290 * 1.15, rel=0.06)
    )
    assert result.loc[clicked, "F3_50"] == pytest.approx(3333, abs=15)
    assert set(result.index[result["corrected"]]) == {wrong, clicked}
    assert result.index[result["status"] != "ok"].tolist() == [rejected]

    # A second round shows other tokens, and its file still holds the first round's work.
    again = vowels.review(table, tmp_path / "again.html", count=3, corrections=tmp_path / "corrections.csv")
    assert again["token"].iloc[0] == undone
    page.evaluate("localStorage.clear()")
    page = visit(tmp_path / "again.html")
    page.keyboard.press("r")
    both = saved(page, tmp_path / "both.csv")
    pd.testing.assert_frame_equal(both[:4], corrections)
    assert both.loc[undone, "reject"]


def test_the_tables_own_values_are_drawn_on_the_tokens_own_sound(visit, table, tmp_path):
    shown = vowels.review(table, tmp_path / "review.html", count=1)
    page = visit(tmp_path / "review.html")
    marks, picture = drawn(page, 2)
    np.testing.assert_allclose(5500 * (1 - marks[:, 1] / picture["height"]), 1200, atol=10)
    np.testing.assert_allclose(
        marks[:, 0] / picture["width"], (0.08 + 0.2 * np.array([0.2, 0.5, 0.8])) / 0.36, atol=0.01
    )

    page.add_style_tag(content="#spectrogram g {display: none}")
    greys = np.array(Image.open(io.BytesIO(page.screenshot(clip=picture))).convert("L"))
    middle = greys[:, greys.shape[1] * 2 // 5 : greys.shape[1] * 3 // 5].mean(axis=1)[::-1]
    grey_at = {hertz: middle[int(hertz / 5500 * len(middle))] for hertz in (1200, shown["F3_50"].iloc[0])}
    assert grey_at.pop(1200) > 50 + grey_at.popitem()[1]


def test_the_word_and_the_vowel_play(visit, table, tmp_path):
    vowels.review(table, tmp_path / "review.html", count=1)
    page = visit(tmp_path / "review.html")
    for key, seconds in (" ", 0.7), ("v", 0.2):
        page.evaluate("() => { loaded = new Promise((done) => (audio.onloadedmetadata = done)) }")
        page.keyboard.press(key)
        assert page.evaluate("loaded.then(() => audio.duration)") == pytest.approx(seconds, abs=0.002)


def test_labels_words_and_speakers_stay_text(visit, table, tmp_path):
    vowels.review(table, tmp_path / "review.html", labels="<.*", speakers="bo.*")
    page = visit(tmp_path / "review.html")
    assert page.inner_text("#label") == "</script><b>"
    assert HOSTILE_WORD in page.inner_text("#word")
    assert page.inner_text("#speaker") == "bo & <i>"
    assert page.locator("b, i, img").count() == 0
    assert page.locator("#list li").count() == 8


def test_the_chart_leads_to_its_tokens(visit, table, tmp_path):
    vowels.review(table, tmp_path / "review.html", speakers="ann")
    page = visit(tmp_path / "review.html")
    assert page.locator("#chart .ring").count() == 32
    page.locator("#chart .ring", has_text="aa").last.dispatch_event("click")
    assert page.inner_text("#label") == "aa"


@pytest.mark.parametrize("options", [{"tracks": 8, "points": 0.5}, {"points": "fave"}, {"ceiling": 5500}])
def test_other_kinds_of_table_can_be_corrected(visit, corpus, tmp_path, options):
    vowels.review(vowels.measure(corpus, **options), tmp_path / "review.html", count=2)
    page = visit(tmp_path / "review.html")
    marks, picture = drawn(page, 1)
    page.mouse.click(picture["x"] + marks[0, 0], picture["y"] + marks[0, 1] - 8)
    saved(page, tmp_path / "corrections.csv")
    assert vowels.measure(corpus, corrections=tmp_path / "corrections.csv", **options)["corrected"].sum() == 1


def test_a_page_of_a_corrected_table_saves_the_earlier_work_too(visit, corpus, table, tmp_path):
    first, second = vowels.read_table(table)["token"][:2]
    earlier = pd.DataFrame({"token": [first, second], "F2_50": [1111, None], "reject": [False, True]})
    vowels.write_table(vowels.measure(corpus, corrections=earlier), tmp_path / "corrected.csv")
    (third,) = vowels.review(tmp_path / "corrected.csv", tmp_path / "review.html", count=1)["token"]
    page = visit(tmp_path / "review.html")
    page.keyboard.press("r")
    saved(page, tmp_path / "corrections.csv")
    result = vowels.measure(corpus, corrections=tmp_path / "corrections.csv").set_index("token")
    assert result.loc[result["corrected"], "F2_50"].to_dict() == {first: 1111}
    assert set(result.index[result["status"] != "ok"]) == {second, third}


def test_a_click_sets_a_point_and_the_slice_at_its_time(visit, corpus, tmp_path):
    vowels.review(vowels.measure(corpus, tracks=3, points=0.5), tmp_path / "review.html", count=1)
    page = visit(tmp_path / "review.html")
    marks, picture = drawn(page, 1)
    page.mouse.click(picture["x"] + marks[0, 0], picture["y"] + marks[0, 1] - 8)
    assert list(saved(page, tmp_path / "corrections.csv")) == ["F1_50", "F1_t02", "reject"]
