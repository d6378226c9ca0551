"""Evidence from the camera topology: positions in overlapping views, and known routes."""
