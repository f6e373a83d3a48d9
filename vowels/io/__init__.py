"""Files in and out: audio, text and tables."""
