"""Makes the automatic formant tracker's weights: `python -m tools.tracker SPEECHOCEAN_FOLDER`."""
