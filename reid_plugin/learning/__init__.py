"""`learn`: from unlabelled footage to a bundle."""
