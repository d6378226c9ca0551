"""IRANet: the identity-relevance aware network of Shi, Liu and Liu, for people who change their clothes."""
