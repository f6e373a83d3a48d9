from lpcore.parallel import threads

__all__ = ["threads"]
