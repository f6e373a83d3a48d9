"""The rows that lead the README and the performance page: a title, and a pattern for the work's name."""

HEADLINES = {
    "Formant tracks, to Praat's numbers": "Formant tracks of 6 sentences at 16 kHz, burg, ceiling 5,500 Hz",
    "A TIMIT-sized corpus to a formant table": "`measure --ceiling 5500`, .* TIMIT sentences.*",
    "Formants with no ceiling to set": "Automatic formants of 1,152 words",
    "Pitch": "Pitch of 30 sentences.*",
    "Windowed LP cepstra": "Windowed cepstra, 51,414 × 240, order 12",
    "Burg coefficients": "Burg, .*",
    "PNN probabilities, 12 features": "PNN probabilities, 26,338 × 9,047, 12 dimensions",
    "MLP training and prediction": "MLP fit and predict in float32, .*",
    "All 501,501 triplets of fusion weights": "Weight search, 3 members, 501,501 points, 50,000 .*",
    "Fusion weights for 20 members": "Weight search, 20 members, .*",
}
