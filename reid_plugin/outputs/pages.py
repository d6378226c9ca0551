"""What all self-contained pages share: `page.html`, `page.css`, escaping, and how they are saved."""

import base64
import hashlib
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from reid_plugin.drafts import replacing


def page_environment(*folders: Path) -> Environment:
    """Finds templates in `folders`, and then in this package's."""
    environment = Environment(
        loader=FileSystemLoader([*folders, Path(__file__).with_name("templates")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        thousands="{:,.0f}".format,
        base64=lambda data: base64.b64encode(data).decode(),
        sha256=lambda text: hashlib.sha256(text.encode()).digest(),
    )
    return environment


def write_page(html: str, path: Path) -> None:
    with replacing(path) as draft:
        # A file name that is not valid UTF-8 arrives with lone surrogates.
        draft.write_bytes(html.encode(errors="replace"))
