"""Accuracy of association alone, on tracklets whose embeddings are cached."""
