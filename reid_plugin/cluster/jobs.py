"""What the commands that write a bundle do differently when `ray job submit` runs them."""

import os
from contextlib import AbstractContextManager
from pathlib import Path

from reid_plugin.cluster.connection import joined_cluster, local_cluster
from reid_plugin.errors import UserError


def is_job() -> bool:
    return "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ


def chosen_cluster(address: str | None) -> AbstractContextManager[None]:
    """The one at `address`, or else the job's own, or else a private one."""
    address = address or (os.environ.get("RAY_ADDRESS", "auto") if is_job() else None)
    # Fitting adds nothing to a cluster that its other jobs do not have, so how it is protected is its owner's affair.
    return joined_cluster(address, trusted_network=True) if address else local_cluster()


def new_bundle(out: Path, to_delete: str = "it") -> Path:
    """A job runs in a copy of its folder that Ray deletes, so there a relative path starts at the home folder."""
    out = out.expanduser().resolve()
    if is_job() and "working_dir_files" in Path.cwd().parts and out.is_relative_to(Path.cwd()):
        out = Path.home() / out.relative_to(Path.cwd())
    if out.is_mount():
        raise UserError(f"{out} is a mount point, and a bundle is moved into place whole. Use --out {out / 'bundle'}.")
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise UserError(f"{out} exists already. Choose another --out, or delete {to_delete}.")
    return out
