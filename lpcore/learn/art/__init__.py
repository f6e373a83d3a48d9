"""CategoryART (Weenink & Pols): Fuzzy ART whose nodes carry class labels."""
