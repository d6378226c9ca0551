"""`eval retrieval`: how well a model finds a data set's people again."""
