"""Whole figures: panels, groups and trajectories, and which tokens go into them."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from numpy.testing import assert_allclose

from tests.vowels.studies.corpora import FORMANTS, synthetic_corpus
from vowels.corpus.alphabets import ARPABET_VOWELS
from vowels.plots import plot_source, sources


@pytest.fixture
def draw(monkeypatch, tmp_path):
    """draw(source, **options) gives the figure and the table of its tokens."""

    def run(source, **options):
        figures = []
        monkeypatch.setattr(sources, "save_figure", lambda figure, _: figures.append(figure))
        table = plot_source(source, tmp_path / "chart.png", **options)
        figures[0].draw_without_rendering()
        return figures[0], table

    return run


def speakers(count, recording=None):
    """Each says four vowels three times, and every vowel opens by a fifth as it goes."""
    rng = np.random.default_rng(0)
    who = np.repeat(np.arange(count), 12)
    hertz = np.tile(list(FORMANTS.values()), (3 * count, 1))[:, :2] * rng.uniform(0.95, 1.05, (12 * count, 2))
    table = pd.DataFrame({"label": list(FORMANTS) * 3 * count, "speaker": [f"$s_{k}^$" for k in who]})
    for point, opening in (20, 0.9), (50, 1), (80, 1.1):
        table[[f"F1_{point}", f"F2_{point}"]] = hertz * [opening, 1]
    table["file"] = [f"{k // (recording or 1)}.wav" for k in who]
    return table.assign(age=20 + who, role=np.where(who % 2, "interviewer", "participant"), status="ok")


def written(artist):
    return [text.get_text() for text in artist.findobj(Text)]


@pytest.mark.parametrize(
    ("table", "options", "panels"),
    [
        (speakers(1), {}, 1),
        (speakers(2), {"normalize": "lobanov"}, 2),
        (speakers(5), {}, 5),
        (speakers(5), {"normalize": "lobanov"}, 1),
        (speakers(4, recording=2), {"normalize": "lobanov"}, 4),
        (speakers(4, recording=2), {"by": "label"}, 4),
        (speakers(4, recording=2), {"by": "role"}, 1),
        (speakers(4, recording=2).assign(sex="f"), {"by": "sex"}, 4),
        (speakers(14, recording=2), {}, 14),
        (speakers(13).rename(columns={"speaker": "Talker"}), {"facet": "Talker"}, 13),
        (speakers(2), {"facet": "none"}, 1),
        (speakers(16), {"facet": "age"}, 4),
    ],
)
def test_speakers_are_apart_or_the_picture_says_that_they_are_pooled(draw, table, options, panels):
    figure, _ = draw(table, **options)
    table = table.rename(columns={"Talker": "speaker"})
    count = table.speaker.nunique()
    assert len(figure.axes) == panels
    assert len({(ax.get_xlim(), ax.get_ylim()) for ax in figure.axes}) == 1
    assert (f"{count} speakers pooled" in " ".join(written(figure))) == (panels < count)
    if panels == count > 1:
        assert set(written(figure)) >= set(table.speaker)


def test_more_interviews_than_panels_are_pooled_only_with_a_warning(draw):
    with pytest.warns(UserWarning, match="interviewer"):
        draw(speakers(102, recording=2))


def test_each_group_has_its_own_means_and_colour(draw):
    table = speakers(4)
    table.loc[table.role == "interviewer", "F1_50"] *= 1.2
    figure, _ = draw(table, by="role", means=True)
    symbols = [text for text in figure.axes[0].texts if text.get_text() == "i"]
    expected = table[table.label == "iy"].groupby("role")[["F2_50", "F1_50"]].mean()
    assert_allclose([symbol.xy for symbol in symbols], expected)
    assert [symbol.get_color() for symbol in symbols] == [
        handle.get_color() for handle in figure.legends[0].legend_handles
    ]
    assert not figure.axes[0].collections


def test_trajectories_run_through_the_means_in_wide_and_long_tables(draw):
    wide = speakers(1)
    long = pd.wide_to_long(
        wide.assign(token=range(12)), ["F1", "F2"], "token", "point", sep="_"
    ).reset_index()
    expected = wide[wide.label == "aa"].filter(regex="F[12]").mean().to_numpy().reshape(3, 2)[:, ::-1]
    for table in (wide, long.assign(point=long.point / 100)):
        ax = draw(table, trajectories=True)[0].axes[0]
        assert_allclose(ax.lines[0].get_xydata(), expected)
        assert_allclose(ax.texts[0].xy, expected[-1])  # the arrow's head
    with pytest.raises(ValueError, match="two points or more"):
        draw(wide.drop(columns=["F1_20", "F1_80"]), trajectories=True)


def test_twenty_vowels_have_colours_and_room_of_their_own(draw):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal([500, 1500], [100, 300], (2000, 2)), columns=["F1", "F2"])
    figure, _ = draw(table.assign(label=sorted(ARPABET_VOWELS) * 100))
    symbols = [text for text in figure.axes[0].texts if text.get_text()]
    boxes = [Text.get_window_extent(symbol) for symbol in symbols]
    assert len({symbol.get_color() for symbol in symbols}) == 20
    assert [box.count_overlaps(boxes) for box in boxes] == [1] * 20
    assert "each ellipse holds 25%" in " ".join(written(figure))


def test_ellipses_that_are_asked_for_are_drawn_however_many(draw):
    assert not draw(speakers(11), by="speaker")[0].axes[0].lines
    assert len(draw(speakers(11), by="speaker", coverage=0.5)[0].axes[0].lines) == 44


def test_rows_that_are_not_ok_are_neither_drawn_nor_counted_in_the_statistics(draw):
    table = speakers(1)
    wrong = table[:1].assign(F1_50=2000, status="rejected in review")
    figure, result = draw(pd.concat([table, wrong]), normalize="lobanov")
    assert result.status.tolist() == ["ok"] * 12 + ["rejected in review"]
    assert_allclose(result.F1_lobanov[:12], draw(table, normalize="lobanov")[1].F1_lobanov)
    assert len(figure.axes[0].collections[0].get_offsets()) == 12


@pytest.mark.parametrize("audio", [False, True])
def test_chosen_labels_are_normalised_by_all_of_the_speakers_vowels(draw, audio, tmp_path):
    source = synthetic_corpus(tmp_path, speakers=2) if audio else speakers(2)
    options = {"normalize": "lobanov", "ceiling": 5500}
    whole, chosen = draw(source, **options)[1], draw(source, labels="aa|uw", **options)[1]
    pd.testing.assert_frame_equal(chosen, whole[whole.label.isin(["aa", "uw"])].reset_index(drop=True))
    assert (chosen.F2_lobanov < 0).all()
