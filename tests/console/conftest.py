"""The console in a real Chromium, on the real API, engine and store. The people are drawn."""

import os
import shutil
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect, sync_playwright

from reid_plugin import ReID
from tests.api.service import SECRETS
from tests.console.people import NASTY
from tests.drawn import walk
from tests.drawn_site import drawn_service

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


def add_heads(camera):
    """Wrap a camera so that each drawn person gets a darker top. A flat thumbnail would have no look-alikes."""

    def update(image_bgr, boxes_xyxy, track_ids, **options):
        for x1, y1, x2, _ in boxes_xyxy.astype(int):
            image_bgr[y1 : y1 + 10, x1:x2] //= 2
        return camera.update(image_bgr, boxes_xyxy, track_ids, **options)

    return SimpleNamespace(update=update)


@pytest.fixture
def service(tmp_path):
    """Red, green and blue (1 to 3) were in the lobby. Then red was in a nastily named camera, and white (4) came."""
    with drawn_service(str(tmp_path / "site.sqlite")) as service:
        with ReID(str(service.base_url), token=SECRETS["ingest"], wait=True) as reid:
            start_s = time.time() - 600
            walk(add_heads(reid.camera("lobby")), start_s, red=1, green=2, blue=3)
            walk(reid.camera(NASTY), start_s + 60, red=1)
            walk(reid.camera("gate"), start_s + 120, white=1)
        yield service


@pytest.fixture
def visit(browser, service, request):
    """Opens a page, and types a token. No page may have an error, or ask anything of another host."""
    faults, pages = [], []

    def visit(place="", token=SECRETS["admin"], **options):
        pages.append(page := browser.new_page(**options))
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("console", lambda said: "Content Security" in said.text and faults.append(said.text))
        page.on("request", lambda asked: str(service.base_url) in asked.url or faults.append(asked.url))
        page.goto(f"{service.base_url}/#/{place}")
        expect(page.get_by_label("Token")).to_be_focused()
        page.keyboard.type(token)
        page.keyboard.press("Enter")
        return page

    yield visit
    for page in pages:
        if folder := os.environ.get("REID_SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"{request.node.name[:40]}.png"))
        page.close()
    assert not faults
