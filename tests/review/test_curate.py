import json
import re

import pytest

from kg_llamaindex import GraphSchema
from kg_llamaindex.providers.usage import count_tokens
from kg_llamaindex.storage.elements import document_key
from tests.support.graphs import built, documents, exported, facts, rows
from tests.support.script import ScriptedLLM, reader
from tests.support.server import Fault

TEXTS = {
    "a": "Halden acquired Norvik. That was in spring.",
    "b": "Norvik is based in Bergen.",
    "c": "Bo founded Tessel.",
}
INFERRED = ("Halden", "LOCATED_IN", "Bergen")


def curator(prompt, proposal=INFERRED, quotes=(1, 2)):
    if subject := re.search(r"Describe: (\w+)", prompt):
        said = " ".join(re.findall(r"^- (.*)", prompt, re.MULTILINE))
        return json.dumps({"descriptions": [{"brief": f"{subject[1]}.", "detailed": said}]})
    if "numbered fact" in prompt:
        count = len(re.findall(r"^\d+\. ", prompt, re.MULTILINE))
        item = {"label": "is tied to", "time_span": "1999", "strength": 250}
        return json.dumps({"facts": [item | {"fact": n + 1} for n in range(count)]})
    if "several documents" in prompt:
        ids = {name: int(at) for at, name in re.findall(r"^(\d+): (\w+)", prompt, re.MULTILINE)}
        ends = {"source": ids.get(proposal[0], 99), "target": ids.get(proposal[2], 99)}
        return json.dumps({"relations": [ends | {"type": proposal[1], "quotes": quotes}]})
    return (
        "Yes"
        if "Does the text say" in prompt
        else "No"
        if "Yes or No" in prompt
        else reader(prompt)
    )


def curated(store=":memory:", script=curator, texts=TEXTS, **options):
    index = built(store, {"llm": ScriptedLLM(script=script, **options)}, **texts)
    return index, index.curate()


def described(index):
    return {r["name"]: r["properties"].get("detailed_description") for r in rows(index, "entity")}


def test_descriptions_labels_and_an_inference_that_quotes_every_document(store):
    index, report = curated(store)
    assert (report.described, report.labelled, report.inferred, report.ok) == (5, 3, 1, True)
    assert described(index)["Norvik"] == "Halden acquired Norvik. Norvik is based in Bergen."
    [edge] = index.why("Halden", "Norvik")["edges"]
    assert edge["properties"] == {"label": "is tied to", "strength": 100}
    assert "The quotes do not give the time span '1999'." in report.skipped[0]
    [edge] = index.why("Halden", "Bergen")["edges"]
    assert [TEXTS[e["document"]][e["start"] : e["end"]] for e in edge["evidence"]] == [
        "Norvik is based in Bergen.",
        "Halden acquired Norvik.",
    ]
    assert edge["evidence"][0]["notes"] == ["inferred from several documents"]
    stats = index.stats()
    assert [stats[key] for key in ("documents", "claims", "edges", "inferred")] == [3, 4, 4, 1]
    assert not store._backend.replies.documents() - {document_key(name) for name in TEXTS}


@pytest.mark.parametrize("gone", ["a", "b"])
@pytest.mark.parametrize("how", ["removed", "edited"])
def test_what_rests_on_a_document_goes_with_it(store, gone, how):
    index, _ = curated(store)
    if how == "removed":
        index.remove_documents([gone])
    else:
        index.insert_documents(documents(**{gone: TEXTS[gone] + " Or so they say."}))
    assert INFERRED not in facts(index)
    kept = {name for name, text in described(index).items() if text}
    assert kept == {"Bo", "Tessel", "Bergen" if gone == "a" else "Halden"}
    index.remove_documents(TEXTS)
    left = store._backend.read(lambda reader: [key for key, _ in reader.scan("")])
    assert left == ["settings/", "totals/"]


def test_curation_follows_rules_merges_and_rebuilds(store):
    index, _ = curated(store)
    before = exported(index)
    index.refilter(GraphSchema.load("general").replace(rules=[{"min_confidence": 1}]))
    assert facts(index) == {INFERRED}
    index.refilter("general")
    index.merge("Halden", "Tessel")
    index.merge("Bergen", "Halden")
    assert [row["document"] for row in rows(index, "rejected")] == ["a"]
    index.unmerge("Halden")
    assert exported(index) == before
    index.insert_documents(documents(**TEXTS), rebuild=True)
    assert exported(index) == before


def test_a_description_of_merged_entities_is_not_shown_for_one_of_them():
    index = built(options={"llm": ScriptedLLM(script=curator)}, **TEXTS)
    index.merge("Tessel", "Norvik")
    index.curate()
    index.unmerge("Norvik")
    assert (described(index)["Norvik"], described(index)["Tessel"]) == (None, None)


def test_an_inference_and_a_statement_of_one_fact_are_one_edge():
    index, _ = curated()
    before = exported(index)
    index.insert_documents(documents(d="Halden is based in Bergen."))
    assert [len(edge["evidence"]) for edge in index.why("Halden", "Bergen")["edges"]] == [3]
    index.remove_documents(["d"])
    assert exported(index) == before
    index.insert_documents(documents(d="Halden is based in Bergen."))
    index.remove_documents(["a"])
    index.insert_documents(documents(a=TEXTS["a"]))
    assert [len(edge["evidence"]) for edge in index.why("Halden", "Bergen")["edges"]] == [1]


def test_a_second_run_asks_only_about_what_is_new():
    index, _ = curated()
    index.curate()
    assert index.curate().usage.calls == 0
    index.insert_documents(documents(d="Bo leads Tessel."))
    report = index.curate()
    assert (report.described, report.labelled, report.unchanged) == (2, 1, 3)


@pytest.mark.parametrize(
    ("proposal", "quotes", "reason"),
    [
        (INFERRED, (1,), "several documents"),
        (INFERRED, (1, 7), "not shown"),
        (("Halden", "LOCATED_IN", "Nowhere"), (1, 2), "not shown"),
        (("Halden", "ACQUIRED", "Norvik"), (1, 2), "an edge already"),
    ],
)
def test_bad_proposals_are_skipped(proposal, quotes, reason):
    _, report = curated(script=lambda prompt: curator(prompt, proposal, quotes))
    assert (report.inferred, report.described) == (0, 5)
    assert any(reason in line for line in report.skipped)


def test_a_proposal_has_to_pass_the_rules():
    index, report = curated(script=lambda p: curator(p, ("Halden", "FOUNDED", "Bergen")))
    assert (report.inferred, report.rejected) == (0, 1)
    assert [row["code"] for row in rows(index, "rejected")] == ["ENDPOINT_TYPE"]


def test_sentences_that_the_quotes_do_not_support_are_left_out():
    def inventing(prompt):
        return curator(prompt).replace(
            "Bo founded Tessel.", "Bo founded Tessel. Bo met Cy in 1987."
        )

    index, report = curated(script=inventing)
    assert described(index)["Bo"] == "Bo founded Tessel."
    assert any("Bo met Cy" in line for line in report.skipped)


def test_evidence_past_the_window_is_read_in_parts_and_merged():
    texts = {f"d{n}": f"Norvik acquired Firm{n}." for n in range(60)}
    index = built(options={"llm": (llm := ScriptedLLM(script=curator, window=1400))}, **texts)
    index.curate(min_chunks=2)
    asked = [prompt for prompt in llm.prompts if "Describe: " in prompt]
    assert all(any(text in prompt for prompt in asked) for text in texts.values())
    assert max(map(count_tokens, llm.prompts[60:])) < 1400 - 350
    assert len(asked) > 2
    assert "Firm0" in described(index)["Norvik"]
    assert "Firm0." in asked[-1] and "Firm9." in asked[-1]


def test_a_failure_leaves_the_rest_and_the_next_run_finishes(kg, server):
    built("kg.db", **TEXTS).close()
    server.script = lambda p: Fault(400) if "Describe: Norvik" in p else curator(p)
    first = kg("curate")
    assert first.status == 3
    assert "4 described" in first.err
    assert "Failed: Norvik (ORGANIZATION)" in first.err
    server.script, server.requests = curator, []
    assert json.loads(kg("curate", "--json").out)["described"] == 1
    assert not any("several documents" in prompt for prompt in server.prompts)


def test_a_budget_stops_cleanly():
    index = built(options={"llm": ScriptedLLM(script=curator), "num_workers": 1}, **TEXTS)
    report = index.curate(max_tokens=1)
    assert (report.usage.calls, report.ok, len(facts(index))) == (1, False, 3)
    assert index.curate().described == 5


def test_what_was_written_under_a_merge_goes_when_it_is_undone():
    texts = {
        "a": "Halden acquired Norvik.",
        "b": "Tessel is based in Bergen. Halden acquired Tessel.",
    }
    index = built(options={"llm": ScriptedLLM(script=curator)}, **texts)
    index.merge("Norvik", "Tessel")
    index.curate(min_chunks=2)
    assert INFERRED in facts(index)
    index.unmerge("Norvik")
    labelled = [row["type"] for row in rows(index, "edge") if row["properties"]]
    assert "ACQUIRED" not in labelled


def test_an_inference_needs_its_link_and_holds_no_text_of_other_documents():
    texts = {"a": "Halden acquired Norvik.", "c": "Zebulon founded Halden."}
    index, _ = curated(texts=texts)
    index.insert_documents(documents(b="Tessel is based in Bergen."))
    index.merge("Norvik", "Tessel")
    index.curate()
    assert INFERRED in facts(index)
    index.remove_documents(["c"])
    assert "Zebulon" not in str(index._backend.read(lambda reader: list(reader.scan(""))))
    index.unmerge("Norvik")
    assert INFERRED not in facts(index)


def test_an_empty_reply_is_a_failure_and_new_hooks_keep_what_was_written():
    def hook(entities, context):
        pass

    index, report = curated(
        "kg.db", lambda p: '{"descriptions": []}' if "Describe: Bo" in p else curator(p)
    )
    assert len(report.failures) == 1
    before = exported(index)
    assert exported(built("kg.db", {"hooks": [hook]}, **TEXTS)) == before


def test_a_label_that_repeats_a_field_name_is_skipped():
    def echoing(prompt):
        return re.sub(r'"label": "[^"]*"', '"label": "time_span"', curator(prompt))

    index, report = curated(script=echoing)
    assert not any("label" in edge["properties"] for edge in rows(index, "edge"))
    assert any("repeats the question" in line for line in report.skipped)


def test_an_inferred_edge_is_labelled_by_the_next_run_whichever_entity_is_read_first():
    index = built(options={"llm": ScriptedLLM(script=curator), "num_workers": 1}, **TEXTS)
    assert [index.curate().labelled for _ in range(3)] == [3, 1, 0]
