"""Working through a source's audio, in this process or on an executor."""
