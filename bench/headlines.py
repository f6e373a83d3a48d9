"""The rows that lead the README and the performance page: a title, and a pattern for the work's name."""

HEADLINES = {
    "Pitch": "Pitch of 30 sentences.*",
}
