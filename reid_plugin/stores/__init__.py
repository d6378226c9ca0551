"""Where tracklets and their identities are kept. A store is the truth, and holds no identity logic."""
