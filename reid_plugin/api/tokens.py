"""The bearer tokens, and what each may do."""

import hashlib
import hmac
import os
import secrets
from dataclasses import dataclass, field
from typing import Literal

from reid_plugin.errors import UserError

Scope = Literal["admin", "read", "ingest"]

VARIABLES: dict[Scope, str] = {"admin": "REID_TOKEN", "read": "REID_READ_TOKEN", "ingest": "REID_INGEST_TOKEN"}
MAX_LENGTH = 4096
ADVICE = "Make one with: openssl rand -hex 32"


@dataclass(frozen=True)
class Tokens:
    """Holds digests only, so it can be sent to other processes."""

    digests: dict[Scope, bytes] = field(repr=False)

    @classmethod
    def from_environment(cls) -> tuple[Tokens, str | None]:
        """The tokens, and the admin token itself if there was none and it had to be generated."""
        given = {scope: token for scope, name in VARIABLES.items() if (token := os.environ.get(name, "").strip())}
        generated = None
        if "admin" not in given:
            generated = given["admin"] = secrets.token_hex(32)
        return cls.of(given), generated

    @classmethod
    def of(cls, tokens: dict[Scope, str]) -> Tokens:
        names: dict[str, str] = {}
        for scope, token in tokens.items():
            name = VARIABLES[scope]
            if not (token.isascii() and token.isprintable() and 0 < len(token) <= MAX_LENGTH):
                raise UserError(
                    f"{name} does not fit an HTTP header, which takes {MAX_LENGTH} printable ASCII characters. {ADVICE}"
                )
            if names.setdefault(token, name) != name:
                raise UserError(f"{names[token]} and {name} are equal, and each scope needs its own token. {ADVICE}")
        return cls({scope: _digest(token) for scope, token in tokens.items()})

    def scope_of(self, token: str) -> Scope | None:
        digest = _digest(token)
        matches = [scope for scope, known in self.digests.items() if hmac.compare_digest(known, digest)]
        return matches[0] if matches else None


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()
