"""Tells a camera's URL from a path, and takes it apart so that its secrets go to FFmpeg and nowhere else."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, unquote

from reid_plugin.config import CameraConfig
from reid_plugin.errors import UserError

URL = re.compile(r"(?s)(?P<scheme>[A-Za-z][\w+.-]+)://(?P<rest>.*)")
PLACE = re.compile(
    r"(?s)(?P<server>(?P<host>[\w.-]{1,253}|\[[\da-fA-F:.]+(%[\w.-]+)?\])(:(?P<port>\d{1,5}))?)(?P<path>[/?].*)?",
    re.ASCII,
)
MISTYPED_SCHEME = re.compile(r"(?i)(^|/)\s*rtsps?(:|//)")
MALFORMED = "The source is not a well-formed URL. Write it as rtsp://HOST:PORT/PATH."
MAX_LOGIN_BYTES = 127  # FFmpeg cuts off the rest, and the camera then reports a wrong password.


@dataclass(frozen=True)
class Address:
    """Where an RTSP stream is.

    Attributes:
        origin: The scheme, host and port, which is all that may be shown. Some cameras take a password in the path.
        urls: For FFmpeg. There are two if a password such as `a%41` may or may not be percent-encoded.
    """

    origin: str
    host: str
    urls: tuple[str, ...] = field(repr=False)


def locate(config: CameraConfig) -> Address | Path:
    """What a camera's source names. It opens nothing, and its errors never quote the source."""
    if not config.source:
        raise UserError("The camera has no source. Give an rtsp:// URL, a video file or a folder of frames.")
    if re.search(r"[\x00-\x1f]", config.source):
        raise UserError("The source holds a control character, such as a line break. Remove it.")
    if url := URL.fullmatch(config.source.strip()):
        return _address(url["scheme"].lower(), url["rest"], config)
    if MISTYPED_SCHEME.search(config.source):
        raise UserError(MALFORMED)
    if _has_login(config):
        raise UserError("The source is a file, which takes no user or password. Remove them, or give an rtsp:// URL.")
    return Path(config.source)


def _has_login(config: CameraConfig) -> bool:
    return config.user is not None or config.password is not None


def _address(scheme: str, rest: str, config: CameraConfig) -> Address:
    if scheme not in ("rtsp", "rtsps"):
        raise UserError(f"{scheme}:// sources are not supported. Give an rtsp:// or rtsps:// URL, or a file's path.")
    typed_login, place = _split(rest, _has_login(config))
    if not 0 < int(place["port"] or 1) < 2**16 or re.search("[\ud800-\udfff]", rest):
        raise UserError(MALFORMED)
    logins = _logins(typed_login, config)
    if len(logins[0].removesuffix("@").encode(errors="replace")) > MAX_LOGIN_BYTES:
        raise UserError(
            f"The user and password are over {MAX_LOGIN_BYTES} bytes together, once percent-encoded. "
            "Give the camera a shorter password."
        )
    path = quote(place["path"] or "", safe="%/?#[]@!$&'()*+,;=:")
    urls = (f"{scheme}://{login}{place['server']}{path}" for login in logins)
    return Address(f"{scheme}://{place['server']}", place["host"].strip("[]"), tuple(dict.fromkeys(urls)))


def _split(rest: str, has_login: bool) -> tuple[str, re.Match[str]]:
    """Finds the @ that ends the login. A wrong guess would send the password to another host, so doubt is an error."""
    before_path = rest.partition("/")[0]
    starts = [0] + [at.end() for at in re.finditer("@", rest if ":" in before_path else before_path)]
    places = [place for start in starts if (place := PLACE.fullmatch(rest, start))]
    if not places:
        raise UserError(MALFORMED)
    if has_login and places[0].start() == 0:
        return "", places[0]
    *others, place = places
    login = rest[: place.start()].removesuffix("@")
    is_likelier = re.search(r"[.:]|^localhost$", place["server"]) and not re.search(r"[?&]\w+=", login)
    if others and (not is_likelier or any(re.search(r"[.:]", other["host"]) for other in others)):
        raise UserError(
            "The source has an @ that could belong to its password or to its path. "
            "Move the login to the `user` and `password` settings, or write that @ as %40."
        )
    return login, place


def _logins(typed: str, config: CameraConfig) -> list[str]:
    """Each thing that the user may have meant, as the part of a URL before the host."""
    if typed and _has_login(config):
        raise UserError("The login is both in the source's URL and in `user` or `password`. Remove one of them.")
    if typed:
        user, _, password = typed.partition(":")
        decoded = unquote(password)
        meant = [password] if "\N{REPLACEMENT CHARACTER}" in decoded else [decoded, password]
        return [_login(unquote(user), candidate) for candidate in meant]
    if config.user:
        return [_login(config.user, config.password.get_secret_value() if config.password else "")]
    if config.password:
        raise UserError("The camera has a password but no user. Add `user`.")
    return [""]


def _login(user: str, password: str) -> str:
    if ":" in user:
        raise UserError("The user's name holds a colon, which RTSP cannot send. Put the password in `password`.")
    return re.sub(r"[\x00-\x20%/?#@+]", lambda special: f"%{ord(special[0]):02X}", f"{user}:{password}") + "@"
