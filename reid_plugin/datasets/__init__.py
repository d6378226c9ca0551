"""Labelled pictures of people, and the protocols by which they are scored."""
