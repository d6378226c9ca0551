"""Reads the pages that commands write, as text and in a real browser."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest


def text(markup):
    return " ".join(html.unescape(re.sub(r"<(style|script)>.*?</\1>|<[^>]*>", " ", markup, flags=re.S)).split())


def element(page, name):
    return re.search(rf'<(\w+)[^>]* id="{name}".*?</\1>', page, re.S)[0]


def seen_in_browser(script_page, folder):
    """The JSON that a page leaves in its element `seen`, when opened in the folder. Skips the test without Chromium."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("needs chromium on PATH")
    harness = folder / "harness.html"
    harness.write_text(script_page)
    flags = [
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--allow-file-access-from-files",
        "--enable-logging=stderr",
        f"--user-data-dir={folder / 'profile'}",
    ]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")

    run = subprocess.run(
        [chromium, *flags, "--dump-dom", harness.as_uri()], capture_output=True, text=True, timeout=120, check=True
    )

    assert "Content Security Policy" not in run.stderr
    return json.loads(text(element(run.stdout, "seen")))
