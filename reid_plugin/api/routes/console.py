"""Serves the console's files. They are the same for every site, so they need no token."""

from functools import cache
from pathlib import Path

from fastapi import APIRouter, Response

PACKAGE = Path(__file__).parents[2]
FOLDER = PACKAGE / "api/console"
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
FILES = {
    "/": FOLDER / "index.html",
    "/console/page.css": PACKAGE / "outputs/templates/page.css",
    **{f"/console/{file.name}": file for file in FOLDER.iterdir() if file.suffix in (".css", ".js", ".svg")},
}
HEADERS = {
    # Without a Trusted Types policy, the browser refuses to parse any string as markup.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src 'self' blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
}

router = APIRouter(include_in_schema=False)


def _serve(path: str, file: Path) -> None:
    read = cache(file.read_bytes)

    @router.api_route(path, methods=["GET", "HEAD"])
    async def send_file() -> Response:
        return Response(read(), headers=HEADERS, media_type=MEDIA_TYPES[file.suffix])


for path, file in FILES.items():
    _serve(path, file)
