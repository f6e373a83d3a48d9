"""Formants: at a fixed ceiling as Praat finds them, automatically, and as continuous tracks."""
