"""Why a stream gave no frames, in words that name the fix. Only an error's kind is used: its text holds the URL."""

import errno

import av

from reid_plugin.errors import UserError


class LoginError(UserError):
    """The camera refused the login. Many lock the account after a few of these."""


def why_not_opened(error: av.FFmpegError, origin: str, *, timed_out: bool) -> UserError:
    """FFmpeg reports a server that accepts the connection and says nothing as invalid data, hence `timed_out`."""
    match error:
        case av.HTTPUnauthorizedError() | av.HTTPForbiddenError():
            return LoginError(f"{origin} refused the user or password. Check both, and the account's right to view.")
        case ConnectionRefusedError():
            problem = "refused the connection. Check the port, and that RTSP is switched on in the camera"
        case av.HTTPNotFoundError() | av.HTTPBadRequestError():
            problem = "has no stream at that path. Check the path in the camera's manual, and that the stream is on"
        case av.HTTPServerError() | av.HTTPOtherClientError():
            problem = "offers no video. Check that the stream holds video, and that the camera allows one more viewer"
        case OSError(errno=errno.EHOSTUNREACH | errno.ENETUNREACH):
            problem = "cannot be reached. Check the address, and that this machine has a route to it"
        case _ if timed_out:
            problem = "timed out. Check the host and port, that the camera is on, and any firewall on the way"
        case OSError(errno=errno.EIO) if origin.startswith("rtsps"):
            problem = (
                "has no trusted certificate for that host, or no TLS on that port. Add the certificate to the file "
                "that SSL_CERT_FILE names, and use the host that it is made out to"
            )
        case _:
            problem = f"gave no stream ({error.strerror}). Check the port, and whether it is for rtsp or rtsps"
    return UserError(f"{origin} {problem}.")


def why_broken(error: av.FFmpegError | TimeoutError | None, origin: str) -> UserError:
    match error:
        case None:
            problem = "closed the stream"
        case av.ExitError() | TimeoutError():
            problem = "stopped sending video, and timed out"
        case _:
            problem = f"broke off the stream ({error.strerror})"
    return UserError(f"{origin} {problem}. Check the camera and its network.")
