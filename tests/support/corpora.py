"""Small random documents whose names overlap in many spellings."""

from hypothesis import strategies as st

PEOPLE = ["Ada Lund", "ADA LUND", "Ms. Lund", "Ada  Lünd", "Bo Ek", "王伟"]
FIRMS = [
    "Norvik",
    "Norvik AS",
    "norvik",
    "NORVIK, Inc.",
    "Blue Sea Lines",
    "BSL",
    "the company",
    "Big Sky Labs",
]

_PERSON, _FIRM = st.sampled_from(PEOPLE), st.sampled_from(FIRMS)
SENTENCE = st.one_of(
    st.builds("{} founded {}.".format, _PERSON, _FIRM),
    st.builds("{} acquired {}.".format, _FIRM, _FIRM),
    st.builds("{} competes with {}.".format, _FIRM, _FIRM),
    st.builds("{} did not acquire {}.".format, _FIRM, _FIRM),
    st.builds("{} tamed Smaug.".format, _PERSON),
    st.sampled_from(["Blue Sea Lines (BSL) grew.", "Big Sky Labs (BSL) grew.", "It rained 😀."]),
)
TEXT = st.lists(st.tuples(SENTENCE, st.sampled_from([" ", "\n\n", "\r\n\r\n"])), max_size=8).map(
    lambda parts: "".join(sentence + gap for sentence, gap in parts)
)

_ENTITY = st.fixed_dictionaries(
    {"name": _FIRM | _PERSON},
    optional={
        "type": st.sampled_from(["ORGANIZATION", "ORGANIZATION", "company", "PERSON"]),
        "aliases": st.lists(_FIRM, max_size=1),
        "properties": st.dictionaries(st.sampled_from("xy"), st.integers(0, 2), max_size=2),
    },
)
_RELATION = st.fixed_dictionaries(
    {
        "source": st.integers(0, 3),
        "type": st.sampled_from(["ACQUIRED", "competes with"]),
        "target": st.integers(0, 3),
    },
    optional={
        "confidence": st.sampled_from([0.5, 0.9]),
        "evidence": SENTENCE | st.lists(SENTENCE.map(str.upper), max_size=2),
        "year": st.integers(0, 2),
    },
)
RECORD = st.fixed_dictionaries(
    {
        "text": TEXT.map(lambda text: text + ", ".join(FIRMS)) | TEXT,
        "entities": st.lists(_ENTITY, min_size=2, max_size=4),
        "relations": st.lists(_RELATION, max_size=4),
    }
)


def _dated(claims):
    text = " ".join(f"{source} {kind.lower()} {target}." for (source, kind, target), _ in claims)
    relations = [
        {"source": source, "type": kind, "target": target, **properties}
        for (source, kind, target), properties in claims
    ]
    return {"text": text, "relations": relations}


_TIMES = {
    "valid_from": st.sampled_from(["2001", "2015-03"]),
    "valid_to": st.sampled_from(["2019", "ended"]),
}
_SUMS = {
    "amount": st.sampled_from([5, "EUR 5", 7]),
    "date": st.sampled_from(["2020-01", "2020-01-05"]),
}
_DENIAL = {"denied": st.sampled_from([True, False, False])}
_POSTS = st.sampled_from([("Ada Lund", "LEADS", "Norvik"), ("Ada Lund", "LEADS", "Big Sky Labs")])
_PAYMENTS = st.sampled_from([("Norvik", "PAID", "Bo Ek"), ("Big Sky Labs", "PAID", "Bo Ek")])
DATED = st.lists(
    st.tuples(_POSTS, st.fixed_dictionaries(_DENIAL, optional=_TIMES))
    | st.tuples(_PAYMENTS, st.fixed_dictionaries(_DENIAL, optional=_SUMS)),
    min_size=3,
    max_size=5,
).map(_dated)
"""A record with periods, events and denials."""
