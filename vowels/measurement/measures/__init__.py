"""The measures of a token. To add one, write a file that defines a `Measure`, and name it in this table."""

from vowels.measurement.measures import automatic, f0, fixed_ceiling, intensity, lp_features

# In the order of their columns.
MEASURES = {
    "automatic": automatic.MEASURE,
    "fixed_ceiling": fixed_ceiling.MEASURE,
    "f0": f0.MEASURE,
    "intensity": intensity.MEASURE,
    "lp_features": lp_features.MEASURE,
}
