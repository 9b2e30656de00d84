import pytest

from kg_llamaindex.query.patterns import holds


@pytest.mark.parametrize(
    ("value", "how", "wanted", "result"),
    [
        ("2020", ">=", "2020-01-01", True),
        ("2020", "<", "2020-01-01", False),
        ("12345678901234567", "=", "12345678901234568", False),
        (5.0, "=", "5", True),
        ("Nan", "=", "nan", True),
        (["a", "b"], "=", "A", True),
        (["a", "b"], "!=", "a", False),
    ],
)
def test_a_condition(value, how, wanted, result):
    assert holds(value, how, wanted) is result
