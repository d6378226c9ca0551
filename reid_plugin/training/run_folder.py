"""The folder beside a bundle that holds its training's checkpoints, curves and progress."""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from reid_plugin.drafts import replacing
from reid_plugin.errors import UserError

STATE = "state.pt"
"""The one file of a checkpoint."""

Figures = dict[str, float]


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @classmethod
    def beside(cls, bundle: Path) -> RunFolder:
        return cls(bundle.with_name(f"{bundle.name}.run"))

    @property
    def work(self) -> Path:
        """What a finished training no longer needs."""
        return self.path / "work"

    @property
    def start(self) -> Path:
        return self.work / "start.pt"

    @contextmanager
    def claimed(self, essentials: Mapping[str, object], *, resume: bool) -> Iterator[None]:
        """Holds the folder for one training. One that was interrupted is neither resumed unasked nor overwritten."""
        settings = self.path / "settings.json"
        if self.path.exists() and not settings.exists() and any(item.name != "lock" for item in self.path.iterdir()):
            raise UserError(f"{self.path} is in the way of the training's own files. Move it, or choose another --out.")
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.path / "lock").acquire(blocking=False)
        except Timeout:
            raise UserError(f"Another training is using {self.path}. Wait for it, or choose another --out.") from None
        with lock:
            if resume:
                self._check_resumable(settings, essentials)
            elif self.has_checkpoint():
                raise UserError(
                    f"{self.path} holds an unfinished training. Go on with --resume, or delete it to start anew."
                )
            elif self.history() and not self.work.exists():
                raise UserError(f"{self.path} holds an earlier training's curves. Move it, or choose another --out.")
            else:
                self.clear_work()
                (self.path / "epochs.json").unlink(missing_ok=True)
                settings.write_text(json.dumps(essentials, indent=2), encoding="utf-8")
            self.work.mkdir(exist_ok=True)
            yield

    def _check_resumable(self, settings: Path, essentials: Mapping[str, object]) -> None:
        if not self.has_checkpoint():
            raise UserError(f"{self.path} holds no checkpoint to resume from. Leave --resume out.")
        before = json.loads(settings.read_bytes())
        if changed := [name for name, value in essentials.items() if before.get(name) != value]:
            raise UserError(
                f"The training in {self.path} began with other {' and '.join(changed)}: see its {settings.name}. "
                "Put that back, or delete the folder to start anew."
            )

    def has_checkpoint(self) -> bool:
        return any(self.work.glob(f"*/checkpoint_*/{STATE}"))

    def clear_work(self) -> None:
        shutil.rmtree(self.work, ignore_errors=True)

    def tell_progress(self, epochs: float) -> None:
        _write(self.work / "progress.json", epochs)

    def progress(self) -> float:
        path = self.work / "progress.json"
        return float(path.read_bytes()) if path.exists() else 0.0

    def record(self, epoch: int, figures: Figures) -> None:
        """Epochs count from 1. One that is done again, after a failure, replaces its first record."""
        _write(self.path / "epochs.json", [*self.history()[: epoch - 1], {"epoch": epoch} | figures])

    def history(self) -> list[Figures]:
        path = self.path / "epochs.json"
        return list(json.loads(path.read_bytes())) if path.exists() else []


def _write(path: Path, content: object) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(content, indent=2), encoding="utf-8")
