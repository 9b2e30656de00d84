"""Pandoc wrote these files from review.md, and LibreOffice converted them to those named office."""

from pathlib import Path

import pytest

from kg_llamaindex.documents.readers.suffixes import read_content
from kg_llamaindex.errors import InputError

FILES = sorted(p for p in Path(__file__).with_name("written").iterdir() if p.suffix != ".md")


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.name)
def test_every_format_gives_the_same_facts(file):
    content = read_content(file.read_bytes(), file.suffix.upper())
    assert "Ada Lund[1] and Jürgen Müller[2,3] founded Norvik Marine" in content.text
    assert "remove 10⁶ cells" in content.text
    assert "It is led by Kari Dahl" in content.text
    assert (
        "Company: Brackwold Roofing; Country: United Kingdom; Revenue 2022: $21; Revenue 2021: $19"
        in content.text.split("\n\n")
    )
    assert len(content.pages) == {".odp": 5, ".pptx": 5, ".pdf": 2}.get(file.suffix, 0)


def test_xml_records_carry_their_names():
    firm = '<firm id="{0}"><name>Müller {0}</name><seat><city>Bonn</city></seat></firm>'
    xml = f'<?xml version="1.0" encoding="UTF-16"?><all>{firm.format(1)}{firm.format(2)}</all>'
    assert read_content(xml.encode("utf-16"), ".xml").text.split("\n\n") == [
        f"firm id: {n}; name: Müller {n}; seat city: Bonn" for n in (1, 2)
    ]


def test_xml_does_not_take_in_other_files(tmp_path):
    (other := tmp_path / "other.txt").write_text("Private")
    xml = f'<!DOCTYPE a [<!ENTITY x SYSTEM "{other.as_uri()}">]><a>&x;</a>'
    with pytest.raises(InputError, match="not sound XML"):
        read_content(xml.encode(), ".xml")


def test_xml_records_with_a_paragraph_and_records_of_their_own():
    staff = "<person><name>Ada&nbsp;Lund</name></person><person><name>Bo Ek</name></person>"
    xml = f"<all><firm><name>Acme</name>{staff}</firm><firm><note><p>Shut</p></note></firm></all>"
    assert read_content(xml.encode(), ".xml").text.split("\n\n") == [
        "name: Acme",
        "person name: Ada Lund",
        "person name: Bo Ek",
        "note p: Shut",
    ]
