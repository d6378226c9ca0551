"""Finds in unlabelled tracklets who is the same person, and from that how the cameras lie."""
