"""Working through a source's audio, in this process or on an executor."""

# `vowels.corpus` offers `walk`, which needs its `Source`. Starting there makes any order of imports work.
import vowels.corpus  # noqa: F401
