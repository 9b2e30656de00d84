"""Each screen, in a real browser, by real keys and clicks."""

import threading

import pytest
from fastapi import FastAPI
from playwright.sync_api import expect

from kg_llamaindex import create_app
from tests.support.browser import faults, type_into, wait_for_drawn
from tests.support.case import case
from tests.support.graphs import HOSTILE, facts, hostile, new_index, record
from tests.support.script import ScriptedLLM, reader

pytestmark = pytest.mark.xdist_group("browser")


@pytest.fixture
def visit(page, serve):
    def open_(index, screen=None, **options):
        (outer := FastAPI()).mount("/graph", create_app(index, token="t0k", **options))
        page.goto(f"{serve(outer)}/graph/#token=t0k")
        if screen:
            page.get_by_role("link", name=screen, exact=True).click()

    return open_


def upload(page, **texts):
    with page.expect_file_chooser() as choosing:
        page.get_by_text("Drop files here").click()
    choosing.value.set_files(
        [
            {"name": name, "mimeType": "text/plain", "buffer": text.encode()}
            for name, text in texts.items()
        ]
    )


def test_from_an_empty_store_to_a_documents_marked_text(page, visit):
    index = new_index("kg.db", llm=(llm := ScriptedLLM()))
    visit(index)
    expect(page.locator("h1")).to_have_text("Start with your documents")
    assert ("t0k" in page.url, faults(page)) == (False, [])
    text = "😀 It rained. Ada Lund founded Norvik. Norvik did not acquire Tessel."
    upload(page, **{"<b>a.txt": text, "broken.pdf": "No PDF."})
    expect(page.locator(".job")).to_contain_text("1 model call")
    expect(page.locator(".job .trouble")).to_contain_text("broken.pdf")
    assert (llm.prompts, faults(page)) == ([], [])
    page.get_by_role("button", name="Build").click()
    page.get_by_role("link", name="<b>a.txt").click()
    expect(page.locator(".text mark.fact")).to_have_text("Ada Lund founded Norvik.")
    page.locator(".text mark.claim").click()
    expect(page.locator("aside li")).to_contain_text("NEGATED")
    assert faults(page) == []
    page.get_by_role("link", name="Documents").first.click()
    page.get_by_label("Remove <b>a.txt").click()
    page.get_by_role("button", name="Remove it and its facts").click()
    expect(page.locator("h1")).to_have_text("Start with your documents")


def test_a_build_is_cancelled_and_resumed_and_no_passage_is_read_twice(page, visit):
    gate = threading.Event()
    llm = ScriptedLLM(script=lambda prompt: gate.wait(20) and reader(prompt))
    index = new_index("kg.db", llm=llm, num_workers=1, chunk_size=100)
    visit(index)
    upload(
        page,
        **{"a.txt": "\n\n".join(f"Norvik acquired Firm{n}.{' It rained.' * 5}" for n in range(6))},
    )
    page.get_by_role("button", name="Build").click()
    expect(page.locator(".progress")).to_contain_text("0 of 6 passages")
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator(".job")).to_contain_text("Stopping")
    gate.set()
    page.get_by_role("button", name="Resume").click()
    expect(page.locator(".job")).to_contain_text("6 facts added")
    assert len(llm.prompts) == 6


def test_a_citation_opens_at_its_sentence_and_a_follow_up_is_understood(page, visit):
    def script(prompt):
        return reader(prompt) if "Question:" in prompt else "LOOK UP: Who founded Kestrel?"

    visit(case("kg.db", llm=ScriptedLLM(script=script)), "Ask")
    type_into(page, "Question", "Who founded NMA?")
    expect(page.get_by_label("Source 1")).to_be_visible()
    expect(page.locator(".canvas")).to_be_visible()
    wait_for_drawn(page, "nodes", ["Ada Lund", "Norvik Marine"])
    assert faults(page) == []
    page.get_by_label("Source 1").click()
    expect(page.locator("mark.focus")).to_have_text(
        "Ada Lund founded Norvik Marine (NMA) in Bergen."
    )
    page.go_back()
    type_into(page, "Question", "And the other firm?")
    expect(page.locator(".turn").nth(1)).to_contain_text("Bo Ek -FOUNDED-> Kestrel")


@pytest.mark.parametrize("width", [1400, 390])
def test_an_entitys_page_and_a_verdict_on_its_fact(page, visit, width):
    page.set_viewport_size({"width": width, "height": 800})
    visit(index := case("kg.db"), "Explore")
    type_into(page, "Search entities", "marine norvic")
    expect(page.locator(".panel")).to_contain_text("Also called NMA")
    assert faults(page) == []
    page.get_by_role("link", name="Sources").click()
    page.get_by_label("Facts from A history").click()
    page.get_by_role("link", name="located in").click()
    page.get_by_role("button", name="Reject").click()
    expect(page.locator(".done")).to_contain_text("Rejected: Norvik Marine located in Bergen")
    assert ("Norvik Marine", "LOCATED_IN", "Bergen") not in facts(index)
    page.get_by_role("button", name="Undo").click()
    expect(page.locator("mark")).to_contain_text("in Bergen")


def test_every_queue_is_settled_and_undone_by_keyboard(page, visit):
    index = case("kg.db")
    deal = "Tessel:ORGANIZATION", "ACQUIRED", "Kestrel:ORGANIZATION"
    index.import_records(
        [
            record("no", "Tessel did not acquire Zed.", (*deal[:2], "Zed:ORGANIZATION")),
            record("rumour", "Tessel allegedly acquired Kestrel.", deal),
            record(
                "short", "Bo Ek leads Norvik.", ("Bo Ek:PERSON", "LEADS", "Norvik:ORGANIZATION")
            ),
        ]
    )
    visit(index, "Review")

    def press(key, left):
        expect(page.locator(".queue")).to_have_attribute("aria-busy", "false")
        page.keyboard.press(key)
        expect(page.locator(".queue > li")).to_have_count(left)

    queues = {
        "Doubted": "allegedly",
        "Disputed": "Denied by Bo Ek",
        "Rejected": "did not acquire",
        "Duplicates": "Norvik Marine",
    }
    for queue, shown in queues.items():
        page.get_by_role("link", name=queue).click()
        expect(page.locator(".queue")).to_contain_text(shown)
        assert faults(page) == []
        for key in "ar":
            press(key, 0)
            assert index.decisions()
            press("u", 1)
            assert index.decisions() == []
    page.get_by_role("link", name="Rejected").click()
    expect(page.locator(".queue")).to_contain_text("did not acquire")
    page.keyboard.press("o")
    expect(page.locator("mark.focus")).to_contain_text("did not acquire")


def test_hostile_text_stays_text_on_each_screen_and_read_only_offers_no_change(page, visit):
    index = hostile("kg.db")
    visit(index, read_only=True)
    page.get_by_role("link", name=HOSTILE[0]).click()
    expect(page.locator(".text")).to_contain_text(HOSTILE[0])
    for screen in ("Documents", "Ask", "Explore", "Review"):
        page.get_by_role("link", name=screen, exact=True).first.click()
        if screen == "Ask":
            type_into(page, "Question", HOSTILE[0])
            expect(page.get_by_label("Source 1")).to_be_visible()
        if screen == "Review":
            page.get_by_role("link", name="Rejected").click()
        expect(page.locator("main")).to_contain_text(HOSTILE[0])
        assert page.locator("img, input[type=file], button.danger").count() == 0


def test_without_the_link_it_asks_for_the_token(page, serve):
    page.goto(serve(create_app(case("kg.db"), token="t0k")))
    type_into(page, "Token", "t0")
    expect(page.get_by_role("alert")).to_contain_text("does not know")
    type_into(page, "Token", "t0k")
    expect(page.locator("h1")).to_have_text("Documents")
