"""One camera: when and how closely to look, which boxes are one person, and which crops to describe."""
