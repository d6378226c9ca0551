"""Who works on a store without the service."""

import os


def actor() -> str:
    """The operating system's user, for the audit log. Not from $USER, which anybody can set."""
    if os.name == "nt":
        return os.getlogin()
    import pwd

    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:  # As in a container that runs under a bare number.
        return f"uid {os.getuid()}"
