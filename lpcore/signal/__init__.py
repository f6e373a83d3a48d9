"""Signal processing beside linear prediction: resampling, pitch and synthesis."""
