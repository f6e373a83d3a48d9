"""The pitch network's weights: `python -m tools.pitch.train`."""
