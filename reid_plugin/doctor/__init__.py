"""Checks a set-up, and names the fix for each failure."""
