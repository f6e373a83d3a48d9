"""What a frame turned out to be, and the thresholds that decide it."""

OK, SILENT, SINGULAR, NONFINITE, UNSTABLE = 0, 1, 2, 3, 4
NEEDS_DOUBLE = -1  # float32 did not settle it; no caller ever sees this

# A reflection coefficient this close to ±1 means that nothing is left to predict. It is held at this size,
# which keeps the filter stable and its log area ratio finite.
LARGEST_REFLECTION = 1 - 2.0**-44
# Correlations are rounded to about 1e-16 of the energy, so a smaller residual than this share is noise.
VANISHED = 1e-14
