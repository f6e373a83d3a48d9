"""The mathematics behind `vowels.normalization`: what is known of each speaker, and what each method does."""
