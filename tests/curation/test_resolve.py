import json

import pytest

from kg_llamaindex.resolution.across import clustering
from tests.support.graphs import entity_ids, exported, facts, imported, record
from tests.support.script import WordEmbedding
from tests.support.server import Completion, Fault


def named(*names, kind="ORGANIZATION", **options):
    """One document for each name."""
    entities = ([{"name": name, "type": kind}] for name in names)
    pairs = enumerate(zip(names, entities, strict=True))
    return imported(*({"id": f"d{n}", "text": t, "entities": e} for n, (t, e) in pairs), **options)


@pytest.mark.parametrize(
    ("kind", "one", "other"),
    [
        ("ORGANIZATION", "Norvik Marine Engineering", "Norvik Marine Enginering"),
        ("ORGANIZATION", "Halden B.V., Utrecht, NL", "N.V. Halden"),
        ("ORGANIZATION", "OAO Volgatel", "Volgatel Open Joint Stock Company"),
        ("ORGANIZATION", "Nordic Maritime Insurance", "Nordic Marit. Insur."),
        ("PERSON", "Dahl, Ingrid", "Ingrid Dahl"),
        ("PERSON", "Ingrid M. Dahl", "Ingrid Marie Dahl"),
        ("PERSON", "Sergey Yusupov", "Sergei Iusupov"),
        ("PERSON", "President Paul Okafor", "Paul Okafor"),
        ("CONCEPT", "electric ferry", "electric ferries"),
    ],
)
def test_variants_become_one(kind, one, other):
    index = named(one, other, kind=kind)
    assert len(entity_ids(index)) == 2
    assert index.resolve().merged[0]["reason"]
    assert len(entity_ids(index)) == 1


@pytest.mark.parametrize(
    ("kind", "one", "other"),
    [
        ("ORGANIZATION", "Halden Capital Partners VII", "Halden Capital Partners VIII"),
        ("ORGANIZATION", "Halden Mortgage Trust 2004-1", "Halden Mortgage Trust 2005-1"),
        ("ORGANIZATION", "National Savings Bank of Austria", "National Savings Bank of Australia"),
        ("ORGANIZATION", "University of Vestland, Bergen", "University of Vestland, Voss"),
        ("ORGANIZATION", "Norvik", "Norvik Deepwater"),
        ("PERSON", "Frederick Okafor Jr.", "Frederick Okafor Sr."),
        ("PERSON", "Frederick Okafor", "Frederick Okafor III"),
        ("PERSON", "Alessandro Montanari", "Alessandra Montanari"),
        ("PERSON", "Ingrid Anna Dahl", "Ingrid Marie Dahl"),
        ("CASE", "Harrison v. United States of America", "Harrisson v. United States of America"),
        ("CASE", "Norvik v. Halden", "Halden v. Norvik"),
        ("CONCEPT", "sodium hydrogen sulfate", "sodium hydrogen sulfite"),
    ],
)
def test_different_things_stay_apart(kind, one, other):
    index = named(one, other, kind=kind)
    assert not index.resolve().merged
    assert len(entity_ids(index)) == 2


def test_types_and_a_relation_between_two_keep_them_apart():
    one, other = "Norvik Marine Engineering", "Norvik Marine Enginering"
    for kind, said in (("ORG", "OWNS"), ("SHIP", None)):
        ends = f"{one}:ORG", f"{other}:{kind}"
        stated = [(ends[0], said, ends[1])] if said else [(end, "IN", "Oslo") for end in ends]
        assert not imported(record("d", "", *stated)).resolve().merged


def test_slips_do_not_chain_even_over_several_runs():
    steps = ["Marine Supply", "Marina Supply", "Marina Suppla", "Marena Suppla", "Morena Suppla"]
    index = named(steps[0], *steps, steps[0], *(step.upper() for step in steps[1:2]))
    first = index.resolve().merged
    assert first
    assert not index.resolve().merged
    assert {pair["entity"] for pair in first}.isdisjoint(pair["into"] for pair in first)
    assert index.why(steps[0])["entities"] != index.why(steps[-1])["entities"]


def test_a_name_that_fits_two_people_is_only_doubtful():
    found = named(
        "Ingrid M. Dahl", "Ingrid Marie Dahl", "Ingrid Mona Dahl", kind="PERSON"
    ).resolve()
    assert not found.merged
    assert "fits several" in found.doubtful[0]["reason"]


def test_shared_neighbours_and_embeddings_settle_what_spelling_cannot():
    def about(name, *places):
        return record(name, name, *((f"{name}:PERSON", "SEEN_IN", place) for place in places))

    apart = imported(about("Ingrid Dahl", "Voss"), about("Ingrid Marie Dahl", "Moss")).resolve()
    assert (apart.merged, apart.doubtful[0]["score"]) == ([], 0.86)
    index = imported(about("Ingrid Dahl", "Voss"), about("Ingrid Marie Dahl", "Voss"))
    assert "1 neighbour in common" in index.resolve().merged[0]["reason"]
    assert len(facts(index)) == 1
    [pair] = (
        named("Dahl Ingrid", "Ingrid Dahl", kind="PERSON", embed_model=WordEmbedding())
        .resolve()
        .merged
    )
    assert (pair["score"], pair["reason"]) == (
        0.95,
        "the same names in another order; embeddings at 1.00",
    )


def test_the_order_of_documents_does_not_matter_and_a_dry_run_changes_nothing(open_store):
    names = ["Tessel Boatyards", "Tessel Boatyard", "Tessel Boatyrds", "N.V. Tessel Boatyards"]
    items = [record(n, n, (f"{n}:ORG", "IN", "Oslo")) for n in names]
    one, other = imported(*items, store=open_store()), imported(*items[::-1])
    before = exported(one)
    planned = one.resolve(dry_run=True)
    assert exported(one) == before
    assert planned == one.resolve() == other.resolve()
    assert exported(one) == exported(other) != before


def test_names_are_compared_with_few_others(monkeypatch):
    calls, compare = [], clustering.likeness
    monkeypatch.setattr(clustering, "likeness", lambda *pair: calls.append(1) or compare(*pair))
    syllables = ["ba", "de", "ki", "lo", "mu", "na", "pe", "ri", "so", "tu"]
    names = [
        f"National {a}{b}{c} Holdings" for a in syllables for b in syllables for c in syllables
    ]
    named(*names).resolve(dry_run=True)
    assert 0 < len(calls) < 60 * len(names)


def test_a_model_settles_doubtful_pairs_once_and_only_if_it_is_sure(server):
    index = named("Norvik", "Norvik Deepwater", "Halden", "Halden Offshore", "Lumen", "Lumen Cells")

    def script(prompt):
        if "Lumen" in prompt:
            return Fault(400)
        is_sure = "Norvik" in prompt or 'Are "Halden" and' in prompt
        return Completion("Yes", logprobs={"Yes": -0.01, "No": -5 if is_sure else -1})

    server.script = script
    planned = index.resolve(llm="openai:m", dry_run=True)
    assert [pair["entity"] for pair in planned.merged] == ["Norvik (ORGANIZATION)"]
    assert len(planned.doubtful) == 2
    server.requests.clear()
    assert index.resolve(llm="openai:m") == planned
    assert all("Lumen" in prompt for prompt in server.prompts)
    assert [row["by"] for row in index.decisions()] == ["model"]


def test_the_commands(kg, tmp_path):
    named("Tessel Boatyards", "Tessel Boatyrds", "Tessel", store="kg.db").close()
    shown = kg("resolve", "--dry-run")
    assert (
        "Tessel Boatyrds (ORGANIZATION) = Tessel Boatyards (ORGANIZATION)\n    0.93: 1 letter"
        in shown.out
    )
    assert "Would merge: 1. Doubtful: 1." in shown.err
    assert len(json.loads(kg("resolve", "--json").out)["merged"]) == 1
    assert "1 entities (-1)" in kg("merge", "tessel", "Tessel Boatyards").err
    (tmp_path / "saved.jsonl").write_text(kg("decisions", "--json").out)
    assert "3 entities (+2)" in kg("unmerge", "Tessel").err
    assert "Merged: 0" in kg("resolve").err
    assert kg("never-merge", "Tessel", "Tessel Boatyrds").status == 0
    assert "never" not in kg("decisions", "--set", "saved.jsonl").out
    assert json.loads(kg("stats", "--json").out)["entities"] == 1
