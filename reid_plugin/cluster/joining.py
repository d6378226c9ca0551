"""Checks a running cluster before the driver connects. Ray itself retries a wrong address for minutes."""

from typing import Any

import grpc  # type: ignore[import-untyped]
from ray._private import services
from ray._private.authentication.authentication_utils import is_token_auth_enabled
from ray._private.grpc_utils import init_grpc_channel
from ray.core.generated import gcs_service_pb2, gcs_service_pb2_grpc
from ray.exceptions import AuthenticationError

from reid_plugin.config import is_loopback
from reid_plugin.errors import UserError

TIMEOUT_S = 5


def checked_address(address: str, *, trusted_network: bool) -> str:
    """HOST:PORT of a cluster that answers, admits this process, has a node on this machine and is safe to use."""
    address = _resolved(address)
    nodes = _live_nodes(address)
    exposed = [node.node_manager_address for node in nodes if not is_loopback(node.node_manager_address)]
    # A cluster without authentication refuses clients that send a token, so this client's mode is the cluster's.
    if exposed and not is_token_auth_enabled() and not trusted_network:
        raise UserError(
            f"The Ray cluster at {address} listens on {exposed[0]} without authentication, so anybody who reaches it "
            "can run code and read identities. Start its nodes and this command with RAY_AUTH_MODE=token and one "
            "RAY_AUTH_TOKEN, or set serving.trusted_network if no stranger can reach its ports."
        )
    if not {node.node_id.hex() for node in nodes} & set(services.find_node_ids()):  # type: ignore[no-untyped-call]
        raise UserError(
            f"This machine is not a node of the Ray cluster at {address}. "
            f"Run this command on its head node, or first join it with `ray start --address {address}`."
        )
    return address


def _resolved(address: str) -> str:
    if address != "auto" and ("://" in address or not address.rpartition(":")[2].isdecimal()):
        raise UserError(f"{address} is not a Ray address. Give the head node's HOST:PORT, or auto.")
    try:
        return str(services.canonicalize_bootstrap_address(address))
    except (ConnectionError, ValueError) as error:
        raise UserError(
            f"No Ray cluster was found at {address}. Start one with `ray start --head`, or give its HOST:PORT."
        ) from error


def _live_nodes(address: str) -> list[Any]:
    with init_grpc_channel(address, options=[("grpc.enable_http_proxy", 0)]) as channel:
        try:
            stub = gcs_service_pb2_grpc.NodeInfoGcsServiceStub(channel)  # type: ignore[no-untyped-call]
            request = gcs_service_pb2.GetAllNodeInfoRequest()  # type: ignore[attr-defined]
            reply = stub.GetAllNodeInfo(request, timeout=TIMEOUT_S)
        except (AuthenticationError, grpc.RpcError) as error:
            if isinstance(error, AuthenticationError) or error.code() == grpc.StatusCode.UNAUTHENTICATED:
                raise UserError(
                    f"The Ray cluster at {address} refused this command's Ray token, or the lack of one. "
                    "Set RAY_AUTH_MODE=token and RAY_AUTH_TOKEN as on its head node, "
                    "or RAY_AUTH_MODE=disabled if it runs without a token."
                ) from error
            raise UserError(
                f"No Ray cluster answers at {address}. Check the address and any firewall, "
                "or start one with `ray start --head`."
            ) from error
    return [node for node in reply.node_info_list if node.state == node.ALIVE]
