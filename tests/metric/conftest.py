from tests.tracking.conftest import limit_threads

__all__ = ["limit_threads"]
