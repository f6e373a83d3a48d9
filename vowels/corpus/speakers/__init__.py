"""Who speaks in each recording."""

from vowels.corpus.speakers.rules import Speakers, doubt_about_names, find_speakers, speakers_as_asked

__all__ = ["Speakers", "doubt_about_names", "find_speakers", "speakers_as_asked"]
