"""A small graph with aliases, periods, payments and a dispute."""

from tests.support.graphs import imported, record

ADA, BO, BERGEN = "Ada Lund:PERSON", "Bo Ek:PERSON", "Bergen:LOCATION"
NORVIK, KESTREL = "Norvik Marine:ORGANIZATION", "Kestrel:ORGANIZATION"


def case(store=":memory:", **options):
    sums = [("EUR 100", "2023-01-05"), ("EUR 250", "2023-02-05"), ("USD 7", "2024-03-01")]
    payments = ((NORVIK, "PAID", KESTREL, {"amount": a, "date": day}) for a, day in sums)
    founding = record(
        "history",
        "Ada Lund founded Norvik Marine (NMA) in Bergen. Bo Ek founded Kestrel.",
        (ADA, "FOUNDED", NORVIK),
        (BO, "FOUNDED", KESTREL),
        (NORVIK, "LOCATED_IN", BERGEN),
        metadata={"title": "A history", "date": "2020-05-01", "team": "all"},
    )
    founding["entities"][1]["aliases"] = ["NMA"]
    return imported(
        founding,
        record("bank", "Norvik Marine paid Kestrel.", *payments, metadata={"team": "audit"}),
        record(
            "posts",
            "Ada Lund led Norvik Marine. Bo Ek leads Norvik Marine.",
            (ADA, "LEADS", NORVIK, {"valid_from": "2001", "valid_to": "2019"}),
            (BO, "LEADS", NORVIK, {"valid_from": "2020"}),
            metadata={"team": "all"},
        ),
        record(
            "interview",
            "Bo Ek says that he never founded Kestrel.",
            (BO, "FOUNDED", KESTREL, {"denied": True, "denied_by": "Bo Ek"}),
            metadata={"team": "audit"},
        ),
        store=store,
        **{"schema": "general", **options},
    )
