"""What follows the table of measurements: normalisation, recoding and summaries."""
