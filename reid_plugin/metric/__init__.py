"""Comparing vectors, and what a similarity is worth as evidence. NumPy and SciPy only."""

from reid_plugin.metric.jirw import JIRW

__all__ = ["JIRW"]
