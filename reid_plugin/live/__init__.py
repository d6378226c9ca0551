"""Follows cameras in real time. It knows nothing of Ray or HTTP."""
