"""The routes, each with the shapes of its answers. `app.py` gives them their scopes."""
