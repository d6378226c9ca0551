"""What may change while a site runs: its cameras, with the process that owns each, and its model.

It is kept by Ray's head, so that it outlives any replica, and not in the store, as it holds passwords.
"""

import logging
import os
import pickle
import time
import uuid
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from ray.experimental import internal_kv

from reid_plugin.config import CameraConfig, EmbedderConfig, HeadConfig, SiteConfig
from reid_plugin.config_file import load_config
from reid_plugin.errors import UserError
from reid_plugin.live.settings import check_cameras

log = logging.getLogger(__name__)

POLL_S = 1.0
Posts = dict[str, tuple[int, CameraConfig]]


@dataclass(frozen=True)
class Choice:
    """The settings that choose a site's model, and when they came."""

    model: Path | None
    embedder: EmbedderConfig
    heads: HeadConfig
    time_s: float

    @classmethod
    def of(cls, config: SiteConfig) -> Choice:
        return cls(config.model, config.embedder, config.heads, time.time())

    def pinned(self) -> Choice:
        """As it stands now. A symbolic link may point elsewhere later."""
        return replace(self, model=self.model and Path(os.path.realpath(self.model)), time_s=time.time())

    def over(self, config: SiteConfig) -> SiteConfig:
        return config.model_copy(update={"model": self.model, "embedder": self.embedder, "heads": self.heads})


class Entry[T]:
    """One value for all processes. The last to write it wins."""

    def __init__(self, first: T) -> None:
        self._key, self._first = f"reid-roster-{uuid.uuid4().hex}", first

    def read(self) -> T:
        data = internal_kv._internal_kv_get(self._key)
        return pickle.loads(data) if data else self._first

    def write(self, value: T) -> None:
        internal_kv._internal_kv_put(self._key, pickle.dumps(value))

    def withdraw(self) -> None:
        internal_kv._internal_kv_del(self._key)


class Roster:
    def __init__(self, config: SiteConfig) -> None:
        self.owners = config.serving.owners
        self._posts = Entry(self._assign(config.cameras, {}))
        self.wanted = Entry(Choice.of(config))
        """By the config file."""
        self.in_use = Entry(Choice.of(config).pinned())
        """The last that an association has accepted. Replicas start from it."""

    def read(self) -> Posts:
        return self._posts.read()

    def publish(self, cameras: Mapping[str, CameraConfig]) -> None:
        self._posts.write(self._assign(cameras, self.read()))

    def withdraw(self) -> None:
        for entry in (self._posts, self.wanted, self.in_use):
            entry.withdraw()

    def _assign(self, cameras: Mapping[str, CameraConfig], before: Posts) -> Posts:
        """A camera stays where it is, and a new one goes to the owner that has fewest."""
        owners = {name: before[name][0] for name in cameras if name in before}
        for name in cameras:
            if name not in owners:
                owners[name] = min(range(self.owners), key=Counter(owners.values()).__getitem__)
        return {name: (owners[name], camera) for name, camera in cameras.items()}


class Settling:
    """An editor empties a file before it writes, so a change counts once it has stood from one poll to the next."""

    def __init__(self) -> None:
        self._seen: object = None
        self._taken: object = None

    def has_changed(self, stamp: object) -> bool:
        is_new, self._seen = stamp is not None and stamp == self._seen and stamp != self._taken, stamp
        if is_new:
            self._taken = stamp
        return is_new


def file_stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ctime_ns, status.st_size  # A copy may keep the time of modification.


class ConfigWatch:
    """Brings the roster in line with the config file. Call `poll` every `POLL_S`."""

    def __init__(self, path: Path, roster: Roster) -> None:
        self._path, self._roster = path, roster
        self._settling = Settling()
        self._others: object = None

    def poll(self) -> None:
        if self._settling.has_changed(file_stamp(self._path)):
            self._take()

    def _take(self) -> None:
        try:
            config = load_config(self._path)
            check_cameras(config.cameras)
        except UserError as error:
            log.warning("%s The cameras and the model stay as they were.", error)
            return
        before = {name: camera for name, (_, camera) in self._roster.read().items()}
        self._roster.publish(config.cameras)
        self._roster.wanted.write(Choice.of(config))
        for name in sorted(before.keys() | config.cameras.keys()):
            if before.get(name) != config.cameras.get(name):
                change = "added" if name not in before else "changed" if name in config.cameras else "removed"
                log.warning("Camera %s was %s.", name, change)
        others = config.model_dump(exclude={"cameras": True, "model": True, "embedder": {"weights", "backend"}})
        if others != (self._others or others):
            log.warning("Settings other than cameras and model take effect at the next start.")
        self._others = others
