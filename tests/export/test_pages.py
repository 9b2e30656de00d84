"""The explorer and the comparison report, in a real browser that may load nothing else."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.graphs import HOSTILE, built, hostile, imported, record

pytestmark = pytest.mark.xdist_group("browser")

TEXT = (
    "It rained. Ada Lund founded Norvik. Norvik did not acquire Tessel. Norvik is based in Tromsø. "
    "Ada Lund tamed Smaug."
)
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


@pytest.fixture(scope="module")
def browser():
    program = next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on the PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def show(browser, tmp_path):
    """Open some HTML. The test fails on any error, dialog or request that the page causes."""
    page, trouble, file = browser.new_page(offline=True), [], tmp_path / "page.html"
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.url != file.as_uri() and trouble.append(request.url))

    def open_(html):
        file.write_text(html, encoding="utf-8")
        page.goto(file.as_uri())
        return page

    yield open_
    page.close()
    assert not trouble


def drawn(page, what="nodes", field="label"):
    return page.evaluate(f"cy.{what}().map((item) => item.data('{field}'))")


def click_edge(page, label):
    at = page.evaluate(
        "(l) => cy.edges().filter((e) => e.data('label') === l)[0].renderedMidpoint()", label
    )
    page.locator("#graph").click(position=at)


def test_clicking_an_edge_shows_its_evidence_in_context(show):
    page = show(built(d=TEXT).view().to_html())
    click_edge(page, "FOUNDED")
    expect(page.locator("mark")).to_have_text("Ada Lund founded Norvik.")
    expect(page.locator("blockquote")).to_contain_text(
        "It rained. Ada Lund founded Norvik. Norvik did"
    )
    sizes = dict(zip(drawn(page), drawn(page, field="size"), strict=True))
    assert sizes["Norvik"] > sizes["Ada Lund"] > sizes["Tessel"]
    assert len(set(drawn(page, field="colour"))) == 3


def test_rejected_claims_and_types(show):
    page = show(built(d=TEXT).view().to_html())
    assert "ACQUIRED" not in drawn(page, "edges")
    page.get_by_label("Rejected claims").check()
    assert "Smaug" in drawn(page)
    click_edge(page, "ACQUIRED")
    expect(page.locator("#details")).to_contain_text("Rejected by the rule negation. NEGATED")
    page.get_by_label("PERSON").uncheck()
    assert sorted(drawn(page)) == ["Norvik", "Tessel", "Tromsø"]


def test_the_search_box_takes_typed_keys(show):
    page = show(built(d=TEXT).view().to_html())
    page.get_by_label("Search entities").click()
    page.keyboard.type("TROMX")
    expect(page.locator("#details h2")).to_have_text("Found: 0")
    page.keyboard.press("Backspace")
    page.keyboard.press("Enter")
    expect(page.locator("#status")).to_contain_text("around Tromsø")
    page.keyboard.press("Tab")
    expect(page.get_by_role("button", name="Overview")).to_be_focused()


def test_a_large_graph_opens_on_a_part_and_says_what_is_left_out(show):
    said = [(f"hub{n % 3}", "HAS", f"part{n}") for n in range(300)] + [("far", "NEAR", "off")]
    index = imported(record("d", "", *said))
    page = show(index.view(max_edges=200).to_html())
    expect(page.locator("#status")).to_contain_text("Showing 80 of 305 entities")
    expect(page.locator("#status")).to_contain_text("and 101 edges;")
    assert {"hub0", "hub1", "hub2"} <= set(drawn(page))
    assert sorted(drawn(show(index.view("far", max_edges=1).to_html()))) == ["far", "off"]


def test_hostile_names_stay_text(show):
    index = hostile()
    page = show(index.view().to_html())
    assert set(HOSTILE) <= set(drawn(page))
    page.get_by_label("Rejected claims").check()
    page.get_by_label("Search entities").click()
    page.keyboard.type("onerror")
    page.keyboard.press("Enter")
    page.locator("#details button").nth(1).click()
    expect(page.locator("#details h2")).to_contain_text(HOSTILE[0])
    assert page.locator("img").count() == 0

    page = show(index.compare().to_html())
    expect(page.locator("body")).to_contain_text(HOSTILE[0])
    assert page.locator("img, script").count() == 0


def test_it_works_in_a_notebooks_output(show):
    page = show(f'<meta charset="utf-8">{hostile().view()._repr_html_()}')
    expect(page.frame_locator("iframe").locator("#status")).to_contain_text(
        "Showing 4 of 4 entities"
    )
