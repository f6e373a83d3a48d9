"""Remake the tracker's weights, confidence and expected errors from simulation and speechocean762.

    python -m tools.tracker SPEECHOCEAN_FOLDER

The folder holds one folder of FLAC files at 16 kHz for each speaker. The script needs the `tools` extra, two
cores with bfloat16 instructions, and 7 GB of memory. Every random draw is seeded; another processor rounds
differently and gives equivalent weights.
"""

import argparse
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import torch

from lpcore.formant.network import unpack
from tools.tracker.calibration import fit_confidence, fit_errors, fit_screen, layers
from tools.tracker.examples import Examples, Mixture, Origin, join, make_batches
from tools.tracker.speechocean import Speaker, read_speaker
from tools.tracker.training import HEAD_START, train

SEED = 0
STEPS = 10_400
FOR_TRAINING = {
    Origin.SIMULATED: 0.345,
    Origin.PLAIN: 0.15,
    Origin.HIGH: 0.03,
    Origin.REAL: 0.17,
    Origin.SHIFTED: 0.215,
    Origin.FAINT: 0.02,
    Origin.PAUSE: 0.025,
    Origin.NO_VOWEL: 0.045,
}
FOR_CONFIDENCE = {Origin.SIMULATED: 0.22, Origin.PLAIN: 0.08, Origin.REAL: 0.4, Origin.SHIFTED: 0.3}
FOR_SCREEN = {
    Origin.SIMULATED: 0.15,
    Origin.PLAIN: 0.08,
    Origin.HIGH: 0.15,
    Origin.REAL: 0.09,
    Origin.FAINT: 0.14,
    Origin.PAUSE: 0.13,
    Origin.NO_VOWEL: 0.26,
}
FEWEST_BATCHES = 10  # so that a trial meets both vowels and noises
HELD_OUT_EVERY = 10  # of the speakers
WEIGHTS = Path(__file__).parents[2] / "lpcore/formant/weights.npz"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("speechocean", type=Path)
    parser.add_argument("--output", type=Path, default=WEIGHTS)
    parser.add_argument("--scale", type=float, default=1, help="a share of the data and steps, for a trial")
    options = parser.parse_args()
    folders = sorted({file.parent for file in options.speechocean.glob("*/*.flac")})
    if len(folders) < 2:
        parser.error(f"{options.speechocean} must hold a folder of FLAC files for each speaker")
    began = time.monotonic()

    def report(done: str) -> None:
        print(f"{(time.monotonic() - began) / 60:5.1f} min: {done}", flush=True)

    speakers = [read_speaker(folder) for folder in folders]
    report(f"labelled {sum(len(speaker.spans) for speaker in speakers):,} spans of {len(speakers)} speakers")
    seen = [speaker for index, speaker in enumerate(speakers) if index % HELD_OUT_EVERY]
    held_out = speakers[::HELD_OUT_EVERY]

    def examples(voices: list[Speaker], mixture: Mixture, batches: int, seed: int) -> Examples:
        count = max(round(batches * options.scale), FEWEST_BATCHES)
        return join(make_batches(voices, mixture, count, (SEED, seed)))

    torch.set_num_threads(1)  # the order of sums, and so the result, would depend on the number
    torch.set_flush_denormal(True)
    steps = round(STEPS * options.scale)
    with closing(make_batches(seen, FOR_TRAINING, HEAD_START + steps, (SEED, 0))) as batches:
        arrays = layers(train(batches, steps, SEED))
    report("trained the network")

    weights = unpack(arrays | {"errors": np.empty(0)})
    arrays |= fit_errors(weights, examples(held_out, FOR_TRAINING, 160, seed=1))
    arrays |= fit_confidence(weights, examples(held_out, FOR_CONFIDENCE, 350, seed=2))
    arrays |= fit_screen(weights, examples(speakers, FOR_SCREEN, 410, seed=3))
    np.savez(options.output, allow_pickle=False, **arrays)
    report(f"wrote {options.output}")


if __name__ == "__main__":
    main()
