"""The outcome of one check."""

from collections.abc import Callable
from dataclasses import dataclass

from reid_plugin.errors import UserError


@dataclass(frozen=True)
class Finding:
    subject: str
    is_ok: bool
    detail: str
    """What was found, or else the cause and the fix."""

    def __str__(self) -> str:
        return f"{'ok' if self.is_ok else 'FAILED':<7}{self.subject}: {' '.join(self.detail.splitlines())}"


def attempt(subject: str, check: Callable[[], str]) -> Finding:
    """Runs a check, which describes what it found or raises a `UserError`."""
    try:
        return Finding(subject, True, check())
    except UserError as error:
        return Finding(subject, False, str(error))
    except Exception as error:  # Its text is left out, as it may hold a password.
        return Finding(subject, False, f"The check crashed with {type(error).__name__}. Report this as a bug.")
