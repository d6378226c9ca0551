"""The HTTP API: a plain ASGI application over a store and a running site."""
