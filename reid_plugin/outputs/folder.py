"""The folder that `--out` names."""

import errno
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from reid_plugin.errors import UserError


@contextmanager
def writing_to(out: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        fix = "Free some space, and run it again" if is_full else "Give --out a writable folder"
        raise UserError(f"The results cannot be written to {out}: {error.strerror or error}. {fix}.") from error


@contextmanager
def drafting(out: Path) -> Iterator[Path]:
    """A folder that becomes `out` if the block succeeds. Its parent is private, and is deleted either way."""
    with ExitStack() as stack:
        with writing_to(out):
            out.parent.mkdir(parents=True, exist_ok=True)
            private = stack.enter_context(tempfile.TemporaryDirectory(".part", f"{out.name}.", out.parent))
            (draft := Path(private, "draft")).mkdir()
        yield draft
        with writing_to(out):
            draft.rename(out)  # This fails if anything has been put there meanwhile.
