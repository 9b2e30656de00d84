"""Dates, amounts and periods."""

import pytest

from kg_llamaindex.claims import Period
from kg_llamaindex.periods import combined, read_date
from kg_llamaindex.schema.amounts import read_amount


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (2019, "2019"),
        ("January 2019", "2019-01"),
        ("31 August 2023", "2023-08-31"),
        ("March 2, 2023", "2023-03-02"),
        ("2023/03/04", "2023-03-04"),
        ("2023-03-06T09:12:00Z", "2023-03-06"),
        ("Mon, 06 Mar 2023 09:12:00 +0000", "2023-03-06"),
        ("3/4/2020", None),
        ("2023-02-30", None),
        ("last March", None),
        ("INV-2291", None),
    ],
)
def test_a_date_keeps_the_precision_of_its_text(written, expected):
    assert read_date(written) == expected


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("EUR 48,000", (48000, "EUR")),
        ("48.000,50 €", (48000.5, "EUR")),
        ("$2.5 million", (2500000, "USD")),
        ("£1.250bn", (1250000000, "GBP")),
        ("-48000.00", (-48000, None)),
        ("5 to 7 million", None),
        ("3%", None),
    ],
)
def test_an_amount_is_a_number_and_a_currency(written, expected):
    assert read_amount(written) == expected


@pytest.mark.parametrize(
    ("stated", "expected"),
    [
        ([("2015", None), ("2001", "2005")], [("2001", "2005"), ("2015", None)]),
        ([("2019", None), (None, "2023-08")], [("2019", "2023-08", True)]),
        ([("2019", None), ("2019-01", "2023")], [("2019-01", "2023")]),
        ([("2020", None), ("2019", "2023")], [("2019", "2023")]),
        ([("2015", None), (None, "2005")], [(None, "2005"), ("2015", None)]),
        ([("2001", "2005"), (None, "2005")], [("2001", "2005")]),
    ],
)
def test_periods_are_joined_only_where_that_is_marked(stated, expected):
    for order in (1, -1):
        assert combined(Period(*p) for p in stated[::order]) == [Period(*p) for p in expected]
