"""Trains IRANet. Only `on_ray`, `process_group` and `worker` import Ray."""
