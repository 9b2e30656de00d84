import pytest

from kg_llamaindex.documents.readers import archive
from kg_llamaindex.documents.readers.suffixes import read_content
from kg_llamaindex.errors import InputError
from tests.documents.readers.builders import docx, pptx, xlsx, zipped


def run(text):
    return f"<w:r><w:t>{text}</w:t></w:r>"


def paragraph(text, settings=""):
    return f"<w:p><w:pPr>{settings}</w:pPr>{run(text)}</w:p>"


def table(*rows):
    cells = ("".join(f"<w:tc>{paragraph(cell)}</w:tc>" for cell in row) for row in rows)
    return f"<w:tbl>{''.join(f'<w:tr>{row}</w:tr>' for row in cells)}</w:tbl>"


def shape(text, role="body"):
    return (
        f'<p:sp><p:nvSpPr><p:nvPr><p:ph type="{role}"/></p:nvPr></p:nvSpPr>'
        f"<p:txBody><a:p><a:r><a:t>{text}</a:t></a:r></a:p></p:txBody></p:sp>"
    )


def test_word_headings_tables_and_paragraphs_come_in_order():
    body = paragraph("Staff", '<w:pStyle w:val="berschrift2"/>')
    body += table(("Name", "Firm", "City"), ("Ada", "Acme", "Köln")) + paragraph("The end.")
    styles = '<w:style w:styleId="berschrift2"><w:name w:val="heading 2"/></w:style>'
    assert read_content(docx(body, styles=styles), ".docx").text == (
        "## Staff\n\nName: Ada; Firm: Acme; City: Köln\n\nThe end."
    )


def test_the_first_row_of_a_form_is_not_taken_for_a_header():
    data = docx(table(("Seller:", "Acme"), ("Buyer", "Globex")))
    assert read_content(data, ".docx").text == "Seller: Acme\n\nBuyer | Globex"


def test_tracked_changes_are_accepted_and_footnotes_follow_their_paragraph():
    body = (
        f"<w:p>{run('Acme owns ')}<w:del><w:r><w:delText>Globex</w:delText></w:r></w:del>"
        f'<w:ins>{run("Initech.")}</w:ins><w:r><w:footnoteReference w:id="7"/></w:r>'
        "<w:r><w:rPr><w:vanish/></w:rPr><w:t>Hidden</w:t></w:r></w:p>"
    )
    notes = f'<w:footnote w:id="7">{paragraph("Since 2019.")}</w:footnote>'
    text = read_content(docx(body, footnotes=notes), ".docx").text
    assert text == "Acme owns Initech.[1]\n\n[1] Since 2019."


def test_a_text_box_is_read_once():
    box = f"<w:pict><w:txbxContent>{paragraph('Boxed.')}</w:txbxContent></w:pict>"
    choices = f"<mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback>"
    body = (
        f"<w:p>{run('Body.')}<w:r><mc:AlternateContent>{choices}</mc:AlternateContent></w:r></w:p>"
    )
    assert read_content(docx(body), ".docx").text == "Body.\n\nBoxed."


def test_clauses_get_the_numbers_that_word_shows():
    levels = "".join(
        f'<w:lvl w:ilvl="{depth}"><w:numFmt w:val="{style}"/><w:lvlText w:val="{form}"/></w:lvl>'
        for depth, (style, form) in enumerate([("decimal", "%1."), ("lowerRoman", "%1(%2)")])
    )
    numbering = (
        f'<w:abstractNum w:abstractNumId="0">{levels}</w:abstractNum>'
        '<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>'
    )
    body = "".join(
        paragraph("x", f'<w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="1"/></w:numPr>')
        for depth in (0, 1, 1, 0, 1)
    )
    text = read_content(docx(body, numbering=numbering), ".docx").text
    assert text.split("\n\n") == ["1. x", "1(i) x", "1(ii) x", "2. x", "2(i) x"]


def test_slides_are_pages_in_the_order_shown_with_their_notes():
    first = shape("Acme grew.") + shape("Results", "title") + shape("1", "sldNum")
    content = read_content(pptx(first, "", shape("Thanks."), notes=shape("By 4%.")), ".pptx")
    assert content.text == "## Results\n\nAcme grew.\n\nBy 4%.\n\nThanks."
    assert content.pages == (0, 32, 32)


def test_each_table_of_a_sheet_has_its_own_header():
    cells = {"A1": "Report", "A3": "Firm", "B3": "Staff", "A4": "Acme", "B4": 12}
    cells |= {"A6": "City", "B6": "Share", "A7": "Köln", "B7": 0.1 + 0.2}
    content = read_content(xlsx({"Firms": cells, "Old": {"A1": "x"}}, hidden=["Old"]), ".xlsx")
    assert content.text == "# Firms\n\nReport\n\nFirm: Acme; Staff: 12\n\nCity: Köln; Share: 0.3"
    assert content.unread == ("the sheet Old is hidden",)


def ods(rows):
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    content = (
        f"<office:document-content {spaces}><office:body><office:spreadsheet>"
        f'<table:table table:name="Firms">{rows}</table:table>'
        "</office:spreadsheet></office:body></office:document-content>"
    )
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return zipped({"mimetype": kind, "META-INF/manifest.xml": "<m/>", "content.xml": content})


def ods_row(text, times=1):
    return (
        f'<table:table-row table:number-rows-repeated="{times}"><table:table-cell '
        f'table:number-columns-repeated="{times}" office:value-type="string">'
        f"<text:p>{text}</text:p></table:table-cell></table:table-row>"
    )


def test_an_opendocument_sheet_is_read():
    text = read_content(ods(ods_row("Firm") + ods_row("Acme")), ".ods").text
    assert text == "# Firms\n\nFirm: Acme"


def test_a_web_export_named_xls_is_read():
    assert read_content(b"Firm\tCity\nAcme\tBonn\n", ".xls").text == "Firm: Acme; City: Bonn"


LOCKED = b"\xd0\xcf\x11\xe0" + bytes(60) + "EncryptedPackage".encode("utf-16-le")
REFUSED = {
    "far-off cell": (xlsx({"S": {"A1": 1, "XFD1048576": 2}}), ".xlsx", "1,048,576 rows and 16,384"),
    "repeated cells": (ods(ods_row("x", 10_000)), ".ods", "10,000 rows and 10,000"),
    "locked document": (LOCKED, ".docx", "encrypted"),
    "locked workbook": (LOCKED, ".xlsx", "encrypted"),
    "renamed old file": (LOCKED[:64], ".pptx", "damaged"),
    "broken old workbook": (LOCKED[:64], ".xls", "damaged"),
    "truncated": (docx(paragraph("x"))[:200], ".docx", "damaged"),
    "another format": (zipped({"a.txt": "x"}), ".docx", "of another kind"),
    "no text": (docx("<w:p/>"), ".docx", "no text"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_an_unreadable_office_file_is_refused_with_its_cause(case):
    data, suffix, cause = REFUSED[case]
    with pytest.raises(InputError, match=cause):
        read_content(data, suffix)


@pytest.mark.parametrize("suffix", [".docx", ".pptx", ".xlsx"])
def test_a_zip_bomb_is_refused_before_it_is_unpacked(suffix, monkeypatch):
    monkeypatch.setattr(archive, "MAX_UNPACKED_BYTES", 1_000_000)
    with pytest.raises(InputError, match="unpacks to more than the limit of 1 MB"):
        read_content(zipped({"big.xml": bytes(2_000_000)}), suffix)


def test_a_list_counts_on_after_the_instance_that_restarted_it():
    level = '<w:start w:val="1"/><w:numFmt w:val="decimal"/><w:lvlText w:val="%1."/>'
    restart = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="1"/></w:lvlOverride>'
    numbering = (
        f'<w:abstractNum w:abstractNumId="0"><w:lvl w:ilvl="0">{level}</w:lvl></w:abstractNum>'
    )
    for id_, more in ((1, ""), (2, restart)):
        numbering += f'<w:num w:numId="{id_}"><w:abstractNumId w:val="0"/>{more}</w:num>'
    body = "".join(paragraph("x", f'<w:numPr><w:numId w:val="{n}"/></w:numPr>') for n in (2, 1, 1))
    assert read_content(docx(body, numbering=numbering), ".docx").text == "1. x\n\n2. x\n\n3. x"
