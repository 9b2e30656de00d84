import json

import pytest

from kg_llamaindex.derivation.resolution.across import clustering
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
        ("ORGANIZATION", "Bank of Ireland", "Bank of Iceland"),
        ("ORGANIZATION", "Northeastern University", "Northwestern University"),
        ("ORGANIZATION", "Nordic Psychological Association", "Nordic Physiological Association"),
        ("ORGANIZATION", "University of Kent", "University of Kentucky"),
        ("ORGANIZATION", "Halden GmbH", "Halden GmbH Pension Fund"),
        ("PERSON", "Mary Johnson", "Mary Johnston"),
        ("PERSON", "Robert Wilson", "Robert Wilton"),
        ("PERSON", "Thomas James", "James Thomas"),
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
    steps = ["Tesselbrok Boatyards", "Tesselbrak Boatyards", "Tasselbrak Boatyerds"]
    assert len(named(steps[0], *steps, steps[0]).resolve().merged) == 1
    index = named(steps[0], steps[1], steps[1])
    assert index.resolve().merged
    index.import_records(
        record(f"x{n}", "", (f"{steps[2]}:ORGANIZATION", "IN", "Oslo")) for n in range(20)
    )
    assert not index.resolve().merged


def test_resolving_keeps_a_users_merge_into_a_name_that_is_gone():
    index = named("Halden Shiping Lines", "Tessel", "Zenith", "Zenith", "Zenith")
    index.merge("Halden Shiping Lines", "Zenith")
    index.merge("Tessel", "Zenith")
    index.remove_documents(["d2", "d3", "d4"])
    index.import_records(
        record(f"x{n}", "", ("N.V. Halden Shiping Lines:ORGANIZATION", "IN", "Oslo"))
        for n in range(9)
    )
    assert index.resolve().merged
    assert len(entity_ids(index)) == 2


def test_a_name_that_fits_two_people_is_only_doubtful():
    found = named(
        "Ingrid M. Dahl", "Ingrid Marie Dahl", "Ingrid Mona Dahl", kind="PERSON"
    ).resolve()
    assert not found.merged
    assert "fits several" in found.doubtful[0]["reason"]


def test_shared_neighbours_and_embeddings_settle_what_spelling_cannot():
    def about(name, *places):
        return record(name, name, *((f"{name}:PERSON", "SEEN_IN", place) for place in places))

    few = imported(about("Ingrid Dahl", "Voss"), about("Ingrid Marie Dahl", "Voss")).resolve()
    assert (few.merged, few.doubtful[0]["score"]) == ([], 0.85)
    index = imported(
        about("Ingrid Dahl", "Voss", "Moss"), about("Ingrid Marie Dahl", "Voss", "Moss")
    )
    assert "2 neighbours in common" in index.resolve().merged[0]["reason"]
    assert len(facts(index)) == 2
    kin = imported(about("Maria Rossi", "Voss", "Moss"), about("Mario Rossi", "Voss", "Moss"))
    assert not kin.resolve().merged
    turned = named("Dahl Ingrid", "Ingrid Dahl", kind="PERSON", embed_model=WordEmbedding())
    [pair] = turned.resolve().doubtful
    assert (pair["score"], pair["reason"].endswith("embeddings at 1.00")) == (0.83, True)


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
