"""What one camera can tell from its own pixels: its color mode and its static figures."""
