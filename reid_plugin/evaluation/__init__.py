"""Scores results against labelled truth."""
