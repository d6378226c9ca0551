"""Keeps Serve's replicas from listening on the network."""


def close_replica_port() -> None:
    """Call this in each replica before its constructor returns.

    Serve then opens a gRPC port that takes pickles, on every interface, even if no handle uses that transport.
    """
    from ray.serve._private import replica

    vars(replica)["add_port_to_grpc_server"] = lambda server, address: None
