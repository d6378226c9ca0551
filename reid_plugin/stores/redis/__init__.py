"""The shared store: Redis 7.0 or later."""

from reid_plugin.stores.redis.store import RedisStore

__all__ = ["RedisStore"]
