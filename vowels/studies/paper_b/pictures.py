"""Paper B's Figure 1, and its classifier's confusions."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from lpcore.checks import Array
from vowels import plots
from vowels.plots.style import color
from vowels.studies.paper_b.experiments import Experiments
from vowels.studies.results import Picture

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def figure_1(study: Experiments) -> Picture:
    values, labels = study.tokens.features["paper"], study.tokens.table["label"].to_numpy()
    known = ~study.tokens.table["test"].to_numpy()
    men, women = study.men & known, study.women & known
    both = bool(men.any() and women.any())
    shown = men if both else known
    tokens_of_u = shown & np.isin(labels, ("uw", "UW", "u"))

    def ellipses(ax: Axes, rows: Array, **style: Any) -> None:
        names = ("log F1, centred and scaled", "log F2, centred and scaled")
        plots.vowel_chart(
            values[rows, 0], values[rows, 1], labels[rows], sigmas=0.5, dots=0, names=names, ax=ax, **style
        )

    def draw(figure: Figure) -> None:
        panels = figure.subplots(1, 2 if both else 1, squeeze=False)[0]
        panels[0].scatter(
            values[tokens_of_u, 1], values[tokens_of_u, 0], s=12, color=color(1), linewidths=0, alpha=0.7
        )
        ellipses(panels[0], shown, ink=color(0), linewidth=2)
        if both:
            ellipses(panels[1], women, ink=color(3), linewidth=1, symbols=False)
            ellipses(panels[1], men, ink=color(0), linewidth=2)
            panels[0].set_title(f"(a) Men, with their {tokens_of_u.sum():,} tokens of u")
            panels[1].set_title("(b) Men (blue) and women (red)")

    note = (
        "The ½σ ellipses of the training tokens, on a vowel chart's reversed axes. In two dimensions they "
        "cover 11.8% of a normal distribution; the paper's 38.3% is the figure for one."
    )
    return Picture(
        "figure-1", "Figure 1. The vowels after centring", note, draw, (11, 5.6) if both else (7, 5.6)
    )


def confusions(study: Experiments, decisions: Array) -> Picture:
    vowels = np.asarray(study.vowels, dtype=object)
    return Picture(
        "figure-confusions",
        "Confusions of the Gaussian classifier",
        "The paper's recipe, on unseen speakers.",
        lambda figure: plots.confusion_matrix(
            vowels[study.truth[study.tested]], vowels[decisions], ax=figure.subplots()
        ),
        (6.4, 5.2),
    )
