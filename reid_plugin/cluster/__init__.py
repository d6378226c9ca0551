"""Starts or joins Ray, for the service and for training."""
