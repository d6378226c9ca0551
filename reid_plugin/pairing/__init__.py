"""Fits the metrics of camera pairs, and writes their bundle. Only `on_ray` imports Ray."""
