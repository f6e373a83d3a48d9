"""Remake the tracker's weights, confidence and expected errors from simulation and speechocean762.

    python -m tools.tracker SPEECHOCEAN_FOLDER

The folder holds one folder of FLAC files at 16 kHz for each speaker. The script needs the `tools` extra, and
7 GB of memory. Every random draw is seeded; another processor rounds differently and gives equivalent
weights.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import torch

from tools.tracker.calibration import calibrate, layers
from tools.tracker.examples import make_examples
from tools.tracker.speechocean import read_speaker
from tools.tracker.training import train

SEED = 0
TRAINING_BATCHES, HELD_OUT_BATCHES, STEPS = 4000, 160, 4200
HELD_OUT_EVERY = 10  # of the speakers
WEIGHTS = Path(__file__).parents[2] / "lpcore/formant/weights.npz"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("speechocean", type=Path)
    parser.add_argument("--output", type=Path, default=WEIGHTS)
    parser.add_argument("--jobs", type=int, default=2, help="processes that make examples")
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
    examples = make_examples(seen, round(TRAINING_BATCHES * options.scale), (SEED, 0), options.jobs)
    held_out = make_examples(speakers[::HELD_OUT_EVERY], HELD_OUT_BATCHES, (SEED, 1), options.jobs)
    report(f"made {len(examples.origin):,} recordings to train on")

    torch.set_num_threads(1)  # the order of sums, and so the result, would depend on the number
    torch.set_flush_denormal(True)
    network = train(examples, round(STEPS * options.scale), SEED)
    np.savez(options.output, allow_pickle=False, **calibrate(layers(network), held_out))
    report(f"wrote {options.output}")


if __name__ == "__main__":
    main()
