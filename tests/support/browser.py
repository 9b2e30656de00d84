"""A real browser that may load nothing but the page under test."""

import os
import shutil
from pathlib import Path

import pytest

AXE = Path(__file__).parents[2] / "workbench/node_modules/axe-core/axe.min.js"
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
_CY = "document.querySelector('.canvas')._cyreg.cy"


def lacking(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(what)


def chromium():
    names = ("chromium", "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None) or lacking(
        "Chromium is not on the PATH."
    )


def wait_for_drawn(page, what, labels):
    """Wait until the drawing's nodes or edges have just these labels."""
    for _ in range(100):
        found = page.evaluate(f"{_CY}.{what}().map((one) => one.data('label'))")
        if set(found) == set(labels):
            return
        page.wait_for_timeout(50)
    assert set(found) == set(labels)


def click_edge(page, label):
    where = f"(l) => {_CY}.edges().filter((e) => e.data('label') === l)[0].renderedMidpoint()"
    page.locator(".canvas").click(position=page.evaluate(where, label))


def type_into(page, label, text, then="Enter"):
    page.get_by_label(label, exact=True).click()
    page.keyboard.type(text)
    page.keyboard.press(then)


def faults(page):
    """Return what axe finds serious, and whether the page is wider than its window."""
    page.evaluate(AXE.read_text() if AXE.exists() else lacking("Run npm ci in workbench."))
    found = page.evaluate("axe.run({preload: false})")["violations"]
    serious = [
        (v["id"], v["nodes"][0]["html"]) for v in found if v["impact"] in ("serious", "critical")
    ]
    return serious + ["too wide"] * page.evaluate(
        "document.documentElement.scrollWidth > innerWidth"
    )
