"""What each Ray worker of `reid-plugin serve` does first."""

from reid_plugin.cluster.relay import publish_warnings
from reid_plugin.serving.proxy import close_proxy_routes, limit_proxy_buffer


def prepare_worker() -> None:
    publish_warnings()
    close_proxy_routes()
    limit_proxy_buffer()
