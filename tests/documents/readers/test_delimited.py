import pytest

from kg_llamaindex.documents.readers.suffixes import read_content
from kg_llamaindex.errors import InputError


def rows(text):
    return read_content(text.encode(), ".csv").text.split("\n\n")


@pytest.mark.parametrize(
    "text",
    [
        'name,firm\nAda,"Acme, Inc."\nBo,Globex\n',
        "name;firm\r\nAda;Acme, Inc.\r\nBo;Globex",
        "name\tfirm\rAda\tAcme, Inc.\rBo\tGlobex\r",
        "name | firm\nAda | Acme, Inc.\nBo | Globex\n",
        "sep=;\nname;firm\nAda;Acme, Inc.\nBo;Globex\n",
        '\n,name, firm,\n,,,\n,Ada, "Acme,\nInc.",\n\n,name,firm,\n,Bo,Globex,\n',
        '```csv\nname,firm\nAda,"Acme, Inc."\nBo,Globex\n```\n',
    ],
)
def test_every_layout_gives_the_same_rows(text):
    assert rows(text) == ["name: Ada; firm: Acme, Inc.", "name: Bo; firm: Globex"]


def test_titles_above_the_header_stand_apart():
    assert rows("Staff list\nExported:,today\n\nname,firm,age\nAda,Acme,36\nBo,,41\n") == [
        "Staff list",
        "Exported: today",
        "name: Ada; firm: Acme; age: 36",
        "name: Bo; age: 41",
    ]


def test_a_first_row_of_data_is_not_taken_for_a_header():
    assert rows("Ada,36\nBo,41\n") == ["Ada | 36", "Bo | 41"]
    assert rows("Ada,Acme\nBo,Acme\nCy,Acme\n") == ["Ada | Acme", "Bo | Acme", "Cy | Acme"]


def test_years_name_columns():
    assert rows("firm,2022,2023\nAcme,5,7\n") == ["firm: Acme; 2022: 5; 2023: 7"]


def test_a_row_of_units_joins_the_header():
    assert rows("firm,sales\n,$\nAcme,5\n") == ["firm: Acme; sales $: 5"]


def test_columns_of_one_name_are_told_apart_by_the_labels_above():
    assert rows(",H1,,H2,\nfirm,in,out,in,out\nAcme,1,2,3,4\n")[-1] == (
        "firm: Acme; in (H1): 1; out (H1): 2; in (H2): 3; out (H2): 4"
    )


def test_an_unclosed_quote_is_refused_with_its_line():
    with pytest.raises(InputError, match="line 2 opens a quote"):
        rows('name,firm\nAda,"Acme\nBo,Globex\n')


def test_a_quote_in_unquoted_tsv_is_a_character():
    assert rows('name\tsaid\nAda\t"Go\nBo\tStop\n') == [
        'name: Ada; said: "Go',
        "name: Bo; said: Stop",
    ]


def test_text_past_the_limit_is_refused_before_the_rest_is_read(monkeypatch):
    monkeypatch.setattr("kg_llamaindex.documents.readers.content.MAX_DOCUMENT_LENGTH", 5000)
    with pytest.raises(InputError, match="over the limit"):
        rows("name,firm\n" + "Ada,Acme\n" * 1000 + 'Bo,"an open quote that is never reached\n')
