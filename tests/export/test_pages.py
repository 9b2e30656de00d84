"""The explorer's file and the comparison report, in a real browser."""

import pytest
from playwright.sync_api import expect

from kg_llamaindex import GraphSchema
from tests.support.browser import click_edge, faults, type_into, wait_for_drawn
from tests.support.case import case
from tests.support.graphs import HOSTILE, built, hostile, imported, record

pytestmark = pytest.mark.xdist_group("browser")

TEXT = (
    "It rained. Ada Lund founded Norvik. Norvik did not acquire Tessel. Norvik is based in Tromsø. "
    "Ada Lund tamed Smaug."
)


@pytest.fixture
def show(page, tmp_path):
    def open_(html):
        (tmp_path / "page.html").write_text(html, encoding="utf-8")
        page.goto("about:blank")
        page.goto((tmp_path / "page.html").as_uri())
        return page

    return open_


def test_clicking_an_edge_shows_its_evidence_at_an_address_with_a_way_back(show):
    page = show(built(d=TEXT).view().to_html())
    wait_for_drawn(page, "edges", ["founded", "located in"])
    click_edge(page, "founded")
    expect(page.locator("mark")).to_have_text("Ada Lund founded Norvik.")
    page.reload()
    expect(page.locator("blockquote")).to_contain_text(
        "It rained. Ada Lund founded Norvik. Norvik did"
    )
    page.get_by_role("link", name="Norvik").click()
    expect(page.locator("h1")).to_have_text("Norvik")
    page.get_by_role("button", name="Back").click()
    expect(page.locator("h1")).to_have_text("Evidence")
    assert faults(page) == []


def test_rejected_claims_are_drawn_and_types_can_be_hidden(show):
    page = show(built(d=TEXT).view().to_html())
    page.get_by_role("link", name="Rejected 2").click()
    wait_for_drawn(page, "nodes", ["Ada Lund", "Smaug", "Norvik", "Tessel"])
    expect(page.locator(".panel")).to_contain_text("rule negation, NEGATED")
    page.get_by_label("person").click()
    wait_for_drawn(page, "nodes", ["Norvik", "Tessel"])


@pytest.mark.parametrize(
    ("typed", "found"), [("TROMSO", "Tromsø"), ("lund ada", "Ada Lund"), ("Norvic", "Norvik")]
)
def test_search_takes_typed_keys_and_forgives(show, typed, found):
    page = show(built(d=TEXT).view().to_html())
    type_into(page, "Search entities", typed)
    expect(page.locator("h1")).to_have_text(found)
    page.keyboard.press("Tab")
    expect(page.get_by_label("Relation")).to_be_focused()


def test_a_name_beats_another_entitys_alias(show):
    aliased = record(
        "a", "Mercury Lines (Mercury) owns Ships.", ("Mercury Lines:FIRM", "OWNS", "Ships")
    )
    aliased["entities"][0]["aliases"] = ["Mercury"]
    planet = record(
        "b",
        "Mercury orbits Sol.",
        ("Mercury:PLANET", "ORBITS", "Sol"),
        ("Mercury:PLANET", "IS", "Mercury:PLANET"),
    )
    page = show(
        imported(aliased, planet, schema=GraphSchema(name="s", rules=["no_self_loops"]))
        .view("Mercury")
        .to_html()
    )
    expect(page.locator("h1")).to_have_text("Mercury")
    expect(page.get_by_role("link", name="Rejected 1")).to_be_visible()
    type_into(page, "Search entities", "mercury l")
    expect(page.get_by_role("link", name="Rejected 0")).to_be_visible()
    type_into(page, "Search entities", "mercury")
    expect(page.locator("h1")).to_have_text("Mercury")


def test_filters_paths_and_the_timeline_on_a_phone(show, page):
    page.set_viewport_size({"width": 390, "height": 700})
    show(case().view("NMA").to_html())
    rows = page.locator(".rows > li")
    expect(rows).to_have_count(7)
    page.get_by_label("Relation").select_option("LEADS")
    type_into(page, "On a date", "2010")
    expect(rows).to_have_count(1)
    expect(rows).to_contain_text("2001 to 2019")
    page.get_by_role("link", name="Clear filters").click()
    type_into(page, "In a document", "bank")
    page.get_by_role("link", name="Timeline").click()
    expect(page.locator("time")).to_have_text(["2023-01-05", "2023-02-05", "2024-03-01"])
    page.mouse.wheel(0, 5000)
    expect(rows.last).to_be_in_viewport()
    type_into(page, "Find a path to…", "Bergen")
    expect(page.locator("ol .statement")).to_have_text(["Norvik Marine located in Bergen"])
    assert faults(page) == []


def test_a_large_entity_is_grouped_and_paged_and_the_file_says_what_it_lacks(show):
    said = [("hub", "HAS" if n % 3 else "SELLS", f"part{n}") for n in range(300)]
    index = imported(record("d", "", *said, ("far", "NEAR", "off")))
    page = show(index.view("hub", max_edges=300).to_html())
    expect(page.locator(".panel")).to_contain_text("holds 300 of 301 facts")
    page.get_by_role("link", name="sells 100").click()
    page.get_by_role("button", name="Next").click()
    expect(page.locator(".pager")).to_contain_text("21–40 of 100")
    wait_for_drawn(show(index.view("far", max_edges=1).to_html()), "nodes", ["far", "off"])


def test_hostile_names_stay_text(show):
    index = hostile()
    page = show(index.view().to_html())
    wait_for_drawn(page, "nodes", [*HOSTILE, "Ada"])
    type_into(page, "Search entities", "onerror")
    expect(page.locator("h1")).to_have_text(HOSTILE[0])
    page.get_by_role("link", name="Rejected").click()
    expect(page.locator(".rows")).to_contain_text(HOSTILE[0])
    assert page.locator("img").count() == 0

    page = show(index.compare().to_html())
    expect(page.locator("body")).to_contain_text(HOSTILE[0])
    assert page.locator("img, script").count() == 0


def test_the_report_explains_strict_and_draws_each_chart_to_one_scale(show):
    page = show(built(d=TEXT).compare().to_html())
    expect(page.locator("dl")).to_contain_text("strict=True")
    assert (
        len({track.bounding_box()["width"] for track in page.locator(".charts .track").all()}) == 1
    )
    expect(page.locator("article").first).to_contain_text("Facts with this fate")


def test_it_works_in_a_notebooks_output(show):
    frame = show(f'<meta charset="utf-8">{hostile().view()._repr_html_()}').frame_locator("iframe")
    frame.get_by_role("link", name="Ada").first.click()
    expect(frame.locator("h1")).to_have_text("Ada")
