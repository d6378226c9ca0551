"""Finds what Ray's processes listen on and connect to, and asks each listener something harmless without a token."""

import http.client
import re

import grpc
import psutil

GRPC_METHODS = (
    "/ray.rpc.InternalKVGcsService/InternalKVKeys",
    "/ray.rpc.NodeManagerService/GetSystemConfig",
    "/ray.rpc.ObjectManagerService/Pull",
    "/ray.rpc.CoreWorkerService/GetCoreWorkerStats",
    "/ray.rpc.ReporterService/HealthCheck",
    "/ray.rpc.RayletDriver/ClusterInfo",
)
STRACE = ["strace", "-f", "-qq", "--seccomp-bpf", "-s0", "-e", "signal=none", "-e", "connect,sendto,sendmsg,sendmmsg"]
DESTINATION = re.compile(r'sin6?_port=htons\((\d+)\).*?(?:inet_addr\(|AF_INET6, )"([^"]+)"')


def listeners():
    """(host, port, process name) of every TCP listener in this network namespace."""
    return sorted(
        (found.laddr.ip.removeprefix("::ffff:"), found.laddr.port, psutil.Process(found.pid).name())
        for found in psutil.net_connections("tcp")
        if found.status == psutil.CONN_LISTEN and found.pid
    )


def destinations(trace):
    """The (host, port) pairs in the output of `STRACE`."""
    return {(host.removeprefix("::ffff:"), int(port)) for port, host in DESTINATION.findall(trace)}


def answer_without_token(host, port, path="/"):
    """`unauthenticated`, `closed`, or else what the listener gave."""
    with grpc.insecure_channel(f"{host}:{port}", [("grpc.enable_http_proxy", 0)]) as channel:
        codes = {channel.unary_unary(method).future(b"", timeout=3).code().name for method in GRPC_METHODS}
    if codes - {"UNIMPLEMENTED"} == {"UNAUTHENTICATED"}:
        return "unauthenticated"
    if not codes <= {"UNAVAILABLE", "DEADLINE_EXCEEDED"}:
        return f"gRPC {sorted(codes)}"
    connection = http.client.HTTPConnection(host, port, timeout=3)
    try:
        connection.request("GET", path)
        status = connection.getresponse().status
    except ConnectionRefusedError:
        return "closed"
    except (OSError, http.client.HTTPException) as error:
        return repr(error)
    finally:
        connection.close()
    return "unauthenticated" if status == 401 else f"HTTP {status}"
