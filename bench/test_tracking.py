"""The Viterbi search beside Praat's."""

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_array_equal

from lpcore.formant.tracking import track_formants


@pytest.mark.parametrize(
    ("slots", "tracks", "sentences", "floor"), [(5, 3, 10, 9), (7, 3, 10, 50), (7, 4, 10, 55), (5, 3, 1, 5.7)]
)
def test_tracks(race, data, slots, tracks, sentences, floor):
    from tests.twins import praat_track

    files = sorted((data / "timit_sample").glob("*/sa1.wav"))[:sentences]
    analyses = (praat_track.candidates(*soundfile.read(file), slots) for file in files)
    # Praat refuses a whole sentence if one frame has too few candidates.
    usable = [each for each in analyses if np.isfinite(each[1][:, tracks - 1]).all()]
    formants, frequencies, bandwidths = zip(*usable, strict=True)
    lengths, references = list(map(len, frequencies)), [550, 1650, 2750, 3850][:tracks]
    frequencies, bandwidths = np.vstack(frequencies), np.vstack(bandwidths)
    race(
        f"Viterbi search, {tracks} tracks from {slots} candidates, {len(frequencies):,} frames",
        lambda: track_formants(frequencies, bandwidths, references=references, lengths=lengths),
        {
            "Praat Formant: Track": (
                lambda: [praat_track.track(each, references) for each in formants],
                2,
                floor,
            )
        },
        agree=lambda ours, theirs: assert_array_equal(
            ours.frequencies, np.vstack([praat_track.table(each, tracks)[0] for each in theirs])
        ),
    )
