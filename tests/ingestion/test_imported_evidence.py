"""Facts that are imported without quotes, and denials among them."""

from tests.support.graphs import imported, record, rows

ENDS = "Norvik:ORGANIZATION", "Kestrel:ORGANIZATION"


def test_each_fact_cites_the_sentence_with_its_own_words():
    paid = [(ENDS[0], "PAID", ENDS[1], {"amount": sum_}) for sum_ in ("EUR 480", "$500")]
    sentences = [
        "Norvik paid Kestrel EUR 480.",
        "Norvik paid Kestrel $500.",
        "Norvik acquired Kestrel.",
    ]
    document = record("d", " ".join(sentences), *paid, (ENDS[0], "ACQUIRED", ENDS[1]))
    edges = rows(imported(document, schema="general"), "edge")
    cited = {edge["properties"].get("amount"): edge["evidence"][0]["text"] for edge in edges}
    assert cited == dict(zip((480, 500, None), sentences, strict=True))


def test_no_configuration_turns_a_denial_into_an_edge():
    denial = record(
        "d", "Norvik did not buy Kestrel.", (ENDS[0], "ACQUIRED", ENDS[1], {"denied": True})
    )
    columns = imported(denial, schema="general").compare().to_dict()["configurations"]
    assert {column["rejected"] for column in columns.values()} == {1}
