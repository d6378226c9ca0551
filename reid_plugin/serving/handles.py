"""The parts of a site that run in other replicas, behind the same interfaces as those at hand."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from time import monotonic
from typing import Any

from ray.exceptions import RayError, RayTaskError
from ray.serve.exceptions import RayServeException
from ray.serve.handle import DeploymentHandle

from reid_plugin.live.outbox import Answers, Update
from reid_plugin.records import Floats, Image, folded_name
from reid_plugin.serving.roster import Roster
from reid_plugin.site import (
    CameraStatus,
    Found,
    Hit,
    PairsStatus,
    Person,
    Push,
    Query,
    SiteStatus,
    UnavailableError,
    View,
)

TIMEOUT_S = 20.0
"""Longer than a store takes to give up, and than a network takes to prepare for a new size of picture."""
STATUS_TIMEOUT_S = 1.5


@dataclass(frozen=True)
class Remote:
    """Calls the methods of the part that a deployment hosts. They raise what they would raise here."""

    handle: DeploymentHandle[Any]

    def __call__(self, method: str, *arguments: object, **options: object) -> Any:
        return self.result(self.send(method, *arguments, **options), TIMEOUT_S)

    def send(self, method: str, *arguments: object, **options: object) -> Any:
        return self.handle.call.remote(method, *arguments, **options)

    def result(self, response: Any, timeout_s: float) -> Any:
        try:
            result = response.result(timeout_s=timeout_s)
        except (RayError, RayServeException, TimeoutError) as error:
            if isinstance(error, RayTaskError):
                raise
            response.cancel()
            raise UnavailableError(f"The {self.handle.deployment_name} deployment is away or overloaded.") from None
        if isinstance(result, Exception):
            raise result
        return result


@dataclass(frozen=True)
class RemoteAssociation:
    call: Remote

    def update(self, updates: Sequence[Update]) -> Answers:
        answers: Answers = self.call("update", updates)
        return answers

    def search(self, vector: Floats, query: Query) -> list[Hit]:
        return list(self.call("search", vector, query))

    def pairs(self) -> PairsStatus:
        status: PairsStatus = self.call("pairs")
        return status

    def refresh(self) -> None:
        self.call("refresh")


class RemoteSite:
    """Implements `Site` over all the processes that own cameras."""

    def __init__(self, owners: Sequence[Remote], roster: Roster) -> None:
        self._owners, self._roster, self._turns = owners, roster, count()

    def status(self) -> SiteStatus:
        total = SiteStatus()
        for answer in self._ask_all("status"):
            part = SiteStatus(problems=[str(answer)]) if isinstance(answer, UnavailableError) else answer
            total.cameras.extend(part.cameras)
            total.stages.extend(part.stages)
            total.problems.extend(problem for problem in part.problems if problem not in total.problems)
        unheard = self._roster.read().keys() - {camera.camera for camera in total.cameras}
        total.cameras.extend(CameraStatus(name, "unknown") for name in unheard)
        return total

    def view(self, camera: str, side_px: int) -> View | None:
        readers = {folded_name(name): self._owners[number] for name, (number, _) in self._roster.read().items()}
        reader = readers.get(folded_name(camera))
        owner = reader or self._pushed_to(camera)
        view: View | None = owner.result(owner.send("view", camera, side_px), STATUS_TIMEOUT_S)
        return view or (View() if reader else None)  # An owner takes a second to start a new camera.

    def push(self, camera: str, push: Push) -> list[Person | None]:
        return list(self._pushed_to(camera)("push", camera, push))

    def search(self, image_bgr: Image, query: Query) -> Found:
        found: Found = self._any_owner()("search", image_bgr, query)
        return found

    def pairs(self) -> PairsStatus:
        status: PairsStatus = self._any_owner()("pairs")
        return status

    def refresh(self) -> None:
        """Through every owner, as they may have different associations."""
        self._ask_all("refresh")

    def _ask_all(self, method: str) -> list[Any]:
        """Each owner's result, or its `UnavailableError`. They work side by side, and share one timeout."""
        due_s, answers = monotonic() + STATUS_TIMEOUT_S, []
        for owner, response in [(owner, owner.send(method)) for owner in self._owners]:
            try:
                answers.append(owner.result(response, max(due_s - monotonic(), 0.05)))
            except UnavailableError as error:
                answers.append(error)
        return answers

    def _pushed_to(self, camera: str) -> Remote:
        return self._owners[zlib.crc32(folded_name(camera).encode()) % len(self._owners)]

    def _any_owner(self) -> Remote:
        return self._owners[next(self._turns) % len(self._owners)]
