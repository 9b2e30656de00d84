import pytest

from kg_llamaindex import GraphSchema
from tests.support.graphs import codes, doubts, entity_ids, facts, imported, record, rows

PELL, ORR = "Pell v. Marsh:CASE_CITATION", "Orr v. Tate:CASE_CITATION"
ACT, COURT, JUDGE = "Harbor Act:STATUTE", "District Court:COURT", "Ito:JUDGE"
ACME, BIRCH, LAWYER = "Acme:PARTY", "Birch:PARTY", "Vance:ATTORNEY"
LEASE, RIDER, SALE, TRIAL = "Lease:DOCUMENT", "Rider:DOCUMENT", "sale:EVENT", "trial:EVENT"

SENTENCES = {
    "AFFIRMS": (PELL, ORR, "Pell v. Marsh affirmed Orr v. Tate."),
    "VACATES": (PELL, ORR, "Pell v. Marsh vacated Orr v. Tate."),
    "HAS_OPINION": (PELL, "dissent:JUDICIAL_OPINION", "In Pell v. Marsh the dissent was long."),
    "CITES_CASE": (PELL, ORR, "Pell v. Marsh relied heavily on Orr v. Tate."),
    "OVERRULES_CASE": (PELL, ORR, "Pell v. Marsh abrogated Orr v. Tate."),
    "DISTINGUISHES_CASE": (PELL, ORR, "Unlike Orr v. Tate, Pell v. Marsh involved no notice."),
    "FOLLOWS_CASE": (PELL, ORR, "Pell v. Marsh adhered to Orr v. Tate."),
    "QUESTIONS_CASE": (PELL, ORR, "Pell v. Marsh cast doubt on Orr v. Tate."),
    "CITES_STATUTE": (LEASE, ACT, "The Lease is made pursuant to the Harbor Act."),
    "INTERPRETS_STATUTE": (COURT, ACT, "The District Court construed the Harbor Act narrowly."),
    "APPLIES_STATUTE": (COURT, ACT, "The District Court applied the Harbor Act to the barge."),
    "INVALIDATES_STATUTE": (COURT, ACT, "The District Court struck down the Harbor Act."),
    "PARTY_VS_PARTY": (ACME, BIRCH, "Acme brought an action naming Birch."),
    "REPRESENTS": (LAWYER, ACME, "Ms. Vance is representing Acme."),
    "EMPLOYED_BY": (LAWYER, "Kerr LLP:LAW_FIRM", "Vance is a partner at Kerr LLP."),
    "MEMBER_OF": (ACME, "Growers Guild:ORGANIZATION", "Acme belongs to the Growers Guild."),
    "APPEALS_FROM": (ACME, COURT, "Acme appealed the order of the District Court."),
    "REMANDS_TO": (PELL, COURT, "Pell v. Marsh is remanded to the District Court."),
    "CONSOLIDATES_WITH": (ORR, PELL, "Orr v. Tate was consolidated with Pell v. Marsh."),
    "RELATES_TO": (ORR, PELL, "Orr v. Tate is a companion to Pell v. Marsh."),
    "REFERENCES_DOCUMENT": (LEASE, RIDER, "The Lease refers to the Rider."),
    "INCORPORATES_BY_REFERENCE": (LEASE, RIDER, "The Rider is incorporated in the Lease."),
    "AMENDS": (RIDER, LEASE, "The Rider modifies the Lease."),
    "SUPERSEDES": (RIDER, LEASE, "The Rider supersedes the Lease."),
    "CONTRACTS_WITH": (ACME, BIRCH, "Acme entered into a charter with Birch."),
    "OBLIGATED_TO": (ACME, BIRCH, "Acme shall pay Birch monthly."),
    "BENEFITS": (ACME, "Section 9:PROVISION", "Section 9 inures to Acme alone."),
    "GUARANTEES": (ACME, BIRCH, "Acme guarantees the debts of Birch."),
    "DECIDED_BY": (PELL, COURT, "The District Court decided Pell v. Marsh."),
    "AUTHORED_BY": (PELL, JUDGE, "Judge Ito wrote Pell v. Marsh."),
    "JOINED_BY": ("Roe:JUDGE", JUDGE, "Judge Roe, with whom Judge Ito joins, writes."),
    "DISSENTED_BY": (PELL, JUDGE, "Judge Ito dissented in Pell v. Marsh."),
    "CONCURRED_BY": (PELL, JUDGE, "Judge Ito filed a concurrence in Pell v. Marsh."),
    "RECUSED_FROM": (JUDGE, PELL, "Judge Ito took no part in Pell v. Marsh."),
    "OCCURRED_BEFORE": (SALE, TRIAL, "The sale closed prior to the trial."),
    "OCCURRED_AFTER": (TRIAL, SALE, "The trial began after the sale."),
    "OCCURRED_DURING": (SALE, "2019:TIME_PERIOD", "The sale closed during 2019."),
}
CAPTION = "PELL v. MARSH\n\nThe facts are simple. Orr v. Tate is old.\n\n"


def legal(text, *claims, schema="legal"):
    return imported(record("d", text, *claims), schema=schema)


def name(end):
    return end.partition(":")[0]


def test_there_is_a_sentence_for_each_of_the_37_relations_in_8_categories():
    relations = GraphSchema.load("legal").relations
    assert (len(relations), set(relations)) == (37, set(SENTENCES))
    assert len({relation.category for relation in relations.values()}) == 8


@pytest.mark.parametrize("kind", SENTENCES)
def test_each_legal_relation_passes_on_its_sentence_and_is_doubted_without_a_cue(kind):
    source, target, text = SENTENCES[kind]
    index = legal(text, (source, kind, target, {"confidence": 0.95}))
    stored = (name(source), kind, name(target))
    assert facts(index) == {
        ("sale", "OCCURRED_BEFORE", "trial") if kind == "OCCURRED_AFTER" else stored
    }
    assert rows(index, "edge")[0]["properties"].keys() == {"category", "cue"}
    if "v." not in source + target and not GraphSchema.load("legal").relation(kind).implied:
        shared = legal(f"Nobody recalls {name(source)} or {name(target)}.", (source, kind, target))
        assert doubts(shared) == ["MISSING_EVIDENCE"]


@pytest.mark.parametrize(
    ("code", "text", "claim"),
    [
        ("INVALID_TYPE", "Acme sued Birch for the rent.", (ACME, "ANNOYS", BIRCH)),
        ("MISSING_EVIDENCE", "Acme sued Cedar.", (ACME, "PARTY_VS_PARTY", BIRCH)),
        (
            "SELF_REFERENTIAL",
            "Acme sued ACME, Inc. for the rent.",
            (ACME, "PARTY_VS_PARTY", "ACME, Inc.:PARTY"),
        ),
        ("ENDPOINT_TYPE", "The Harbor Act sued the Lease.", (ACT, "PARTY_VS_PARTY", LEASE)),
    ],
)
def test_each_code_has_a_case_that_fails(code, text, claim):
    assert codes(legal(text, claim)) == [code]


@pytest.mark.parametrize(("confidence", "expected"), [(0.84, ["LOW_CONFIDENCE"]), (0.9, [])])
def test_the_floor_is_the_least_confidence_that_the_prompt_asks_for(confidence, expected):
    claim = PELL, "OVERRULES_CASE", ORR, {"confidence": confidence}
    index = legal("Pell v. Marsh overruled Orr v. Tate.", claim)
    assert (codes(index), doubts(index)) == ([], expected)


def test_an_end_outside_the_entities_and_a_missing_property_have_their_codes():
    stray = record("d", "Acme sued Birch for the rent.", (ACME, "PARTY_VS_PARTY", BIRCH))
    dated = GraphSchema.load("legal").replace(relation_properties={"date": {"required": True}})
    assert codes(imported(stray, schema=dated)) == ["MISSING_METADATA"]
    stray["relations"][0]["target"] = "Cedar"
    assert codes(imported(stray, schema="legal")) == ["MISSING_ENTITY"]


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("Accordingly, Orr is overruled.", []),
        ("Orr should be and now is overruled.", []),
        ("We conclude that Orr should be overruled.", []),
        ("We decline Pell’s invitation to overrule Orr.", ["NEGATED"]),
        ("We would need a far stronger justification for overruling Orr.", ["HYPOTHETICAL"]),
        ("We decline to overrule Orr.", ["NEGATED"]),
        ("None of the many reasons that he offers is cause to overrule Orr.", ["NEGATED"]),
        ("Relying on Orr, the judge overruled his objection.", ["MISSING_EVIDENCE"]),
    ],
)
def test_an_opinion_speaks_for_its_own_case(sentence, expected):
    assert (
        codes(legal(CAPTION + sentence, (PELL, "OVERRULES_CASE", ORR, {"evidence": sentence})))
        == expected
    )


@pytest.mark.parametrize(
    ("source", "kind", "sentence", "rejected", "doubted"),
    [
        ("High Court of Tarn:COURT", "AFFIRMS", "We affirm Orr.", [], []),
        (PELL, "VACATES", "We vacate Orr, on terms not inconsistent with Pell.", [], []),
        (PELL, "VACATES", "Orr cannot be affirmed.", [], ["MISSING_EVIDENCE"]),
        (PELL, "VACATES", "We annul Orr, which affirmed it.", [], ["MISSING_EVIDENCE"]),
        (PELL, "VACATES", "We throw out Orr, on affirmative action.", [], ["MISSING_EVIDENCE"]),
        ("Low Court:COURT", "AFFIRMS", "We affirm Orr.", [], ["MISSING_EVIDENCE"]),
        ("High Court of Tarn:COURT", "AFFIRMS", "We vacate Orr.", ["MISSING_EVIDENCE"], []),
        ("High Court of Tarn:COURT", "VACATES", "We affirm in part and reverse Orr.", [], []),
        ("Opinion of the Court:JUDICIAL_OPINION", "CITES_CASE", "See Orr.", [], []),
        ("Pell v. Marsh Co.:CASE_CITATION", "CITES_CASE", "See Orr.", [], []),
    ],
)
def test_an_opinion_speaks_for_its_court_and_not_for_the_opposite_outcome(
    source, kind, sentence, rejected, doubted
):
    head = "# Pell v. Marsh Co.\n\nHIGH COURT OF TARN Syllabus. The Low Court decided Orr v. Tate. "
    text = f"{head}{'Snow fell. ' * 70}{sentence}"
    index = legal(text, (source, kind, ORR, {"evidence": sentence}))
    assert (codes(index), doubts(index)) == (rejected, doubted)


def test_we_resolves_to_the_case_in_the_caption_and_a_defined_term_to_its_party():
    opinion = record(
        "d", CAPTION + "We adhere to Orr v. Tate.", ("we:CASE_CITATION", "FOLLOWS_CASE", ORR)
    )
    opinion["entities"].append({"name": "Pell v. Marsh", "type": "CASE_CITATION"})
    assert facts(imported(opinion, schema="legal")) == {
        ("Pell v. Marsh", "FOLLOWS_CASE", "Orr v. Tate")
    }
    contracts = [
        record(
            firm,
            f'{firm} Inc., a Texas firm ("Vendor"), signs. Vendor shall pay Birch.',
            ("Vendor:PARTY", "OBLIGATED_TO", BIRCH),
        )
        for firm in ("Acme", "Cedar")
    ]
    for contract in contracts:
        contract["entities"].append({"name": f"{contract['id']} Inc.", "type": "ORGANIZATION"})
    assert {source for source, _, _ in facts(imported(*contracts, schema="legal"))} == {
        "Acme Inc.",
        "Cedar Inc.",
    }


def test_a_judge_joining_an_opinion_is_flipped_and_the_opinion_stays_in_its_case():
    joins = [
        record(
            id_,
            "Judge Ito joined the majority opinion.",
            (JUDGE, "JOINED_BY", "the majority opinion:JUDICIAL_OPINION"),
        )
        for id_ in "ab"
    ]
    edges = rows(imported(*joins, schema="legal"), "edge")
    assert [edge["source"] for edge in edges] == [
        f"the majority opinion (JUDICIAL_OPINION in {id_})" for id_ in "ab"
    ]


def test_the_specific_relation_displaces_the_general_one_and_the_report_says_so():
    overrules = (PELL, "OVERRULES_CASE", ORR, {"confidence": 0.96})
    index = legal(
        "Pell v. Marsh cited and overruled Orr v. Tate.",
        (PELL, "CITES_CASE", ORR),
        overrules,
        overrules,
    )
    report = index.last_report.to_dict()
    assert [error["code"] for error in report["errors_detected"]] == [
        "LESS_SPECIFIC",
        "DUPLICATE_RELATIONSHIP",
    ]
    assert (report["types_found"], report["categories"]) == (
        {"OVERRULES_CASE": 1},
        {"case_to_case": 1},
    )
    assert (report["entities_referenced"], report["mean_confidence"]) == (2, 0.96)
    assert report["confidence_bands"] == {
        "0.95-1.00": 1,
        "0.90-0.94": 0,
        "0.85-0.89": 0,
        "under 0.85": 0,
    }
    assert report["validation_passed"] is False
    assert legal("Pell v. Marsh overruled Orr v. Tate.", overrules).last_report.review[
        "validation_passed"
    ]


def test_investigation_keeps_its_limits_defaults_domains_and_sources():
    text = "It began long ago, " * 30 + "Acme wired money to Birch " + "and so it went on, " * 20
    ends = "Acme:ORGANIZATION", "Birch:ORGANIZATION"
    first = record(
        "a",
        text,
        (ends[0], "wired money to", ends[1], {"confidence": 85, "label": "x" * 300}),
        metadata={"domain": "financial"},
    )
    first["entities"][0]["properties"] = {"brief_description": "y" * 300, "iban": "NO93"}
    second = record(
        "b",
        "Acme paid Birch with a yacht.",
        (ends[0], "paid", ends[1], {"strength": "140"}),
        (ends[0], "used", "yacht:OTHER"),
        metadata={"domain": "legal"},
    )
    index = imported(first, second, schema="investigation")
    acme, (paid, wired) = rows(index, "entity")[0], rows(index, "edge")
    assert (acme["domains"], acme["documents"], acme["degree"]) == (
        ["financial", "legal"],
        ["a", "b"],
        2,
    )
    assert acme["properties"] == {"brief_description": "y" * 200, "iban": "NO93"}
    assert (wired["confidence"], wired["properties"], paid["properties"]) == (
        0.85,
        {"label": "x" * 200, "strength": 50},
        {"strength": 100},
    )
    [lead] = wired["evidence"]
    assert len(lead["text"]) <= 500
    assert "Acme wired money to Birch" in lead["text"] == text[lead["start"] : lead["end"]]
    assert codes(index) == ["MISSING_METADATA"]


def test_engineering_keeps_both_directions_of_a_dependency():
    billing, ledger = "Billing:SERVICE", "Ledger:COMPONENT"
    page = record(
        "d",
        "Billing and Ledger depend on each other.",
        (billing, "DEPENDS_ON", ledger),
        (ledger, "DEPENDS_ON", billing),
    )
    index = imported(page, schema="engineering")
    assert (len(facts(index)), entity_ids(index)) == (
        2,
        ["Billing (SERVICE)", "Ledger (COMPONENT)"],
    )


def test_a_statute_is_interpreted_even_where_the_reading_is_a_denial():
    text = "The District Court did not read the Harbor Act to cover rafts."
    assert codes(legal(text, (COURT, "INTERPRETS_STATUTE", ACT))) == []
