"""Passes each documented limit that needs neither Ray nor real weights, and shows how it is refused.

python -m benchmarks.refusals [WORD...]

Each case has a process and a folder of its own. Seconds are CPU time, with a command's imports but without the API's
start. With words, only the limits that hold one of them are tried.
"""

import base64
import io
import json
import multiprocessing
import os
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, redirect_stderr
from functools import partial
from itertools import chain
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from reid_plugin.cli import main as run_command
from reid_plugin.errors import UserError

TIMEOUT_S = 60
MAX_ADDRESS_SPACE = 8 * 2**30
SHOWN_LENGTH = 90
MIB = 2**20

type Content = str | int | Iterable[str] | Callable[[], bytes]
"""A number stands for so many zeros."""
type Case = Callable[[], AbstractContextManager[Callable[[], object]]]
"""Prepares an attempt, which must raise a `UserError`."""


def reader(attempt: Callable[[], object], files: dict[str, Content]) -> Case:
    @contextmanager
    def prepared() -> Iterator[Callable[[], object]]:
        for name, content in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            with Path(name).open("wb") as file:
                if isinstance(content, int):
                    file.truncate(content)
                else:
                    file.writelines([content()] if callable(content) else map(str.encode, content))
        yield attempt

    return prepared


def command(line: str, files: dict[str, Content]) -> Case:
    def attempt() -> None:
        with redirect_stderr(io.StringIO()) as errors:
            if run_command(line.split()) == 2:
                raise UserError(errors.getvalue().removeprefix("reid-plugin: "))

    return reader(attempt, files)


def config(text: Content) -> Case:
    return command("track --out run --config site.yaml", {"site.yaml": text})


def live_config(text: Content) -> Case:
    def attempt() -> None:
        from reid_plugin.config_file import load_config
        from reid_plugin.live.settings import check_cameras

        check_cameras(load_config(Path("site.yaml")).cameras)

    return reader(attempt, {"site.yaml": text})


def truth(content: Content) -> Case:
    return command("eval tracks a.csv a.csv", {"a.csv": content})


def data_set(name: str, files: dict[str, Content]) -> Case:
    def attempt() -> None:
        from reid_plugin.datasets.checks import check_pictures
        from reid_plugin.datasets.loading import load_dataset

        dataset = load_dataset(name, Path("a.csv" if name == "csv" else "."))
        check_pictures(dataset, dataset.folds[0].train)

    return reader(attempt, files)


def manifest() -> None:
    from reid_plugin.bundle import read_bundle

    read_bundle(Path("bundle"))


def photo(content: Content) -> Case:
    return command("search a.png --store site.db", {"a.png": content})


def png(width: int, height: int) -> bytes:
    from PIL import Image

    Image.new("1", (width, height)).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def service(attempt: Callable[[Any], object], **http: float) -> Case:
    """The real API, cameras and engine, on drawn people. `attempt` is given a client."""

    @contextmanager
    def prepared() -> Iterator[Callable[[], object]]:
        from tests.drawn_site import drawn_service

        with drawn_service("site.db", **http) as client:
            yield partial(attempt, client)

    return prepared


def check(response: Any) -> None:
    if response.is_error and response.status_code != 500:
        raise UserError(f"{response.status_code} {json.loads(response.read())['message']}")


def request(path: str, body: Callable[[], Any] | None = None, times: int = 1, **http: float) -> Case:
    def attempt(client: Any) -> None:
        for number in range(times):
            check(client.request("POST" if body else "GET", path.format(number), content=body and body()))

    return service(attempt, **http)


def frame(people: int = 1, size_wh: tuple[int, int] = (24, 60), **others: object) -> str:
    person = {"box": [0, 0, 24, 60], "image": base64.b64encode(png(*size_wh)).decode()}
    return json.dumps({"width": 640, "people": [person] * people} | others)


def many_streams(client: Any) -> None:
    with ExitStack() as stack:
        for _ in range(33):
            check(stack.enter_context(client.stream("GET", "/v1/events")))


def many_cameras(client: Any) -> None:
    from reid_plugin import ReID

    with closing(ReID(str(client.base_url), token=client.headers["authorization"].split()[1])) as reid:
        for number in range(257):
            reid.camera(str(number))


def lines(header: str, row: str, count: int) -> Iterator[str]:
    return chain([header + "\n"], (row.format(number, number // 2) + "\n" for number in range(count)))


BOXES, PEOPLE = "camera,frame,identity,x1,y1,x2,y2", "path,identity,camera"
TRACKS = json.dumps({"tracks": [{"camera": "a", "track": "run.1"}] * 1001})
CROPS = "/v1/cameras/door/crops"
CASES: dict[str, Case] = {
    "Config: 1 MB": config(10**10),
    "Config: 1 MB with aliases": config(
        ["a0: &a0 [x]\n", *(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))]
    ),
    "Config: nesting": config("[" * 500_000),
    "Config: 10,000 characters in a value": config("store: " + "${" * 400_000),
    "Config: 32 webhooks": config(lines("webhooks:", "  w{}: {{url: a}}", 33)),
    "Config: 100 points of an overlap": config(
        lines("topology:\n overlaps:\n - cameras: [a, b]\n   points:", "   - [{0}, {1}, {0}, {1}]", 101)
    ),
    "Config: a number's range": config("detector: {size_px: 4097}"),
    "Config: a start in seconds": config("cameras: {a: {start: 1743409800000}}"),
    "Training config: a number's range": command("train a.yaml", {"a.yaml": "batch: {people: 1025}"}),
    "`serve`: 4,096 cameras": live_config(lines("cameras:", "  c{}: a.mp4", 4097)),
    "`serve`: 200 characters in a name": live_config(f"cameras: {{{'a' * 201}: a.mp4}}"),
    "`serve`: 127 bytes of login": live_config(f"cameras: {{a: 'rtsp://me:{'a' * 125}@127.0.0.1/'}}"),
    "`track`: 256 sources": command("track --out run" + " a.mp4" * 257, {}),
    "`track`: 200 characters in a name": command(f"track --out run {'a' * 201}=a.mp4", {}),
    "`track`: 67 megapixels in a video": command(
        "track --out run a.y4m", {"a.y4m": "YUV4MPEG2 W16000 H16000 F25:1 C420\nFRAME\n"}
    ),
    "`track`: 67 megapixels in a folder": command("track --out run a", {"a/1.png": partial(png, 8193, 8192)}),
    "Tracks: 500 MB": truth(500_000_001),
    "Tracks: 1,000,000 characters in a line": truth(499_000_000),
    "Tracks: 50 lines above the header": truth(["Title\n" * 51, BOXES]),
    "Tracks: 2,000 boxes in a frame": truth(lines(BOXES, "a,0,{},0,0,9,9", 2001)),
    "Data set: 500 MB": data_set("csv", {"a.csv": 500_000_001}),
    "Data set: 1,000,000 pictures": data_set("csv", {"a.csv": lines(PEOPLE, "{}.png,{},a", 1_000_001)}),
    "Data set: 250 MB in a picture": data_set(
        "csv", {"a.csv": lines(PEOPLE, "{}.png,{},a", 8)} | {f"{n}.png": 250_000_001 for n in range(8)}
    ),
    "Data set: 67 megapixels": data_set(
        "csv", {"a.csv": lines(PEOPLE, "{}.png,{},a", 8)} | {f"{n}.png": partial(png, 8193, 8192) for n in range(8)}
    ),
    "Data set: 100 MB in a list": data_set("viper", {"cam_a/0_0.bmp": 0, "cam_b/0_0.bmp": 0, "splits.json": 10**10}),
    "Bundle: 50 MB of manifest": reader(manifest, {"bundle/manifest.json": 10**10}),
    "`search`: 16 MiB": photo(10**10),
    "`search`: 25 megapixels": photo(partial(png, 5001, 5000)),
    "`search`: 16 pixels a side": photo(partial(png, 15, 40)),
    "`ReID`: 256 cameras": service(many_cameras),
    "API: 16 MiB in a search": request("/v1/search", lambda: bytes(16 * MIB + 1)),
    "API: 25 megapixels in a search": request("/v1/search", partial(png, 5001, 5000)),
    "API: 8,192 pixels a side": request("/v1/search", partial(png, 8193, 16)),
    "API: 100 matches": request("/v1/search?limit=101", partial(png, 24, 60)),
    "API: 4 MiB in a push, chunked": request(CROPS, lambda: (bytes(MIB) for _ in range(100))),
    "API: 8 megapixels in a push": request(CROPS, partial(frame, 9, (1000, 1000))),
    "API: 200 people in a push": request(CROPS, partial(frame, 201)),
    "API: 60 s ahead": request(CROPS, lambda: frame(time=time.time() + 90)),
    "API: 200 characters in a name": request(CROPS.replace("door", "a" * 201), frame),
    "API: 256 pushed cameras": request(CROPS.replace("door", "{}"), partial(frame, 0), 257),
    "API: 1,000 answers": request("/v1/answers", lambda: TRACKS),
    "API: 1,000 tracks in a split": request("/v1/identities/1/split", lambda: TRACKS),
    "API: 1,000 items in a page": request("/v1/identities?limit=1001"),
    "API: requests a second, set to 5": request("/v1/token", times=100, requests_per_second=5),
    "API: 32 event streams": service(many_streams),
}


def measure(case: Case, folder: str, results: Connection) -> None:
    os.chdir(folder)
    resource.setrlimit(resource.RLIMIT_AS, (MAX_ADDRESS_SPACE,) * 2)
    with case() as attempt:
        began_s, message = time.process_time(), None
        try:
            attempt()
        except UserError as error:
            message = str(error).replace(folder + "/", "")
        results.send(
            (time.process_time() - began_s, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000, message)
        )


def refusal(case: Case) -> str | None:
    """The cells of its row, or None if it was accepted, crashed or took too long."""
    context = multiprocessing.get_context("fork")
    results, sender = context.Pipe(duplex=False)
    with tempfile.TemporaryDirectory() as folder:
        (child := context.Process(target=measure, args=(case, folder, sender))).start()
        sender.close()
        try:
            seconds, peak_mb, message = results.recv() if results.poll(TIMEOUT_S) else (0, 0, None)
        except EOFError:
            return None
        finally:
            child.kill()
            child.join()
    return message and f"{seconds:.2f} | {peak_mb:.0f} | {' '.join(message.split())[:SHOWN_LENGTH]}"


def main(words: list[str]) -> int:
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # Each thread reserves address space.
    print("| Limit | Seconds | Peak MB | Message |\n|---|---|---|---|", flush=True)
    failures = 0
    for limit, case in CASES.items():
        if not words or any(word in limit for word in words):
            failures += (cells := refusal(case)) is None
            print(f"| {limit} | {cells or '| | NOT REFUSED'} |", flush=True)
    return min(failures, 1)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
