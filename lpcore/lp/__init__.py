"""Linear prediction: framing, analysis, conversions, poles, filters and spectra."""
