"""The two papers, each rerun by one call that returns a report and can write it to a folder."""

from vowels.studies.paper_a import reproduce_a
from vowels.studies.paper_b import reproduce_b
from vowels.studies.results import Claim, Picture, Report, Table

__all__ = ["Claim", "Picture", "Report", "Table", "reproduce_a", "reproduce_b"]
