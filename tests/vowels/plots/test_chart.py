import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.image import imread
from matplotlib.path import Path
from matplotlib.text import Text

from tests.vowels.studies.corpora import FORMANTS, synthetic_corpus
from vowels.normalization import METHODS
from vowels.plots import ipa_symbols, plot_source, vowel_chart


def chart(*arguments, **options):
    ax = Figure().subplots()
    assert vowel_chart(*arguments, **options, ax=ax) is ax
    ax.figure.draw_without_rendering()
    return ax


def cloud(count):
    return np.random.default_rng(0).multivariate_normal([500, 1500], [[2500, 4000], [4000, 22500]], count).T


def share_inside(ax, f1, f2):
    return Path(ax.lines[0].get_xydata()).contains_points(np.column_stack([f2, f1])).mean()


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("coverage", [0.5, 0.95])
def test_an_ellipse_holds_its_stated_share_even_with_gross_errors(coverage, log):
    f1, f2 = cloud(5000)
    f1[:100] *= 4
    ax = chart(f1, f2, ["a"] * 5000, coverage=coverage, log=log)
    assert share_inside(ax, f1, f2) == pytest.approx(coverage, abs=0.003)
    assert ax.xaxis_inverted()
    assert ax.yaxis_inverted()
    assert ax.get_ylim()[0] < 1400
    assert "off the chart" in ax.texts[-1].get_text()


def test_a_half_sigma_ellipse_has_its_two_dimensional_coverage():
    f1, f2 = cloud(50_000)
    ax = chart(f1, f2, ["a"] * 50_000, sigmas=0.5)
    assert share_inside(ax, f1, f2) == pytest.approx(0.118, abs=0.005)
    assert "11.8%" in ax.texts[-1].get_text()


def test_a_large_table_is_thinned_and_its_symbols_do_not_cover_each_other():
    f1, f2 = cloud(400_000)
    ax = chart(f1, f2, np.array(["DRESS", "KIT", "NURSE", "TRAP"])[np.arange(400_000) % 4])
    assert len(ax.collections[0].get_offsets()) == 20_000
    boxes = [Text.get_window_extent(text) for text in ax.texts[:4]]
    assert [box.count_overlaps(boxes) for box in boxes] == [1] * 4


def test_missing_values_and_labels_and_lone_tokens_are_drawn_or_counted():
    ax = chart(
        [300, np.nan, 700, 500, 500, 500],
        [2200, 900, 1200, 1500, 1500, 1500],
        ["iy", "uw", None, *["er"] * 3],
    )
    assert [text.get_text() for text in ax.texts] == ["ɝ", "i", "5 tokens; 1 more lack F1 or F2"]
    assert len(ax.collections[0].get_offsets()) == 5


def test_only_a_wholly_arpabet_set_of_labels_becomes_ipa():
    assert ipa_symbols(["IH1", "ao", "ax-h"]) == ["ɪ1", "ɔ", "ə̥"]
    assert ipa_symbols(["ah", "oa", 3]) == ["ah", "oa", "3"]


@pytest.mark.parametrize(
    ("arguments", "options", "cause"),
    [
        (([1, 2], [1]), {}, "of one length"),
        (([np.nan], [1]), {}, "no token"),
        (([1], [1]), {"coverage": 95}, "coverage"),
        (([-1], [1]), {"log": True}, "positive"),
        ((range(300), range(300), range(300)), {}, "200 labels"),
    ],
)
def test_bad_input_names_the_cause(arguments, options, cause):
    with pytest.raises(ValueError, match=cause):
        chart(*arguments, **options)


def test_importing_the_plots_and_studies_loads_no_matplotlib():
    code = "import sys, vowels.plots, vowels.studies; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_audio_is_measured_at_the_midpoint_and_drawn(tmp_path):
    table = plot_source(synthetic_corpus(tmp_path, speakers=1), tmp_path / "chart.png", ceiling=5000)
    expected = [FORMANTS[label][:2] for label in table["label"]]
    np.testing.assert_allclose(table[["F1_50", "F2_50"]], expected, rtol=0.12)
    assert imread(tmp_path / "chart.png").std() > 0.05


@pytest.fixture
def measurements():
    rng = np.random.default_rng(0)
    hertz = np.tile(list(FORMANTS.values()), (6, 1)) * rng.uniform(0.95, 1.05, (24, 3))
    table = pd.DataFrame(hertz, columns=["f1_50", "f2_50", "f3_50"]).assign(f1_20=1.0, f2_80=1.0)
    return table.assign(vowel=list(FORMANTS) * 6, speaker=np.repeat(["NA", "007"], 12))


@pytest.mark.parametrize("method", [None, *METHODS])
def test_every_normalisation_keeps_close_front_vowels_at_the_top_left(measurements, method, tmp_path):
    table = plot_source(measurements, tmp_path / "chart.svg", normalize=method)
    first, second = (table.groupby("label")[name].mean() for name in table.columns[2:4])
    assert (first.idxmin(), first.idxmax(), second.idxmax()) == ("iy", "aa", "iy")
    assert (table["status"] == "ok").all()


def test_a_speaker_who_cannot_be_normalised_gets_a_reason(measurements, tmp_path):
    measurements.loc[0, "speaker"] = "lone"
    table = plot_source(measurements, tmp_path / "chart.pdf", normalize="lobanov")
    assert "too few tokens" in table["status"][0]


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("chart.txt", {}, "must end in"),
        ("absent/chart.png", {}, "does not exist"),
        ("chart.png", {"features": "f3_50"}, "features="),
        ("chart.png", {"normalize": "nobody"}, "lobanov"),
    ],
)
def test_a_refused_picture_leaves_no_file(measurements, tmp_path, name, options, cause):
    with pytest.raises(ValueError, match=cause):
        plot_source(measurements, tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


def test_the_command_draws_a_table(measurements, tmp_path):
    measurements.to_csv(tmp_path / "table.csv", index=False)
    command = [sys.executable, "-m", "vowels", "plot", tmp_path / "table.csv", "-o", tmp_path / "chart.png"]
    done = subprocess.run([*command, "--title", "$5 or $^"], capture_output=True, text=True, check=True)
    assert "Plotted 24 of 24 tokens" in done.stderr
    assert imread(tmp_path / "chart.png").std() > 0.05


def test_the_point_nearest_the_middle_may_have_decimals(tmp_path):
    table = pd.DataFrame({f"F{n}_{point}": [300.0 * n, 400 * n] for point in (12.5, 33.3) for n in (1, 2)})
    assert list(plot_source(table, tmp_path / "chart.png").columns[2:4]) == ["F1_33.3", "F2_33.3"]
