"""Finds the head in a person crop: IRANet's human head detection module (section 3.3)."""
