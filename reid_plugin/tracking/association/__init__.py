"""Decides which tracklets are one person, with scores that are calibrated on the site's own data."""
